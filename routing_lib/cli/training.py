"""What `compare` and `train` share: reading a team's files and fitting routers on them."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import routing_lib
from routing_lib.checks import MAX_QUERY_LENGTH
from routing_lib.errors import InputError
from routing_lib.evaluation.splits import is_inferred
from routing_lib.keywords import with_drawn_keywords
from routing_lib.llm import chat_model, model_is_set_up
from routing_lib.query_files import read_queries
from routing_lib.query_files.stream import TABLES, stream_records
from routing_lib.route_files import read_routes
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable


def read_inputs(options: Namespace) -> tuple[pd.DataFrame, RouteTable]:
    """The labelled rows, and the route table or else one made of their labels."""
    table = read_routes(options.routes) if options.routes else RouteTable()
    table = replace(table, default=options.default or table.default)
    if options.file is None:
        return pd.DataFrame({"query": [], "routes": []}), table
    data = read_labelled(options, table)
    labels = {name for names in data["routes"] for name in names} - {table.default}
    if not options.routes:
        return data, replace(table, routes=[Route(name) for name in sorted(labels)])
    if unknown := labels - {route.name for route in table}:
        raise InputError(
            f"{options.file} has labels that {options.routes} lacks: {some_of(unknown)}."
        )
    return data, table


def read_labelled(options: Namespace, table: RouteTable) -> pd.DataFrame:
    return read_queries(
        options.file,
        query_column=options.query_column,
        label_column=options.label_column,
        routes=table,
        encoding=options.encoding,
        numbered=True,
    )


def check_output(output: Path, options: Namespace) -> None:
    """Refuse a path that is hopeless or harmful, before the slow work."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    named = [getattr(options, name, None) for name in ("file", "routes", "unlabelled")]
    sources = [*named, *(getattr(options, "model", None) or [])]
    for source in filter(None, sources):
        if output.exists() and Path(source).exists() and output.samefile(source):
            raise InputError(f"Writing {output} would overwrite the input. Choose another name.")


class Trainer:
    """Fits routers as the command's options say."""

    def __init__(self, table: RouteTable, options: Namespace) -> None:
        self.table, self.options = table, options
        self.has_keywords = any(route.keywords or route.patterns for route in table)
        self.unlabelled = _read_unlabelled(options) if options.unlabelled else None
        # Drawn keywords know nothing that TF-IDF does not, so only a team's own are a stage.
        wanted = {
            "keyword": self.has_keywords,
            "tfidf": True,
            "embedding": options.embeddings,
            "llm": model_is_set_up(),
        }
        self.stages = [kind for kind in wanted if wanted[kind]]

    def fit(self, kind: str, rows: pd.DataFrame) -> Router:
        announce(f"Fitting {kind} on {len(rows):,} rows")
        inferred = is_inferred(rows)
        if kind == "keyword" and not self.has_keywords:
            asked = rows[~inferred]
            queries, labels = asked["query"].tolist(), asked["routes"].tolist()
            return routing_lib.KeywordRouter(with_drawn_keywords(self.table, queries, labels))
        router = self._build(kind)
        extras: dict[str, Any] = {}
        if kind in ("tfidf", "embedding", "hybrid") and self.unlabelled is not None:
            extras["unlabelled"] = self.unlabelled
        if kind in ("tfidf", "embedding") and inferred.any():
            extras["inferred"] = inferred.tolist()
        else:  # it would take guesses for the truth, and grow too sure of itself
            rows = rows[~inferred]
        return router.fit(rows["query"].tolist(), rows["routes"].tolist(), **extras)

    def notes(self, kinds: Collection[str], rows: pd.DataFrame) -> list[str]:
        notes = [rows.attrs["columns"]] if "columns" in rows.attrs else []
        counts = Counter(name for names in rows["routes"] for name in names)
        if lone := [name for name, count in counts.items() if count == 1]:
            notes.append(f"These labels have one row, and may be typos: {some_of(lone)}.")
        if inferred := is_inferred(rows).sum():
            notes.append(
                f"{inferred:,} rows are inferred. They are never scored on, and the keyword, LLM "
                "and hybrid routers do not learn from them."
            )
        if "keyword" in kinds and not self.has_keywords:
            notes.append("Keywords were drawn from the training rows; give your own with --routes.")
        return notes

    def _build(self, kind: str) -> Router:
        options = self.options
        if kind == "hybrid":
            return routing_lib.HybridRouter(map(self._build, self.stages))
        if kind == "keyword":
            return routing_lib.KeywordRouter(self.table)
        if kind == "llm":
            prices = options.prices and tuple(options.prices)
            return routing_lib.LLMRouter(self.table, chat_model(), prices=prices)
        scored = routing_lib.TfidfRouter if kind == "tfidf" else routing_lib.EmbeddingRouter
        return scored(
            self.table,
            out_of_scope_share=options.out_of_scope_share,
            max_routes=options.max_routes,
        )


def _read_unlabelled(options: Namespace) -> list[str]:
    is_table = Path(options.unlabelled).suffix.lower() in TABLES
    query_column = options.query_column if is_table else None
    records = stream_records(options.unlabelled, query_column, options.encoding)
    queries = (record.query for record in records)
    return [query for query in queries if 0 < len(query) <= MAX_QUERY_LENGTH]


def announce(step: str) -> None:
    """Tell a person at a terminal what the wait is for."""
    if sys.stderr.isatty():
        print(f"{step}...", file=sys.stderr)


def some_of(names: Iterable[str]) -> str:
    names = sorted(names)
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more
