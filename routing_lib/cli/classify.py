"""`routing-lib classify`. One query must be quick, so other imports wait until they are needed."""

from __future__ import annotations

import csv
import json
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from routing_lib.checks import check_query
from routing_lib.decision import Decision
from routing_lib.errors import InputError, MissingModelError, NoRouteError
from routing_lib.router import Router
from routing_lib.storage import load_router
from routing_lib.text import as_cell

if TYPE_CHECKING:
    from routing_lib.query_files.records import Record

COSTLY_BATCH = 100
"""Few enough that an LLM's answers appear, and the bar moves, while a file is under way."""

_COLUMNS = ["query", "routes", "outcome", "confidence"]
_JSON_FIELDS = ["routes", "outcome", "confidence", "stage", "evidence", "parts", "error"]
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl")


def run(options: Namespace) -> str | None:
    query = options.query
    if query is not None and options.file:
        raise InputError("Give a query or --file, not both.")
    if query is None and not options.file and sys.stdin.isatty():
        raise InputError("Give a query, or --file, or pipe queries in.")
    if query is None or query == "-":
        return _classify_file(load(options.model), options)
    # A customer's text must never be taken for a path, nor a path be routed by mistake.
    if query.lower().endswith(_FILE_SUFFIXES) and len(query) < 250 and Path(query).is_file():
        raise InputError(f"{query} is a file. To route its queries, use --file {query}")
    decision = load(options.model).decide(query)
    failed = decision.outcome == "failed"
    if options.json:
        print(_as_json(query, decision))
    elif not failed:
        if not decision.routes:
            raise NoRouteError("No route fits, and this router has no default route.")
        print("|".join(decision.routes))
    return f"The query could not be routed: {decision.error}" if failed else None


def load(path: str) -> Router:
    try:
        return load_router(path)
    except MissingModelError:
        from routing_lib.llm import chat_model  # slow, so only for a router that asks for a model

        return load_router(path, model=chat_model())


def _classify_file(router: Router, options: Namespace) -> str | None:
    from routing_lib.progress import progress_bar
    from routing_lib.query_files.stream import CHUNK_ROWS, in_chunks, stream_records

    records = stream_records(options.file or "-", options.query_column, options.encoding)
    # Quoted, a cell also stays whole in a spreadsheet that splits on semicolons.
    table = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    columns: list[str] = []
    done, failures, cause = 0, 0, None
    with progress_bar("classify") as bar:
        for chunk in in_chunks(records, COSTLY_BATCH if router.costly else CHUNK_ROWS):
            if not options.json:
                columns = _columns_to_copy(chunk, columns if done else None)
            for record, query, decision in _decisions(router, chunk, explain=options.json):
                if options.json:
                    print(_as_json(query, decision, row=_own_cells(record)))
                else:
                    copied = [_as_text(record.cells.get(column)) for column in columns]
                    table.writerow([*_as_cells(query, decision), *copied, _as_text(decision.error)])
                if decision.outcome == "failed":
                    failures, cause = failures + 1, decision.error
                done += 1
                bar.update()
            sys.stdout.flush()
    return f"{failures:,} of {done:,} queries could not be routed: {cause}" if failures else None


def _columns_to_copy(chunk: list[Record], written: list[str] | None) -> list[str]:
    """The first rows settle the header, and it is written at once."""
    from routing_lib.query_files.columns import unique_names

    found = list({name: None for record in chunk for name in _own_cells(record)})
    if written is None:
        copied = map(_as_text, unique_names(found, taken=[*_COLUMNS, "error"]))
        quoting: Any = csv.QUOTE_ALL if ";" in "".join(found) else csv.QUOTE_MINIMAL
        csv.writer(sys.stdout, quoting=quoting, lineterminator="\n").writerow(
            [*_COLUMNS, *copied, "error"]
        )
        return found
    if late := [name for name in found if name not in written]:
        warnings.warn(f"The first rows lack {late}, so only --json copies that.", stacklevel=2)
    return written


def _own_cells(record: Record) -> dict[str, Any]:
    repeated = list(record.query_columns) == ["query"] and not record.problem
    return {name: cell for name, cell in record.cells.items() if not (repeated and name == "query")}


def _decisions(
    router: Router, chunk: list[Record], explain: bool
) -> Iterator[tuple[Record, str, Decision]]:
    """A row that cannot be read fails alone."""
    decide = router.decide_batch if explain else router.decide_unexplained
    queries, errors = [""] * len(chunk), {}
    for place, record in enumerate(chunk):
        try:
            queries[place] = record.query
            check_query(queries[place], f"{record.where}: The query")
        except InputError as error:
            errors[place] = Decision([], "failed", error=str(error))
    sound = iter(decide(q for p, q in enumerate(queries) if p not in errors))
    for place, record in enumerate(chunk):
        yield record, queries[place], errors.get(place) or next(sound)


def _as_json(query: str, decision: Decision, **more: Any) -> str:
    fields = {field: getattr(decision, field) for field in _JSON_FIELDS}
    return json.dumps({"query": query, **fields, **more}, ensure_ascii=False)


def _as_cells(query: str, decision: Decision) -> list[str | float | None]:
    confidence = None if decision.confidence is None else round(decision.confidence, 3)
    return [_as_text(query), _as_text("|".join(decision.routes)), decision.outcome, confidence]


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return as_cell(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
