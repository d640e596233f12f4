"""What `compare` and `train` share: reading a team's files and fitting routers on them."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from routing_lib import HybridRouter, KeywordRouter, LLMRouter, TfidfRouter
from routing_lib.cli.drawn_keywords import with_drawn_keywords
from routing_lib.errors import InputError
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
    if unknown := sorted(labels - {route.name for route in table}):
        raise InputError(f"{options.file} has labels that {options.routes} lacks: {unknown[:10]}.")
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
    keyword_table = table
    if {"keyword", "hybrid"} & set(kinds) and not any(r.keywords or r.patterns for r in table):
        keyword_table = with_drawn_keywords(table, queries, labels)
        notes.append("Keywords were drawn from the training rows; give your own with --routes.")

    def build(kind: str) -> Router:
        if kind == "keyword":
            return KeywordRouter(keyword_table)
        if kind == "tfidf":
            return TfidfRouter(table)
        if kind == "llm":
            return LLMRouter(table, chat_model(), prices=options.prices and tuple(options.prices))
        stages = ["keyword", "tfidf", "llm"] if model_is_set_up() else ["keyword", "tfidf"]
        return HybridRouter([build(stage) for stage in stages])

    return {kind: build(kind).fit(queries, labels) for kind in kinds}, notes
