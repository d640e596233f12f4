"""From label cells to lists of route names, each spelt one way."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from routing_lib.errors import InputError
from routing_lib.query_files.columns import name_key
from routing_lib.routes import RouteTable

_SEPARATOR = re.compile(r"[|;\n]")
_IDENTIFIER = re.compile(r"[a-z0-9_.-]*")


def parse_labels(cells: Sequence[tuple[str, Any]], table: RouteTable) -> list[list[str]]:
    """Each of `cells` comes with its place in the file, for messages."""
    names = [*([table.default] if table.default else []), *(route.name for route in table)]
    known = {name_key(name): name for name in names}
    rows = [_names_in(cell, where, known) for where, cell in cells]
    whole = {
        name_key(name) for name in {name for row, _ in rows for name in row if "," not in name}
    }
    whole |= known.keys()
    labels = [
        row if is_list else [part for name in row for part in _split_commas(name, whole, where)]
        for (row, is_list), (where, _) in zip(rows, cells, strict=True)
    ]
    # The table's spelling wins, then the commonest, then lower case.
    counts = Counter(name for row in labels for name in row)
    ranked = sorted(counts, key=lambda name: (counts[name], name.islower(), name))
    spelling = {name_key(name): name for name in ranked} | known
    spelt = {name: name if name in names else spelling[name_key(name)] for name in counts}
    return [list(dict.fromkeys(spelt[name] for name in row)) for row in labels]


def _names_in(cell: Any, where: str, known: dict[str, str]) -> tuple[list[str], bool]:
    """The names in a cell, and whether they were a list, whose items are never split."""
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
        cell = _parse_list(cell)
    is_list = isinstance(cell, list)
    if isinstance(cell, str) and _SEPARATOR.search(cell) and name_key(cell) not in known:
        items = _SEPARATOR.split(cell)
    else:
        items = cell if is_list else [] if cell is None else [cell]
    if not all(isinstance(item, str | int) for item in items):
        raise InputError(f"{where}: The label {cell!r} is not a name or a list of names.")
    names = [" ".join(str(item).split()) for item in items if str(item).strip(", \t\n\xa0")]
    if not names and cell != []:
        raise InputError(
            f"{where}: This query has no label. Give it one (the default route's name if it is "
            "out of scope), or delete the row."
        )
    return names, is_list


def _parse_list(cell: str) -> Any:
    """pandas saves a list as "['a', 'b']", and an array as "['a' 'b']"."""
    try:
        return ast.literal_eval(re.sub(r"'\s+'", "', '", cell))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell[1:-1]  # [billing, sales]


def _split_commas(label: str, whole: set[str], where: str) -> list[str]:
    """A comma can part two labels, or be part of one: "Returns, refunds and exchanges"."""
    if "," not in label or name_key(label) in whole:
        return [label]
    parts = [part.strip() for part in label.split(",") if part.strip()]
    if all(name_key(part) in whole or _IDENTIFIER.fullmatch(part) for part in parts):
        return parts
    raise InputError(
        f"{where}: {label!r} could be one label or {len(parts)}. Join several labels with |. "
        f'For one, name it in the route table or write ["{label}"].'
    )
