"""Labelled queries, as a DataFrame."""

from __future__ import annotations

import json
import warnings
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from routing_lib.checks import MAX_QUERY_LENGTH
from routing_lib.decision_log import labelled_rows, read_log
from routing_lib.errors import InputError
from routing_lib.query_files.columns import Columns, Names, name_key, unique_names
from routing_lib.query_files.labels import parse_labels
from routing_lib.query_files.records import Record, read_records
from routing_lib.query_files.sources import read_lines, shown_name
from routing_lib.routes import Routes, as_table
from routing_lib.text import fold, from_cell

if TYPE_CHECKING:
    import pandas as pd


def read_queries(
    path: str | PathLike[str],
    *,
    query_column: Names = None,
    label_column: str | None = None,
    routes: Routes | None = None,
    encoding: str = "utf-8",
    numbered: bool = False,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, JSON, Rasa's nlu.yml or a decision log.

    The result has `query`, `routes` (lists) and the file's other columns. Labels that differ only
    in case or spaces get one spelling: that of the table `routes`, or else the commonest.
    One warning counts the rows that are left out. With `numbered`, the index is each row's
    number in the file.
    """
    import pandas as pd

    path = fspath(path)
    if _is_decision_log(path):
        return _read_log(path)
    columns = Columns(query_column, label_column, labelled=True)
    records = [
        record
        for record in read_records(path, columns, encoding)
        if record.problem or any(cell != "" for cell in record.cells.values())
    ]
    if not records:
        raise InputError(f"{shown_name(path)}: There are no queries in this file.")
    first, queries = records[0], [from_cell(record.query) for record in records]
    labels = parse_labels(records, as_table(() if routes is None else routes))
    kept = _usable(records, queries, labels)
    used = {*first.query_columns, *first.label_columns}
    others = [{k: cell for k, cell in records[p].cells.items() if k not in used} for p in kept]
    data = pd.DataFrame(others, index=range(len(kept)))
    names = [name_key(n) if name_key(n) in ("split", "kind") else n for n in data.columns]
    data.columns = pd.Index(unique_names(names, taken=["query", "routes"]))
    if "split" in data:
        data["split"] = data["split"].map(lambda s: fold(s).strip() if type(s) is str else s)
    data.insert(0, "query", [queries[place] for place in kept])
    data.insert(1, "routes", pd.Series([labels[place] for place in kept]))
    if numbered:
        data.index = pd.Index([records[place].number for place in kept], name=first.unit)
    data.attrs["columns"] = _columns_of(first)
    return data


def _usable(records: list[Record], queries: list[str], labels: list[list[str] | None]) -> list[int]:
    """The places of the rows that can be trained on."""
    kept, left_out = [], defaultdict(list)
    for place, record in enumerate(records):
        if not queries[place]:
            left_out["with no text"].append(record)
        elif labels[place] is None:
            left_out["with no label"].append(record)
        elif len(queries[place]) > MAX_QUERY_LENGTH:
            left_out[f"over {MAX_QUERY_LENGTH:,} characters"].append(record)
        else:
            kept.append(place)
    file = records[0].file
    counts = ", ".join(
        f"{len(rows):,} {why} (first at {rows[0].unit} {rows[0].number})"
        for why, rows in left_out.items()
    )
    if not kept:
        raise InputError(
            f"{file}: No row can be used: {counts}. {_columns_of(records[0])} "
            "Name others with query_column= (--query-column) and label_column= (--label-column)."
        )
    if left_out:
        share = f"{len(records) - len(kept):,} of {len(records):,}"
        warnings.warn(f"{file}: {share} rows are left out: {counts}.", stacklevel=3)
    return kept


def _columns_of(record: Record) -> str:
    query = " and ".join(map(repr, record.query_columns))
    return f"Queries come from {query}, and labels from {record.label_columns[0]!r}."


def _is_decision_log(path: str) -> bool:
    if Path(path).is_file():  # a pipe can be read only once
        with suppress(ValueError):
            for line in islice(filter(str.strip, read_lines(path, "utf-8")), 2):  # one may be torn
                with suppress(ValueError, AttributeError):
                    return bool(json.loads(line).keys() >= {"format", "routes", "outcome", "stage"})
    return False


def _read_log(path: str) -> pd.DataFrame:
    lines = read_log(Path(path))
    data = labelled_rows(lines, Path(path))
    if left_out := int((~lines["query"].isin(data["query"])).sum()):
        warnings.warn(
            f"{path}: {left_out:,} of {len(lines):,} lines give no label, because "
            "neither a person nor a costly stage answered them, or they have no text.",
            stacklevel=3,
        )
    return data
