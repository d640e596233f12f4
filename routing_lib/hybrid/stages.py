"""Which stages see every query, and how a stage is fitted without being changed."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from types import EllipsisType

from routing_lib.errors import InputError
from routing_lib.hybrid.examples import Row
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
    return type(stage).fit is not Router.fit


def fitted(stage: Router, rows: Sequence[Row]) -> Router:
    """A fitted copy of `stage`, to which any route that it lacks is out of scope."""
    if not learns(stage):
        return stage
    known, outside = stage.specialists, [] if stage.default is None else [stage.default]
    labels = [[n for n in names if not known or n in known] or outside for _, names in rows]
    twin = _copy(stage)
    twin.fit([query for query, _ in rows], labels)
    return twin


def _copy(stage: Router) -> Router:
    twin = copy(stage)
    # These two replace what they have learned. Another router may change it in place.
    if type(stage).fit not in (LLMRouter.fit, TfidfRouter.fit):
        for name, value in vars(stage).items():
            with suppress(TypeError):  # a lock or a connection cannot be copied, and is shared
                vars(twin)[name] = _copy(value) if isinstance(value, Router) else deepcopy(value)
    return twin
