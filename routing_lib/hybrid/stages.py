"""Which stages see every query, and how a stage is fitted without being changed."""

from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from types import EllipsisType

from routing_lib.errors import InputError
from routing_lib.keywords import KeywordRouter
from routing_lib.llm import LLMRouter
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable
from routing_lib.tfidf import TfidfRouter


def is_costly(stage: Router) -> bool:
    return bool(getattr(stage, "costly", isinstance(stage, LLMRouter)))


def count_local(stages: Sequence[Router]) -> int:
    """How many stages see every query: the first, and those before a costly one.

    A router of the user's own that comes last is taken for costly, unless it says otherwise or
    follows only keywords.
    """
    for number, stage in enumerate(stages[1:], 1):
        if is_costly(stage):
            return number
    *earlier, last = stages
    free = hasattr(last, "costly") or isinstance(last, KeywordRouter | TfidfRouter)
    free = free or all(isinstance(stage, KeywordRouter) for stage in earlier)
    return len(stages) if free else len(earlier)


def shared_table(stages: Sequence[Router], default: str | EllipsisType | None) -> RouteTable:
    """Every stage's routes."""
    if default is ...:
        defaults = sorted({stage.default for stage in stages if stage.default is not None})
        if len(defaults) > 1:
            raise InputError(
                f"The stages have different default routes ({', '.join(defaults)}). "
                "Say which is the hybrid's with default=."
            )
        default = defaults[0] if defaults else None
    routes: dict[str, Route] = {}
    for stage in stages:
        for route in stage.table:
            if route.name in stage.specialists or route.name == default:
                routes.setdefault(route.name, route)
    return replace(stages[0].table, routes=list(routes.values()), default=default)


def learns(stage: Router) -> bool:
    # An LLM's examples come with each hint.
    return type(stage).fit is not Router.fit and not isinstance(stage, LLMRouter)


def fitted(stage: Router, queries: list[str], labels: list[list[str]]) -> Router:
    """A fitted copy of `stage`, to which any route that it lacks is out of scope."""
    if not learns(stage):
        return stage
    try:
        twin = deepcopy(stage)
    except TypeError:  # it holds a lock or a connection, which the copy will have to share
        twin = copy(stage)
    known = stage.specialists
    outside = [] if stage.default is None else [stage.default]
    twin.fit(
        queries, [[n for n in names if not known or n in known] or outside for names in labels]
    )
    return twin
