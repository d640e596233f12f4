"""A router over any scorer."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from time import perf_counter
from types import EllipsisType
from typing import Any, Self

import numpy as np

from routing_lib.checks import (
    Context,
    Labels,
    check_context,
    check_queries,
    check_query,
    check_rows,
)
from routing_lib.decision import Decision
from routing_lib.errors import InputError, InputTypeError
from routing_lib.request import request_text
from routing_lib.routes import Route, Routes
from routing_lib.scored.estimator import Estimator
from routing_lib.scored.explaining import explained
from routing_lib.scored.follow_ups import is_reply, previous_routes
from routing_lib.scored.path import Answer, DecisionPath
from routing_lib.scored.prior import USUAL_SHARE
from routing_lib.scored.scorer import Scorer

_STEP, _MOST_STEPS, _SLACK = 0.2, 25, 0.01  # of `limit_confidence`; a step is in log-odds
_DIGITS = 9  # of a confidence: the last few differ between one query and a batch
_DENIAL = re.compile(
    r"\b(?:(?:this|it|that)(?:['’]s| is| has)(?:n['’]t| not| nothing)|not) "
    r"(?:about|to do with|related to|an? \w+ (?:issue|problem|question|query))\b[^.,;:!?\n]{0,60}"
    r"[.,;:!]",
    re.IGNORECASE,
)


class ScoredRouter(Estimator):
    """Turns a `Scorer`'s scores into routes, with out of scope, second requests and confidence.

    `out_of_scope_share` is the part of live traffic that is expected to fit no route; left out,
    `fit` chooses it. `max_routes` limits the routes of one query.
    """

    calibrated = True

    def __init__(
        self,
        routes: Routes = (),
        *,
        scorer: Scorer,
        default: str | EllipsisType | None = ...,
        out_of_scope_share: float | None = None,
        max_routes: int | None = None,
    ) -> None:
        super().__init__(routes, default=default)
        _check_settings(scorer, out_of_scope_share, max_routes)
        self.scorer = scorer
        self.out_of_scope_share, self.max_routes = out_of_scope_share, max_routes
        self.routes = self.table
        """As given. If it has no specialist, `fit` takes them from the labels."""
        self.expected_share = USUAL_SHARE if out_of_scope_share is None else out_of_scope_share
        self.assumptions = ""
        """What `fit` assumed of live traffic, such as `expected_share` of it out of scope."""
        self._names = list(self.specialists)
        self._path: DecisionPath | None = None

    def fit(
        self,
        queries: Iterable[str],
        labels: Labels,
        *,
        unlabelled: Iterable[str] | None = None,
        inferred: Iterable[bool] | None = None,
    ) -> Self:
        """Learn afresh from these rows and from the routes' own text.

        `unlabelled` is a sample of live traffic, which shows how much of it is out of scope.
        `inferred` marks the rows that a model labelled: they teach, but do not calibrate.
        """
        from routing_lib.scored.training import train  # loads SciPy
        from routing_lib.scored.trials import Row

        table = self.routes
        given = [route.name for route in table if route.name != self.default]
        queries, labelled = check_rows(queries, labels, dict.fromkeys(given) or None, self.default)
        names = given or sorted({name for row in labelled for name in row})
        if not given:
            table = replace(table, routes=[*map(Route, names), *table])
        marks = [False] * len(queries) if inferred is None else list(inferred)
        if len(marks) != len(queries):
            raise InputError(f"There are {len(queries)} queries but {len(marks)} inferred marks.")
        number = {name: place for place, name in enumerate(names)}
        rows: tuple[list[Row], list[Row]] = [], []
        for query, row, mark in zip(queries, labelled, marks, strict=True):
            if (text := request_of(query)).strip():
                rows[bool(mark)].append(Row(text, tuple(sorted(map(number.__getitem__, row)))))
        described = any(
            r.description or r.keywords or r.examples for r in table if r.name in number
        )
        if not described and not any(row.routes for part in rows for row in part):
            raise InputError(
                f"{type(self).__name__} has nothing to learn from: call fit with rows for at "
                "least one route, or give the routes examples or descriptions."
            )
        traffic = [request_of(q) for q in check_queries([] if unlabelled is None else unlabelled)]
        settings = self.out_of_scope_share, self.max_routes
        path, share, assumptions = train(
            self.scorer, table, *rows, [*filter(None, traffic)], *settings
        )
        self.table, self._names, self._path = table, names, path
        self.expected_share, self.assumptions = share, assumptions
        return self

    def limit_confidence(self, queries: Iterable[str], labels: Labels) -> None:
        """Lower the confidence to what these unseen rows bear out. No query's routes change.

        Inferred labels agree with the rows that they came from, so calibration can be flattered.
        """
        queries, models = check_queries(queries), self.path.models
        accuracy = self.score(queries, labels)
        for _ in range(_MOST_STEPS):
            if np.mean([sure for _, sure, _ in self._answers(queries)]) <= accuracy + _SLACK:
                break
            models["mistaken"] = {**models["mistaken"], "bias": models["mistaken"]["bias"] + _STEP}

    @property
    def path(self) -> DecisionPath:
        """The fitted scorer and models. Before `fit`, they are fitted on the routes' own text."""
        if self._path is None:
            self.fit([], [])
        assert self._path is not None
        return self._path

    def classify(self, query: str, context: Context | None = None) -> list[str]:
        # Explaining takes several times as long as routing, so the usual case skips it.
        if context is not None:
            return super().classify(query, context)
        check_query(query)
        path, text = self.path, request_of(query)
        return self._named(path.read([text], path.scorer.evidence_for(text))[0][0])

    def classify_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[list[str]]:
        if context is not None:
            return super().classify_batch(queries, context)
        return [self._named(routes) for routes, _, _ in self._answers(check_queries(queries))]

    def decide_unexplained(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        if previous_routes(check_context(context)):
            return self.decide_batch(queries, context)
        queries, stage = check_queries(queries), self.name
        return [
            Decision(self._named(routes), "matched", round(sure, _DIGITS), stage=stage)
            if routes
            else Decision(
                [] if self.default is None else [self.default],
                "out_of_scope",
                round(sure, _DIGITS) if query.strip() else None,
                stage=stage,
            )
            for query, (routes, sure, _) in zip(queries, self._answers(queries), strict=True)
        ]

    def decide_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        queries, context, started = check_queries(queries), check_context(context), perf_counter()
        found = self._explained([query for query in queries if query.strip()], context)
        decisions = [next(found) if query.strip() else self._blank() for query in queries]
        each = (perf_counter() - started) / max(len(queries), 1)
        return [self._finish(decision, perf_counter() - each) for decision in decisions]

    def choose(self, query: str, context: Context) -> Decision:
        return next(self._explained([query], context))

    def _explained(self, queries: list[str], context: Context) -> Iterator[Decision]:
        previous = [name for name in previous_routes(context) if name in self.specialists]
        path, asked = self.path, iter(queries)
        for texts, evidence in path.scored(list(map(request_of, queries))):
            for row, (routes, sure, parts) in enumerate(path.read(texts, evidence)):
                answer = routes[: self.max_routes], round(sure, _DIGITS), parts
                own = texts[row], evidence.take([row])
                decision = explained(answer, *own, path.scorer, self._names)
                if previous and is_reply(next(asked), decision, previous):
                    stays = previous[: self.max_routes]
                    decision = Decision(stays, scores=decision.scores, stage="follow_up")
                yield decision

    def path_state(self) -> dict[str, Any]:
        """What a subclass's `to_state` saves, beside its scorer."""
        return {
            "routes_from_labels": self.routes.routes != self.table.routes,
            "models": self.path.models,
            "several_by": self.path.several_by,
            "longest": self.path.longest,
            "expected_share": self.expected_share,
            "assumptions": self.assumptions,
            "out_of_scope_share": self.out_of_scope_share,
            "max_routes": self.max_routes,
        }

    def restore_path(self, state: Mapping[str, Any], scorer: Scorer) -> Self:
        """Take up a `path_state`, with the fitted scorer that goes with it."""
        saved = (state[name] for name in ("models", "several_by", "longest"))
        self._path = DecisionPath(scorer, len(self._names), *saved)
        self.out_of_scope_share, self.max_routes = state["out_of_scope_share"], state["max_routes"]
        self.expected_share, self.assumptions = state["expected_share"], state["assumptions"]
        if state["routes_from_labels"]:
            kept = [route for route in self.table if route.name == self.default]
            self.routes = replace(self.table, routes=kept)
        return self

    def _answers(self, queries: list[str]) -> list[Answer]:
        path, texts = self.path, list(map(request_of, queries))
        return [answer for block in path.scored(texts) for answer in path.read(*block)]

    def _named(self, routes: tuple[int, ...]) -> list[str]:
        if len(routes) == 1:
            return [self._names[routes[0]]]
        if routes:
            return [self._names[route] for route in routes[: self.max_routes]]
        return self._routes_of(Decision([])) if self.default is None else [self.default]


def request_of(message: str) -> str:
    """The request, without a clause such as "This is not about billing." in front of it."""
    text = request_text(message)
    has_clauses = "," in text or "." in text or ":" in text or ";" in text or "!" in text
    if has_clauses and ("ot " in text or "t a" in text or "to do with" in text):  # for speed
        return _DENIAL.sub("", text).strip() or text
    return text


def _check_settings(scorer: object, share: object, max_routes: object) -> None:
    if not isinstance(scorer, Scorer):
        raise InputTypeError(f"The scorer must be a Scorer, not {type(scorer).__name__}.")
    if share is not None and not (isinstance(share, int | float) and 0 <= share < 1):
        raise InputError(f"out_of_scope_share must be at least 0 and below 1, not {share!r}.")
    if max_routes is not None and not (isinstance(max_routes, int | np.integer) and max_routes > 0):
        raise InputError(f"max_routes must be a whole number from 1, not {max_routes!r}.")
