"""The TF-IDF router as callers see it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from types import EllipsisType
from typing import Any, Self

from routing_lib.checks import Context, Labels, check_queries, check_query, check_rows
from routing_lib.decision import Decision
from routing_lib.errors import InputError
from routing_lib.router import Choice, Router
from routing_lib.routes import Route, Routes, RouteTable
from routing_lib.tfidf.explanations import explain
from routing_lib.tfidf.follow_ups import is_reply, previous_routes
from routing_lib.tfidf.judge import USUAL_SHARE, Judge
from routing_lib.tfidf.lexicon import Lexicon
from routing_lib.tfidf.messages import read_message
from routing_lib.tfidf.model import Model
from routing_lib.tfidf.words import split_words

_SMALLEST_BATCH = 50  # fewer queries are quicker one by one


class TfidfRouter(Router):
    """Routes by word weights that it learns from labelled queries, or from the routes alone.

    `out_of_scope_share` is the part of live traffic that is expected to fit no route.
    """

    def __init__(
        self,
        routes: Routes = (),
        *,
        default: str | EllipsisType | None = ...,
        out_of_scope_share: float = USUAL_SHARE,
    ) -> None:
        super().__init__(routes, default=default)
        if not isinstance(out_of_scope_share, int | float) or not 0 <= out_of_scope_share < 1:
            raise InputError(
                f"out_of_scope_share must be at least 0 and below 1, not {out_of_scope_share!r}."
            )
        self.out_of_scope_share = float(out_of_scope_share)
        self._routes_from_labels = not self.specialists
        self._names = list(self.specialists)
        self._model: Model | None = None

    def fit(self, queries: Iterable[str], labels: Labels) -> Self:
        """Learn afresh from these rows and from the routes' own text."""
        from routing_lib.tfidf.training import train  # only fitting needs scikit-learn

        known = None if self._routes_from_labels else self.specialists
        queries, rows = check_rows(queries, labels, known, self.default)
        table = self.table
        if self._routes_from_labels:
            names = sorted({name for row in rows for name in row})
            described_default = [route for route in table if route.name == self.default]
            table = replace(table, routes=[*map(Route, names), *described_default])
        model = train(table, queries, rows, self.out_of_scope_share)
        self.table = table
        self._names, self._model = list(self.specialists), model
        return self

    def classify(self, query: str, context: Context | None = None) -> list[str]:
        # Explaining takes several times as long as routing, so the usual case skips it.
        if context is not None:
            return super().classify(query, context)
        check_query(query)
        model, words = self._model or self._fitted(), split_words(query)
        if 0 < len(words) <= model.usual_length:
            return self._named(model.route(query, words))
        return self._named(list(read_message(model, query, words).parts))

    def classify_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[list[str]]:
        if context is not None:
            return super().classify_batch(queries, context)
        queries = check_queries(queries)
        if len(queries) < _SMALLEST_BATCH:
            return list(map(self.classify, queries))
        from routing_lib.tfidf.batch import batch_size, route_batch  # loads SciPy

        model = self._fitted()
        size = batch_size(model.lexicon)
        return [
            self._named(routes)
            for start in range(0, len(queries), size)
            for routes in route_batch(model, queries[start : start + size])
        ]

    def choose(self, query: str, context: Context) -> Decision:
        model = self._fitted()
        found = read_message(model, query, split_words(query))
        scores, evidence = explain(model.lexicon, query, found)
        parts = {self._names[route]: part for route, part in found.parts.items()}
        decision = Decision(
            list(parts),
            confidence=found.confidence,
            scores=dict(zip(self._names, scores, strict=True)),
            evidence=dict(zip(parts, evidence, strict=True)),
            parts=parts,
        )
        previous = [name for name in previous_routes(context) if name in self.specialists]
        if previous and is_reply(query, decision, previous):
            return Decision(previous, scores=decision.scores, stage="follow_up")
        return decision

    async def achoose(self, query: str, context: Context) -> Choice:
        if self._model is None or len(query) > 1_000:
            return await super().achoose(query, context)
        return self.choose(query, context)  # quicker than handing it to a thread

    def to_state(self) -> dict[str, Any]:
        model = self._fitted()
        return {
            "out_of_scope_share": self.out_of_scope_share,
            "routes_from_labels": self._routes_from_labels,
            "usual_length": model.usual_length,
            "judge": asdict(model.judge),
            "lexicon": model.lexicon.to_state(),
        }

    @classmethod
    def from_state(cls, table: RouteTable, state: Mapping[str, Any], **_: Any) -> Self:
        router = cls(table, out_of_scope_share=state["out_of_scope_share"])
        router._routes_from_labels = state["routes_from_labels"]
        lexicon = Lexicon.from_state(state["lexicon"], len(router.specialists))
        router._model = Model(lexicon, Judge(**state["judge"]), state["usual_length"])
        return router

    def _fitted(self) -> Model:
        if self._model is None:
            self.fit([], [])
        assert self._model is not None
        return self._model

    def _named(self, routes: Sequence[int]) -> list[str]:
        if routes:
            return [self._names[route] for route in routes]
        return self._routes_of(Decision([])) if self.default is None else [self.default]
