"""A file's rows as records, whatever its format."""

import csv
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from routing_lib.checks import check_query
from routing_lib.errors import InputError
from routing_lib.query_files.columns import Column, header_rank, unique_names
from routing_lib.query_files.sources import Cells, read_lines, read_sheets, shown_name

EXCEL = (".xlsx", ".xlsm")
JSON = (".jsonl", ".ndjson", ".json")
UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".gz", ".zip")
HEADER_ROWS = 50
"""How far down the header may be."""

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


class Record(NamedTuple):
    where: str
    """The file and the row, for messages."""
    values: list[Any]
    """The cells of the columns that were asked for."""
    others: dict[str, Any]

    @property
    def query(self) -> str:
        query = self.values[0]
        if query is None or type(query) is int:
            query = "" if query is None else str(query)
        check_query(query, f"{self.where}: The query")
        return str(query)


def read_records(path: str, columns: Sequence[Column], encoding: str) -> Iterator[Record]:
    """Every row that is not empty. The first of `columns` is the query's."""
    suffix = Path(path).suffix.lower()
    if suffix in UNREADABLE:
        raise InputError(f"{path}: {suffix} files are not read. Save it as CSV or as .xlsx.")
    if suffix in EXCEL:
        return _excel_records(path, columns)
    return text_records(path, read_lines(path, encoding), columns)


def text_records(path: str, lines: Iterator[str], columns: Sequence[Column]) -> Iterator[Record]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    is_json = Path(path).suffix.lower() in JSON or "".join(head).lstrip().startswith("{")
    reader = _json_records if is_json else _delimited_records
    return reader(shown_name(path), chain(head, lines), columns)


def _delimited_records(
    name: str, lines: Iterator[str], columns: Sequence[Column]
) -> Iterator[Record]:
    head = list(islice(lines, HEADER_ROWS))

    def best_header(delimiter: str) -> tuple[tuple[int, bool], int, int]:
        """The delimiter is the one that shows a header, so the customers' commas have no say."""
        rows: list[Cells] = []
        with suppress(InputError):  # `head` may end inside a quotation
            rows.extend(_split(name, head, delimiter))
        ranks = ((header_rank(cells, columns), -number, len(cells)) for number, cells in rows)
        return max(ranks, default=((0, False), 0, 0))

    # In a file of one column, a comma is part of the query.
    delimiter = max(_NO_DELIMITER + _DELIMITERS, key=best_header)
    return _table_records(
        name, _split(name, chain(head, lines), delimiter), columns, delimited=True
    )


def _split(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Cells]:
    # Strict, because otherwise one stray quotation mark swallows the rows after it.
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number + 1}: A cell has a stray quotation mark, or is too long "
            f'({error}). Put such a cell in quotation marks, and write each " inside it as "".'
        ) from error


def _excel_records(path: str, columns: Sequence[Column]) -> Iterator[Record]:
    ranks = {
        title: max((header_rank(c, columns) for _, c in islice(rows, HEADER_ROWS)), default=(0,))
        for title, rows in read_sheets(path)
    }
    best = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1 and ranks[best[0]][0] == len(columns):
        raise InputError(f"{path}: The sheets {best} all hold queries. Save one sheet to a file.")
    for title, rows in read_sheets(path):
        if title == best[0]:
            yield from _table_records(f"{path}, sheet {title!r}", rows, columns, delimited=False)


def _table_records(
    name: str, rows: Iterator[Cells], columns: Sequence[Column], *, delimited: bool
) -> Iterator[Record]:
    rows = (row for row in rows if any(row[1]))
    head = list(islice(rows, HEADER_ROWS))
    if not head:
        return
    start = max(range(len(head)), key=lambda place: header_rank(head[place][1], columns))
    number, header = head[start]
    places = [header.index(column.find(header, f"{name}, row {number}")) for column in columns]
    if start and len(columns) == 1:  # one usual word is weak proof of a header
        warnings.warn(
            f"{name}: Row {number} is the header; rows above it are left out.", stacklevel=2
        )
    width = max(place for place, cell in enumerate(header) if cell) + 1
    others = [(p, key) for p, key in enumerate(unique_names(header[:width])) if p not in places]
    for number, cells in chain(head[start + 1 :], rows):
        if cells == header and width > 1:  # exports that were joined
            continue
        unnamed = {f"Unnamed: {p}": cells[p] for p in range(width, len(cells)) if cells[p]}
        if unnamed and delimited:  # the text may have spilt into the label's column
            raise InputError(
                f"{name}, row {number}: There are more cells than the header's {width}. "
                "Name every column, and put text that holds the delimiter in quotation marks."
            )
        cells += [""] * (width - len(cells))
        yield Record(
            f"{name}, row {number}",
            [cells[place] for place in places],
            {key: cells[place] for place, key in others if header[place] or cells[place]} | unnamed,
        )


def _json_records(name: str, lines: Iterator[str], columns: Sequence[Column]) -> Iterator[Record]:
    keys: list[str] = []
    for where, fields in _json_values(name, lines):
        if not isinstance(fields, dict):
            raise InputError(f'{where}: Each row must be an object, such as {{"query": …}}.')
        if not keys or not all(key in fields for key in keys):
            keys = [column.find(fields, where) for column in columns]
        others = {key: _tidy(value) for key, value in fields.items() if key not in keys}
        yield Record(where, [_tidy(fields[key]) for key in keys], others)


def _tidy(value: Any) -> Any:
    """Text as a CSV cell would give it. pandas cannot hold the half of an emoji that JSON can."""
    if not isinstance(value, str):
        return value
    return value.encode(errors="replace").decode().replace("\r\n", "\n").strip()


def _json_values(name: str, lines: Iterator[str]) -> Iterator[tuple[str, Any]]:
    first = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        is_array, first = first and line.lstrip().startswith("["), False
        try:
            value = json.loads(line + "".join(lines) if is_array else line.rstrip())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number + error.lineno - 1}: This is not JSON ({error.msg}). "
                "JSON Lines has one whole object a line."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {number}: {error}.") from error
        if is_array:
            yield from ((f"{name}, item {place}", item) for place, item in enumerate(value, 1))
        else:
            yield f"{name}, line {number}", value
