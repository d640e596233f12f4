"""A file's rows as records, whatever its format."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from routing_lib.errors import InputError
from routing_lib.query_files.columns import Columns, unique_names
from routing_lib.query_files.documents import Item, check_shape, json_items, rasa_items
from routing_lib.query_files.sources import Cells, read_lines, shown_name
from routing_lib.query_files.tables import HEAD_ROWS, delimited_rows, excel_rows, width_of

EXCEL = (".xlsx", ".xlsm")
JSON = (".jsonl", ".ndjson", ".json")
YAML = (".yml", ".yaml")
UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".gz", ".zip")


class Record(NamedTuple):
    file: str
    unit: str
    """What `number` counts: "row" as a spreadsheet does, "line" or "item"."""
    number: int
    cells: Mapping[str, Any]
    query_columns: Sequence[str]
    label_columns: Sequence[str] = ()
    problem: str | None = None
    """Why the row cannot be read."""

    @property
    def where(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"

    @property
    def query(self) -> str:
        """A subject and its body, with a blank line between them."""
        if self.problem:
            raise InputError(f"{self.where}: {self.problem}")
        query = ""
        for cell in map(self.cells.get, self.query_columns):
            if cell is not None and type(cell) not in (str, int):
                kind = type(cell).__name__
                raise InputError(f"{self.where}: The query must be a string, not {kind}.")
            if text := "" if cell is None else str(cell):
                # Helpdesks make a missing subject from the body's first words.
                query = text if text.startswith(query) else f"{query}\n\n{text}"
        return query


def read_records(path: str, columns: Columns, encoding: str) -> Iterator[Record]:
    """Every row under the header, blank ones included."""
    suffix = Path(path).suffix.lower()
    if suffix in UNREADABLE:
        raise InputError(f"{path}: {suffix} files are not read. Save it as CSV or as .xlsx.")
    if suffix in EXCEL:
        for name, header, rows in excel_rows(path, columns):
            yield from _table_records(name, header, rows, columns, delimited=False)
    elif suffix in YAML:
        yield from _item_records(path, rasa_items(path, read_lines(path, encoding)), columns)
    else:
        yield from text_records(path, read_lines(path, encoding), columns)


def text_records(path: str, lines: Iterator[str], columns: Columns) -> Iterator[Record]:
    head = list(islice(lines, HEAD_ROWS))
    name, lines = shown_name(path), chain(head, lines)
    if Path(path).suffix.lower() in JSON or "".join(head).lstrip().startswith(("{", "[{", "[\n")):
        return _item_records(name, json_items(name, lines), columns)
    return _table_records(name, *delimited_rows(name, lines, columns), columns, delimited=True)


def _table_records(
    name: str, start: int, rows: Iterator[Cells], columns: Columns, *, delimited: bool
) -> Iterator[Record]:
    head = [row for row in islice(rows, HEAD_ROWS) if any(row[1]) or (delimited and row[1])]
    if not start:
        return
    header = dict(head)[start]
    titles = any(any(cells) for number, cells in head if number < start)
    head = list(dropwhile(lambda row: row[0] <= start, head))
    width = width_of(header)
    sample = [dict(zip(header, cells, strict=False)) for _, cells in head if cells != header]
    queries, label = columns.find(header, sample, f"{name}, row {start}")
    if titles and columns.count_in(header) < 2:  # one usual word is weak proof of a header
        warnings.warn(
            f"{name}: Row {start} is the header; rows above it are left out.", stacklevel=2
        )
    keys = unique_names(header[:width])
    labels = [key for key, cell in zip(keys, header, strict=False) if cell == label]
    last = start
    for number, cells in chain(head, rows):
        # Empty lines count only where a row follows. A second header is from joined exports.
        if not (cells if delimited else any(cells)) or (cells == header and width > 1):
            continue
        for blank in range(last + 1, number):
            yield Record(name, "row", blank, {}, queries, labels)
        last, problem = number, None
        unnamed = {f"Unnamed: {p}": cells[p] for p in range(width, len(cells)) if cells[p]}
        if unnamed and delimited:  # the text may have spilt into the label's column
            problem = (
                f"There are more cells than the header's {width}. "
                "Name every column, and put text that holds the delimiter in quotation marks."
            )
        cells += [""] * (width - len(cells))
        named = {key: cells[p] for p, key in enumerate(keys) if header[p] or cells[p]}
        yield Record(name, "row", number, named | unnamed, queries, labels, problem)


def _item_records(name: str, items: Iterator[Item], columns: Columns) -> Iterator[Record]:
    head = list(islice(items, HEAD_ROWS))
    if not head:
        return
    where = f"{name}, {head[0][0]} {head[0][1]}"
    sample = [fields for *_, fields in head if isinstance(fields, dict)]
    if not sample:
        raise InputError(f"{where}: {head[0][2]}")
    keys = list({key: None for fields in sample for key in fields})
    if not columns.queries_in(keys):
        check_shape(name, sample)
    queries, label = columns.find(keys, sample, where)
    for unit, number, fields in chain(head, items):
        cells, problem = ({}, fields) if isinstance(fields, str) else (fields, None)
        yield Record(name, unit, number, cells, queries, [label] if label else [], problem)
