"""From label cells to lists of route names, each spelt one way."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from routing_lib.errors import InputError
from routing_lib.query_files.columns import name_key
from routing_lib.query_files.records import Record
from routing_lib.routes import RouteTable

_SEPARATOR = re.compile(r"[|;\n]")
_IDENTIFIER = re.compile(r"[a-z0-9_.-]*")


def parse_labels(records: Sequence[Record], table: RouteTable) -> list[list[str] | None]:
    """Each record's routes, or None where it has no label."""
    names = [*([table.default] if table.default else []), *(route.name for route in table)]
    known = {name_key(name): name for name in names}
    cells = [_cell_of(record) for record in records]
    rows = [_names_in(cell, r.where, known) for cell, r in zip(cells, records, strict=True)]
    parts = _split_commas(records, cells, rows, known)
    labels = [
        row if isinstance(cell, list) else [part for name in row for part in parts[name]]
        for row, cell in zip(rows, cells, strict=True)
    ]
    # The table's spelling wins, then the commonest, then lower case.
    counts = Counter(name for row in labels for name in row)
    ranked = sorted(counts, key=lambda name: (counts[name], name.islower(), name))
    spelling = {name_key(name): name for name in ranked} | known
    spelt = {name: name if name in names else spelling[name_key(name)] for name in counts}
    # An empty list means out of scope, but in GitHub's lists of objects it means not yet labelled.
    github = any(isinstance(cell, list) and cell and isinstance(cell[0], dict) for cell in cells)
    return [
        list(dict.fromkeys(spelt[name] for name in row))
        if row or (cell == [] and not github)
        else None
        for row, cell in zip(labels, cells, strict=True)
    ]


def _cell_of(record: Record) -> Any:
    """Jira repeats a column for each further label. pandas saves an array as "['a' 'b']"."""
    cell, *more = map(record.cells.get, record.label_columns)
    if any(more):
        return [cell, *more]
    if not (isinstance(cell, str) and cell.startswith("[") and cell.endswith("]")):
        return cell
    try:
        return ast.literal_eval(re.sub(r"'\s+'", "', '", cell))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell[1:-1]  # [billing, sales]


def _names_in(cell: Any, where: str, known: dict[str, str]) -> list[str]:
    if isinstance(cell, list):
        items = [item.get("name") if isinstance(item, dict) else item for item in cell]
    elif isinstance(cell, str) and _SEPARATOR.search(cell) and name_key(cell) not in known:
        items = _SEPARATOR.split(cell)
    else:
        items = [] if cell is None else [cell]
    if not all(isinstance(item, str | int) for item in items):
        raise InputError(f"{where}: The label {cell!r} is not a name or a list of names.")
    return [" ".join(str(item).split()) for item in items if str(item).strip(", \t\n\xa0")]


def _split_commas(
    records: Sequence[Record], cells: list[Any], rows: list[list[str]], known: dict[str, str]
) -> dict[str, list[str]]:
    """A comma can part two labels, or be part of one: "Returns, refunds and exchanges".

    The file tells which, by whether the parts are labels on their own elsewhere.
    """
    first: dict[str, Record] = {}
    listed = set()
    for record, cell, row in zip(records, cells, rows, strict=True):
        for name in row:
            first.setdefault(name, record)
            if isinstance(cell, list):  # the items of a list are never split
                listed.add(name)
    whole = {name_key(name) for name in first if "," not in name or name in listed} | known.keys()
    split, unclear, commas_part_labels = {}, [], False
    for name in first:
        parts = [part.strip() for part in name.split(",") if part.strip()]
        alone = [name_key(part) in whole for part in parts]
        if name_key(name) in whole:
            parts = [name]
        elif all(seen or _IDENTIFIER.fullmatch(p) for seen, p in zip(alone, parts, strict=True)):
            commas_part_labels = True
        elif sum(alone) < len(parts) / 2:
            parts = [name]
        else:
            unclear.append(name)
        split[name] = parts
    if unclear and not commas_part_labels:
        name = unclear[0]
        raise InputError(
            f"{first[name].where}: {name!r} could be one label or {len(split[name])}. Join several "
            f'labels with |. For one, name it in the route table or write ["{name}"].'
        )
    return split
