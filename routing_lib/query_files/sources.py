"""Lines of text and rows of Excel cells, one at a time."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from routing_lib.errors import InputError

STDIN = "-"
MAX_LINE_LENGTH = 10_000_000

Cells = tuple[int, list[str]]
"""A row's number, counted from 1, and its cells."""

_EXCEL_ESCAPE = re.compile(r"_x00(0[0-9A-F]|1[0-9A-F])_")


def shown_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def read_lines(path: str, encoding: str) -> Iterator[str]:
    name, number = shown_name(path), 0
    source = sys.stdin.fileno() if path == STDIN else path
    try:
        with open(source, encoding=encoding, closefd=path != STDIN) as file:
            while line := file.readline(MAX_LINE_LENGTH):
                number += 1
                if len(line) == MAX_LINE_LENGTH:
                    raise InputError(
                        f"{name}, line {number}: This line reaches the limit of "
                        f"{MAX_LINE_LENGTH:,} characters."
                    )
                yield line.removeprefix("\ufeff")  # joined files have a mark on later lines too
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}.") from error
    except LookupError as error:
        raise InputError(f"There is no text encoding named {encoding!r}.") from error
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {number + 1}: This is not {encoding} text. Save the file as UTF-8 "
            '("CSV UTF-8" in Excel), or give its encoding, such as "cp1252" or "utf-16".'
        ) from error


def read_sheets(path: str) -> Iterator[tuple[str, Iterator[Cells]]]:
    """The name and the rows of each visible sheet."""
    from openpyxl import load_workbook

    try:
        book = load_workbook(Path(path), read_only=True, data_only=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise _damaged(path, error) from error
    with closing(book):
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _sheet_rows(path, sheet)


def _sheet_rows(path: str, sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut rows off
    try:
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [_cell_text(cell) for cell in row]
    except Exception as error:
        raise _damaged(path, error) from error


def _cell_text(cell: Any) -> str:
    """What the cell shows. An error such as #NAME? has replaced its text, so it counts as empty."""
    if cell.value is None or cell.data_type == "e":
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    text = _EXCEL_ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(cell.value))
    return text.replace("\r\n", "\n").strip()


def _damaged(path: str, error: Exception) -> InputError:
    return InputError(f"{path}: This is damaged, locked by a password or not Excel ({error}).")
