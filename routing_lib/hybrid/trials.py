"""Fit copies of the stages, and get their replies to labelled rows that they have not seen."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass, field
from inspect import signature
from itertools import islice
from math import ceil

from routing_lib.decision import Decision
from routing_lib.errors import RoutingFailedError
from routing_lib.folds import deal, duplicate_key, text_hash
from routing_lib.hybrid.calls import Caller
from routing_lib.router import Router

FOLDS = 5
FEWEST_ROWS, ENOUGH_ROWS, MOST_ROWS = 10, 500, 5_000

Row = tuple[str, list[str]]
Case = tuple[str, frozenset[str]]
"""A query, and its right routes."""


@dataclass
class Trial:
    router: Router
    """Fitted on every row."""
    replies: dict[Case, Decision] = field(default_factory=dict)


def try_stages(
    given: Sequence[Router], rows: list[Row], inbox: list[str] | None, refit: bool, calls: int
) -> list[Trial]:
    def fitted(router: Router, hidden: Sequence[Case] = ()) -> Router:
        if not refit or not _learns(router):
            return router
        unseen = {duplicate_key(query) for query, _ in hidden}
        kept = [row for row, key in zip(rows, keys, strict=True) if key not in unseen]
        return _fitted_copy(router, kept, inbox)

    keys = [duplicate_key(query) for query, _ in rows]
    distinct: dict[str, Case] = {}
    for key, (query, label) in sorted(
        zip(keys, rows, strict=True), key=lambda pair: (text_hash(pair[1][0]), pair[1][1])
    ):
        if query.strip():
            distinct.setdefault(key, (query, frozenset(label)))
    cases = list(distinct.values())
    trials = [Trial(fitted(router)) for router in given]
    if len(cases) < FEWEST_ROWS:
        return trials

    for router, trial in zip(given, trials, strict=True):
        if router.costly and calls:
            tried = trial.router
            if has_seen := getattr(tried, "has_seen", None):
                chosen = list(islice((case for case in cases if not has_seen(case[0])), calls))
            elif refit and _learns(router):
                chosen = cases[: min(calls, len(cases) // 2)]
                tried = fitted(router, chosen)
            else:
                chosen = cases[:calls]
            trial.replies = _replies(tried, chosen)

    paid_for = {case for trial in trials for case in trial.replies}
    for fold in _folds(cases, paid_for):
        for router, trial in zip(given, trials, strict=True):
            if not router.costly:
                trial.replies |= _replies(fitted(router, fold), fold)
    return trials


def _folds(cases: list[Case], needed: set[Case]) -> list[list[Case]]:
    """As few fifths of the rows as will do, since each costs a fit. They hold all of `needed`."""
    count = min(FOLDS, ceil(FOLDS * max(ENOUGH_ROWS, FOLDS * len(needed)) / len(cases)))
    turns = deal((query for query, _ in cases), (label for _, label in cases), range(FOLDS))
    folds: list[list[Case]] = [[] for _ in range(count)]
    for case, turn in zip(cases, turns, strict=True):
        if case in needed or (turn < count and len(folds[turn]) < MOST_ROWS):
            folds[turn % count].append(case)
    return [fold for fold in folds if 0 < len(fold) < len(cases)]


def _replies(router: Router, cases: list[Case]) -> dict[Case, Decision]:
    replies = Caller(router).ask_all([query for query, _ in cases], {}, explain=False)
    failed = [reply for reply in replies if reply.outcome == "failed"]
    if len(failed) > len(replies) / 4:
        raise RoutingFailedError(
            f"The hybrid was not fitted, because its {router.name} stage gave no answer for "
            f"{len(failed)} of {len(replies)} rows. {failed[0].error}"
        )
    return dict(zip(cases, replies, strict=True))


def _learns(router: Router) -> bool:
    return type(router).fit is not Router.fit


def _fitted_copy(router: Router, rows: list[Row], inbox: list[str] | None) -> Router:
    """Any route that the router lacks is out of scope to it."""
    known, outside = router.specialists, [] if router.default is None else [router.default]
    labels = [[n for n in names if not known or n in known] or outside for _, names in rows]
    takes_inbox = inbox is not None and "unlabelled" in signature(router.fit).parameters
    twin = _copy(router)
    twin.fit([query for query, _ in rows], labels, **({"unlabelled": inbox} if takes_inbox else {}))
    return twin


def _copy(router: Router) -> Router:
    twin = copy(router)
    # The library's routers replace what they have learnt. Another may change it in place.
    if not type(router).fit.__module__.startswith("routing_lib."):
        for name, value in vars(router).items():
            with suppress(TypeError):  # a lock or a connection cannot be copied, and is shared
                vars(twin)[name] = _copy(value) if isinstance(value, Router) else deepcopy(value)
    return twin
