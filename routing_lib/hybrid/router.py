"""The cascade."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from time import perf_counter
from types import EllipsisType
from typing import Any, Self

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
from routing_lib.hybrid import format1
from routing_lib.hybrid.report import FitReport
from routing_lib.hybrid.stage import SURE, Stage
from routing_lib.hybrid.trust import Trust
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable

EVEN = 0.5
"""Below this, an answer is likelier wrong than right."""
UNFITTED_LIMIT = 0.7


class HybridRouter(Router):
    """Asks each stage in turn while the answer is in doubt, and lets the surer answer stand.

    An answer goes on when the next stage is likelier to be right, which `fit` measures.
    `threshold` is the confidence below which a costly stage is asked. Two limits can set it:
    `budget`, the most traffic that may be in doubt, and `target`, the accuracy wanted of the
    rest. With both, the budget wins. An answer still in doubt at the end is "unsure".
    """

    calibrated = True

    def __init__(
        self,
        stages: Iterable[Router],
        *,
        budget: float | None = None,
        target: float | None = None,
        default: str | EllipsisType | None = ...,
    ) -> None:
        self._given = tuple(stages) if isinstance(stages, Iterable) else ()
        if not self._given or not all(isinstance(stage, Router) for stage in self._given):
            raise InputTypeError(f"The stages must be a list of routers, not {stages!r}.")
        for name, share in [("budget", budget), ("target", target)]:
            if share is not None and not (isinstance(share, int | float) and 0 <= share <= 1):
                raise InputError(f"The {name} must be a share from 0 to 1, not {share!r}.")
        super().__init__(_shared_table(self._given, default))
        self.budget, self.target = budget, target
        self.report: FitReport | None = None
        self._use([Stage(router, self.default) for router in _chained(self._given)])
        self.threshold = self._unfitted_threshold()

    @property
    def stages(self) -> list[Router]:
        """After `fit`, those that learn are fitted copies of the routers that were given."""
        return [stage.router for stage in self._stages]

    def fit(
        self,
        queries: Iterable[str],
        labels: Labels,
        *,
        unlabelled: Iterable[str] | None = None,
        refit: bool = True,
        max_llm_calls: int = 40,
    ) -> Self:
        """Fit copies of the stages, measure them on held-out rows, and say how it went in `report`.

        With `refit=False` the stages stay as they are, and the rows must be new to them.
        """
        from routing_lib.hybrid import fitting, limits, trials  # these load SciPy

        if not isinstance(max_llm_calls, int) or max_llm_calls < 0:
            raise InputError(f"max_llm_calls must be a count, not {max_llm_calls!r}.")
        given = _chained(self._given) if refit else self.stages
        known = _shared_table(given, self.default)
        names = [route.name for route in known] if all(s.specialists for s in given) else None
        rows = list(zip(*check_rows(queries, labels, names, self.default), strict=True))
        inbox = None if unlabelled is None else check_queries(unlabelled)
        calls = 0 if self.budget == 0 else max_llm_calls
        tried = trials.try_stages(given, rows, inbox, refit, calls)

        stages = [Stage(trial.router, self.default) for trial in tried]
        report = FitReport(threshold=self._unfitted_threshold())
        local = fitting.measure(stages, tried, report)
        if local:
            asked = [s.threshold for s in stages[1:] if s.router.costly and not s.left_out]
            usual = max([EVEN, *asked]) if asked else None
            measured = limits.LocalAnswers(local, [stage.router for stage in stages])
            measured.set_threshold(report, self.budget, self.target, usual, EVEN)
        else:
            report.target_met = None if self.target is None else False
            report.notes.append("Too few rows could be tried: the defaults stand.")
        if report.target_met is False or not local:
            warnings.warn(str(report), stacklevel=2)
        self.table = _shared_table([stage.router for stage in stages], self.default)
        self._use(stages)
        self.threshold, self.report = report.threshold, report
        return self

    def choose(self, query: str, context: Context) -> Decision:
        answer = None
        for stage in self._stages:
            if stage.wants(answer, self.threshold):
                answer = stage.merge(query, answer, stage.caller.ask(query, context))
        return self._verdict(answer)

    async def achoose(self, query: str, context: Context) -> Decision:
        answer = None
        for stage in self._stages:
            if stage.wants(answer, self.threshold):
                answer = stage.merge(query, answer, await stage.caller.aask(query, context))
        return self._verdict(answer)

    def classify(self, query: str, context: Context | None = None) -> list[str]:
        check_query(query)
        return self.classify_batch([query], context)[0]

    def decide_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        return self._batch(check_queries(queries), check_context(context), explain=True)

    def decide_unexplained(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        return self._batch(check_queries(queries), check_context(context), explain=False)

    def _batch(self, queries: list[str], context: Context, explain: bool) -> list[Decision]:
        answers: list[Decision | None] = [None] * len(queries)
        filled = [row for row, query in enumerate(queries) if query.strip()]

        def merge(stage: Stage, rows: list[int], replies: list[Decision]) -> None:
            for row, reply in zip(rows, replies, strict=True):
                answers[row] = stage.merge(queries[row], answers[row], reply)

        def finished() -> list[Decision]:
            return [self._finish(self._verdict(answer), perf_counter()) for answer in answers]

        for stage in self._stages:
            if rows := [row for row in filled if stage.wants(answers[row], self.threshold)]:
                try:
                    replies = stage.caller.ask_all([queries[row] for row in rows], context, explain)
                except BaseException as error:
                    if paid_for := vars(error).get("decisions"):
                        merge(stage, rows, paid_for)
                        vars(error)["decisions"] = finished()
                    raise
                merge(stage, rows, replies)
        return finished()

    def _verdict(self, answer: Decision | None) -> Decision:
        if answer is None:
            return self._blank()
        if answer.outcome != "failed" and answer.confidence is not None:
            # Once a costly stage has had its say, only a target asks for more than even odds.
            heard = self._escalates and (answer.costly or not answer.error)
            bar = min(self.threshold, EVEN) if heard and self.target is None else self.threshold
            answer.outcome = "unsure" if answer.confidence < bar else "matched"
        return answer

    def _use(self, stages: list[Stage]) -> None:
        self._stages = stages
        self.costly = any(stage.router.costly and not stage.left_out for stage in stages)
        self._escalates = any(stage.router.costly and not stage.left_out for stage in stages[1:])

    def _unfitted_threshold(self) -> float:
        if self.budget is not None or self.target is not None:
            return 0.0 if self.budget == 0 else UNFITTED_LIMIT
        return SURE if any(router.costly for router in self._given[1:]) else EVEN

    def to_state(self) -> dict[str, Any]:
        from routing_lib.archive import dump  # loads zipfile

        return {
            "stages": [dump(router) for router in self.stages],
            "budget": self.budget,
            "target": self.target,
            "threshold": self.threshold,
            "measured": [
                {"trust": asdict(s.trust), "threshold": s.threshold, "left_out": s.left_out}
                for s in self._stages
            ],
            "report": self.report and asdict(self.report),
        }

    @classmethod
    def from_state(cls, table: RouteTable, state: dict[str, Any], **given: Any) -> Self:
        from routing_lib.storage import restore

        routers = [restore(stage, **given) for stage in state["stages"]]
        hybrid = cls(routers, budget=state["budget"], target=state["target"], default=table.default)
        hybrid.table, hybrid.threshold = table, state["threshold"]
        hybrid.report = state["report"] and FitReport(**state["report"])
        measured = format1.measured(routers, state) if "weights" in state else state["measured"]
        hybrid._use(
            [
                Stage(router, table.default, Trust(**it["trust"]), it["threshold"], it["left_out"])
                for router, it in zip(routers, measured, strict=True)
            ]
        )
        return hybrid

    def __repr__(self) -> str:
        stages = ", ".join(stage.name for stage in self.stages)
        return f"{super().__repr__()[:-1]}, stages {stages}>"


def _chained(routers: Sequence[Router]) -> list[Router]:
    """A router with a method `after` builds on the stages before it."""
    chain: list[Router] = []
    for router in routers:
        chain.append(router.after(list(chain)) if hasattr(router, "after") else router)
    return chain


def _shared_table(stages: Sequence[Router], default: str | EllipsisType | None) -> RouteTable:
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
