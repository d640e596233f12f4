"""What `compare` and `train` share: reading a team's files and fitting routers on them."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from routing_lib import HybridRouter, KeywordRouter, LLMRouter, TfidfRouter
from routing_lib.errors import InputError
from routing_lib.keywords import with_drawn_keywords
from routing_lib.llm import chat_model, model_is_set_up
from routing_lib.query_files import read_queries
from routing_lib.route_files import read_routes
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable


def read_inputs(options: Namespace) -> tuple[pd.DataFrame, RouteTable]:
    """The labelled rows, and the route table or else one made of their labels."""
    table = read_routes(options.routes) if options.routes else RouteTable()
    table = replace(table, default=options.default or table.default)
    data = read_queries(
        options.file,
        query_column=options.query_column,
        label_column=options.label_column,
        routes=table,
        encoding=options.encoding,
    )
    labels = {name for names in data["routes"] for name in names} - {table.default}
    if not options.routes:
        return data, replace(table, routes=[Route(name) for name in sorted(labels)])
    if unknown := labels - {route.name for route in table}:
        raise InputError(
            f"{options.file} has labels that {options.routes} lacks: {some_of(unknown)}."
        )
    return data, table


def check_output(output: Path, options: Namespace) -> None:
    """Refuse a path that is hopeless or harmful, before the slow work."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    for source in filter(None, [options.file, options.routes]):
        if output.exists() and Path(source).exists() and output.samefile(source):
            raise InputError(f"Writing {output} would overwrite the input. Choose another name.")


def fit_routers(
    kinds: Iterable[str], table: RouteTable, rows: pd.DataFrame, options: Namespace
) -> tuple[dict[str, Router], list[str]]:
    """A router of each kind, and notes on how they were made."""
    if rows.empty:
        raise InputError(f"{options.file} has no training rows.")
    kinds, notes = list(kinds), []
    queries, labels = rows["query"].tolist(), rows["routes"].tolist()
    counts = Counter(name for names in labels for name in names)
    if lone := [name for name, count in counts.items() if count == 1]:
        notes.append(f"These labels have one training row, and may be typos: {some_of(lone)}.")
    keyword_table = table
    if {"keyword", "hybrid"} & set(kinds) and not any(r.keywords or r.patterns for r in table):
        keyword_table = with_drawn_keywords(table, queries, labels)
        notes.append("Keywords were drawn from the training rows; give your own with --routes.")

    def build(kind: str) -> Router:
        if kind == "keyword":
            return KeywordRouter(keyword_table)
        if kind == "tfidf":
            return TfidfRouter(table)
        return LLMRouter(table, chat_model(), prices=options.prices and tuple(options.prices))

    fitted: dict[str, Router] = {}
    if "hybrid" in kinds:
        announce(f"Fitting the hybrid and its stages on {len(rows):,} rows")
        hybrid = HybridRouter([build(stage) for stage in single_kinds()]).fit(queries, labels)
        fitted = dict(zip(single_kinds(), hybrid.stages, strict=True), hybrid=hybrid)
    for kind in kinds:
        if kind not in fitted:
            announce(f"Fitting {kind} on {len(rows):,} rows")
            fitted[kind] = build(kind).fit(queries, labels)
    return {kind: fitted[kind] for kind in kinds}, notes


def single_kinds() -> list[str]:
    """The routers that can run here, which are also the hybrid's stages."""
    return ["keyword", "tfidf", "llm"] if model_is_set_up() else ["keyword", "tfidf"]


def announce(step: str) -> None:
    """Tell a person at a terminal what the wait is for."""
    if sys.stderr.isatty():
        print(f"{step}...", file=sys.stderr)


def some_of(names: Iterable[str]) -> str:
    names = sorted(names)
    more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more
