"""The header and the rows of a CSV, TSV or Excel file."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from routing_lib.errors import InputError
from routing_lib.query_files.columns import Columns
from routing_lib.query_files.sources import MAX_LINE_LENGTH, Cells, read_sheets

HEAD_ROWS = 100
"""How much of a file is looked at to find its header and its columns."""

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"


class Header(NamedTuple):
    """A row that may be the header. The greatest is the likeliest."""

    columns_named: int = 0
    heads_a_table: bool = False
    minus_number: int = 0
    width: int = 0


def delimited_rows(
    name: str, lines: Iterator[str], columns: Columns
) -> tuple[int, Iterator[Cells]]:
    """The header's number, and every row."""
    # The limit is the whole process's, and by default one long email would end the file.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    head = list(islice(lines, HEAD_ROWS))
    headers = {}
    for delimiter in _NO_DELIMITER + _DELIMITERS:  # in a file of one column, a comma is text
        rows: list[Cells] = []
        with suppress(InputError):  # `head` may end inside a quotation
            rows.extend(_split(name, head, delimiter))
        headers[delimiter] = _likeliest_header(rows, columns)
    # The delimiter is the one that shows a header, so the customers' commas have no say.
    delimiter = max(headers, key=headers.__getitem__)
    return -headers[delimiter].minus_number, _split(name, chain(head, lines), delimiter)


def excel_rows(path: str, columns: Columns) -> Iterator[tuple[str, int, Iterator[Cells]]]:
    """The one sheet with the columns: its name, its header's number and every row."""
    headers = {}
    for title, rows in read_sheets(path):
        head = list(islice(rows, HEAD_ROWS))
        width = max((len(cells) for _, cells in head), default=0)
        padded = [(number, cells + [""] * (width - len(cells))) for number, cells in head]
        headers[title] = _likeliest_header(padded, columns)
    most = max((header[:2] for header in headers.values()), default=(0, False))
    best = [title for title, header in headers.items() if header[:2] == most]
    if len(best) > 1 and most[0] > columns.labelled:
        raise InputError(f"{path}: The sheets {best} all hold queries. Save one sheet to a file.")
    for title, rows in read_sheets(path):  # a generator, so that the file is closed afterwards
        if title == best[0]:
            yield f"{path}, sheet {title!r}", -headers[title].minus_number, rows


def width_of(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def _likeliest_header(rows: list[Cells], columns: Columns) -> Header:
    """Only titles may stand above the header, so a cell of data is never taken for it."""
    lengths = [len(cells) for _, cells in rows if any(cells)]
    usual_length = max(lengths, key=lengths.count, default=0)
    candidates, widest, length_above = [], 0, 0
    for number, cells in rows:
        width, wide = width_of(cells), sum(map(bool, cells)) > 1
        if width > widest or (len(cells) != length_above and columns.count_in(cells) == 2):
            heads_a_table = wide and len(cells) >= usual_length > 1
            candidates.append(Header(columns.count_in(cells), heads_a_table, -number, width))
        widest, length_above = max(widest, width), len(cells) if wide else 0
    return max(candidates, default=Header())


def _split(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Cells]:
    lines = iter(lines)
    taken: list[str] = []
    put_back: deque[str] = deque()

    def take() -> str | None:
        line = put_back.popleft() if put_back else next(lines, None)
        taken.extend(filter(None, [line]))
        return line

    number = width = 0
    while True:
        number += 1
        taken.clear()
        # Strict, because otherwise one stray quotation mark swallows the rows after it.
        reader = csv.reader(
            iter(take, None), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if delimiter != "\t" or taken[0].count("\t") + 1 < width:
                raise InputError(
                    f"{name}, row {number}: A cell has a stray quotation mark ({error}). "
                    'Put such a cell in quotation marks, and write each " inside it as "".'
                ) from error
            unquoted = True
        else:
            # Many TSV files have no quoting: lines that are each a whole row stay apart.
            unquoted = (
                delimiter == "\t"
                and (len(taken) > 1 or len(cells) < width)
                and all(line.count("\t") + 1 == width for line in taken if line != "\n")
                and not any(line[0] == "\t" for line in taken[1:])  # indented, as a stack trace is
            )
        if unquoted:
            cells = taken[0].split("\t")
            put_back.extendleft(reversed(taken[1:]))
        width = max(width, len(cells))
        yield number, [cell.strip() for cell in cells]
