"""`routing-lib classify`. One query must be quick, so other imports wait until they are needed."""

import csv
import json
import sys
from argparse import Namespace
from pathlib import Path

from routing_lib.decision import Decision
from routing_lib.errors import InputError, MissingModelError, NoRouteError
from routing_lib.router import Router
from routing_lib.storage import load_router

BATCH = 100
"""Few enough that an LLM's answers appear, and the bar moves, while a file is under way."""

_JSON_FIELDS = ["routes", "outcome", "confidence", "stage", "evidence", "parts", "error"]
_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def run(options: Namespace) -> str | None:
    query = options.query
    if query is not None and options.file:
        raise InputError("Give a query or --file, not both.")
    if query is None and not options.file and sys.stdin.isatty():
        raise InputError("Give a query, or --file, or pipe queries in.")
    if query is None or query == "-":
        return _classify_file(_load(options.model), options)
    # A customer's text must never be taken for a path, nor a path be routed by mistake.
    if query.lower().endswith(_FILE_SUFFIXES) and len(query) < 250 and Path(query).is_file():
        raise InputError(f"{query} is a file. To route its queries, use --file {query}")
    decision = _load(options.model).decide(query)
    failed = decision.outcome == "failed"
    if options.json:
        print(_as_json(query, decision))
    elif not failed:
        if not decision.routes:
            raise NoRouteError("No route fits, and this router has no default route.")
        print("|".join(decision.routes))
    return f"The query could not be routed: {decision.error}" if failed else None


def _load(path: str) -> Router:
    try:
        return load_router(path)
    except MissingModelError:
        from routing_lib.llm import chat_model  # slow, so only for a router that asks for a model

        return load_router(path, model=chat_model())


def _classify_file(router: Router, options: Namespace) -> str | None:
    from routing_lib.progress import progress_bar
    from routing_lib.query_files import stream_queries

    chunks = stream_queries(
        options.file or "-", query_column=options.query_column, encoding=options.encoding
    )
    batches = (chunk[at : at + BATCH] for chunk in chunks for at in range(0, len(chunk), BATCH))
    # Quoted, a cell also stays whole in a spreadsheet that splits on semicolons.
    table = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    done, failures, cause = 0, 0, None
    with progress_bar("classify") as bar:
        for batch in batches:
            if not done and not options.json:
                print("query,routes,outcome,confidence")
            for query, decision in zip(batch, router.decide_batch(batch), strict=True):
                if options.json:
                    print(_as_json(query, decision))
                else:
                    table.writerow(_as_cells(query, decision))
                if decision.outcome == "failed":
                    failures, cause = failures + 1, decision.error
            sys.stdout.flush()
            done += len(batch)
            bar.update(len(batch))
    return f"{failures:,} of {done:,} queries could not be routed: {cause}" if failures else None


def _as_json(query: str, decision: Decision) -> str:
    fields = {field: getattr(decision, field) for field in _JSON_FIELDS}
    return json.dumps({"query": query, **fields}, ensure_ascii=False)


def _as_cells(query: str, decision: Decision) -> list[str | float | None]:
    confidence = None if decision.confidence is None else round(decision.confidence, 3)
    return [_as_text(query), _as_text("|".join(decision.routes)), decision.outcome, confidence]


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
