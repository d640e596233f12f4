"""Unlabelled queries from a file of any size."""

from collections.abc import Iterator
from itertools import chain, islice
from os import PathLike, fspath
from pathlib import Path

from routing_lib.checks import check_query
from routing_lib.query_files.columns import Column, header_rank
from routing_lib.query_files.records import EXCEL, JSON, UNREADABLE, read_records, text_records
from routing_lib.query_files.sources import read_lines, shown_name

CHUNK_ROWS = 1000
CHUNK_CHARACTERS = 1_000_000

_TABLES = (".csv", ".tsv", ".tab", *EXCEL, *JSON, *UNREADABLE)


def stream_queries(
    path: str | PathLike[str], *, query_column: str | None = None, encoding: str = "utf-8"
) -> Iterator[list[str]]:
    """The queries of a file, or of standard input ("-"), in order and in lists of bounded size.

    It reads the formats of `read_queries`, and plain text with a query on each line. A blank
    query is kept as "", so that results line up with the file.
    """
    chunk: list[str] = []
    characters = 0
    for query in _queries(fspath(path), Column("query", query_column), encoding):
        chunk.append(query)
        characters += len(query)
        if len(chunk) == CHUNK_ROWS or characters >= CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _queries(path: str, column: Column, encoding: str) -> Iterator[str]:
    if Path(path).suffix.lower() in _TABLES:
        yield from (record.query for record in read_records(path, [column], encoding))
        return
    lines = read_lines(path, encoding)
    head = list(islice(lines, 1))
    lines = chain(head, lines)
    if column.name is not None or (head and _starts_a_table(head[0], column)):
        yield from (record.query for record in text_records(path, lines, [column]))
        return
    for number, line in enumerate(lines, 1):
        query = line.strip()
        check_query(query, f"{shown_name(path)}, line {number}: The query")
        yield query


def _starts_a_table(line: str, column: Column) -> bool:
    """True of `id,text` and `{"text": …}`, but not of "Question, is this in stock?"."""
    if line.startswith('{"'):
        return bool(column.matches([part.rpartition('"')[2] for part in line.split('":')]))
    return any(
        header_rank([cell.strip('"\n') for cell in line.split(delimiter)], [column]) == (1, True)
        and f"{delimiter} " not in line
        for delimiter in ",;\t"
    )
