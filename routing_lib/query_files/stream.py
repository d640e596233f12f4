"""Unlabelled queries from a file of any size."""

from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path

from routing_lib.checks import check_query
from routing_lib.query_files import records
from routing_lib.query_files.columns import Columns, Names
from routing_lib.query_files.records import Record
from routing_lib.query_files.sources import read_lines, shown_name

CHUNK_ROWS = 1000
CHUNK_CHARACTERS = 1_000_000

TABLES = (".csv", ".tsv", ".tab", *records.EXCEL, *records.JSON, *records.YAML, *records.UNREADABLE)


def stream_queries(
    path: str | PathLike[str], *, query_column: Names = None, encoding: str = "utf-8"
) -> Iterator[list[str]]:
    """The queries of a file, or of standard input ("-"), in order and in lists of bounded size.

    It reads the formats of `read_queries`, and plain text with a query on each line. A blank
    row is kept as "", so that results line up with the file.
    """
    for chunk in in_chunks(stream_records(fspath(path), query_column, encoding)):
        yield list(map(_checked_query, chunk))


def _checked_query(record: Record) -> str:
    check_query(query := record.query, f"{record.where}: The query")
    return query


def in_chunks(rows: Iterator[Record], size: int = CHUNK_ROWS) -> Iterator[list[Record]]:
    """Lists of `size` rows, or of fewer where the rows are long."""
    chunk: list[Record] = []
    characters = 0
    for record in rows:
        chunk.append(record)
        characters += sum(len(str(cell)) for cell in record.cells.values())
        if len(chunk) == size or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def stream_records(path: str, query_column: Names, encoding: str) -> Iterator[Record]:
    """Each row with its cells. A bad row raises only when its `query` is read."""
    columns = Columns(query_column)
    if Path(path).suffix.lower() in TABLES:
        return records.read_records(path, columns, encoding)
    lines = read_lines(path, encoding)
    head = list(islice(lines, 1))
    lines = chain(head, lines)
    if columns.query or (head and _starts_a_table(head[0], columns)):
        return records.text_records(path, lines, columns)
    return (
        Record(shown_name(path), "line", number, {"query": line.strip()}, ["query"])
        for number, line in enumerate(lines, 1)
    )


def _starts_a_table(line: str, columns: Columns) -> bool:
    """True of `id,text` and `{"text": …}`, but not of "Question, is this in stock?"."""
    if line.startswith('{"'):
        return bool(columns.queries_in([part.rpartition('"')[2] for part in line.split('":')]))
    return any(
        columns.queries_in([cell.strip('"\n') for cell in line.split(delimiter)])
        for delimiter in ",;\t"
        if delimiter in line.rstrip(",;\t\n") and f"{delimiter} " not in line
    )
