"""Labelled queries, as a DataFrame."""

from __future__ import annotations

import json
import warnings
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from routing_lib.decision_log import labelled_rows, read_log
from routing_lib.errors import InputError
from routing_lib.query_files.columns import Column, name_key, unique_names
from routing_lib.query_files.labels import parse_labels
from routing_lib.query_files.records import read_records
from routing_lib.query_files.sources import read_lines, shown_name
from routing_lib.routes import Routes, as_table
from routing_lib.text import fold

if TYPE_CHECKING:
    import pandas as pd


def read_queries(
    path: str | PathLike[str],
    *,
    query_column: str | None = None,
    label_column: str | None = None,
    routes: Routes | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, JSON Lines or a decision log.

    The result has `query`, `routes` (lists) and the file's other columns. Labels that differ only
    in case or spaces get one spelling: that of the table `routes`, or else the commonest.
    A row that cannot be used is an error that names it.
    """
    import pandas as pd

    path = fspath(path)
    if _is_decision_log(path):
        return _read_log(path)
    columns = [Column("query", query_column), Column("label", label_column)]
    records = list(read_records(path, columns, encoding))
    if not records:
        raise InputError(f"{shown_name(path)}: There are no queries in this file.")
    queries = [record.query for record in records]
    if "" in queries:
        raise InputError(
            f"{records[queries.index('')].where}: This row has no query "
            f"({queries.count('')} in all). Fill it in, or delete the row."
        )
    cells = [(record.where, record.values[1]) for record in records]
    labels = parse_labels(cells, as_table(() if routes is None else routes))
    data = pd.DataFrame([record.others for record in records], index=range(len(records)))
    names = [name_key(n) if name_key(n) in ("split", "kind") else n for n in data.columns]
    data.columns = pd.Index(unique_names(names, taken=["query", "routes"]))
    if "split" in data:
        data["split"] = data["split"].map(lambda s: fold(s).strip() if type(s) is str else s)
    return pd.concat([pd.DataFrame({"query": queries, "routes": labels}), data], axis="columns")


def _is_decision_log(path: str) -> bool:
    if Path(path).is_file():  # a pipe can be read only once
        with suppress(ValueError, AttributeError, StopIteration):
            first = json.loads(next(line for line in read_lines(path, "utf-8") if line.strip()))
            return bool(first.keys() >= {"format", "routes", "outcome", "stage"})
    return False


def _read_log(path: str) -> pd.DataFrame:
    lines = read_log(Path(path))
    data = labelled_rows(lines, Path(path))
    if left_out := int((~lines["query"].isin(data["query"])).sum()):
        warnings.warn(
            f"{path}: {left_out:,} of {len(lines):,} lines give no label, because they are unsure, "
            "failed, decided by a rule or without text, and nobody corrected them.",
            stacklevel=3,
        )
    return data
