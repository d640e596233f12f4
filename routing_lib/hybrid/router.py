"""The cascade."""

import warnings
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from time import perf_counter
from types import EllipsisType
from typing import Any, Self

from routing_lib.checks import Context, Labels, check_context, check_queries, check_rows
from routing_lib.decision import Decision
from routing_lib.errors import InputError, InputTypeError
from routing_lib.hybrid.adviser import Adviser
from routing_lib.hybrid.examples import Examples, Row
from routing_lib.hybrid.panel import UNFITTED_WEIGHT, Panel
from routing_lib.hybrid.report import FitReport
from routing_lib.hybrid.stages import count_local, fitted, is_costly, shared_table
from routing_lib.router import Router, _in_thread
from routing_lib.routes import RouteTable

DEFAULT_BUDGET = 0.10
UNFITTED_THRESHOLD = 0.7


class HybridRouter(Router):
    """Local stages answer every query, and costly ones vote on the answers that are in doubt.

    `fit` learns each vote's weight and sets `threshold`, the confidence below which an answer is
    in doubt. It does so from `budget`, the most traffic that may be in doubt, or from `target`,
    the accuracy wanted of the rest. With both, the budget wins; with neither, it is 10%. An answer
    in doubt that no costly stage settles is "unsure".
    """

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
        super().__init__(shared_table(self._given, default))
        self.budget = DEFAULT_BUDGET if budget is None and target is None else budget
        self.target = target
        self.threshold = UNFITTED_THRESHOLD
        self.report: FitReport | None = None
        self._panel, self._advisers = self._arranged(self._given)
        self._examples = self._index([])

    @property
    def stages(self) -> list[Router]:
        """After `fit`, those that learn are fitted copies of the routers that were given."""
        return [*self._panel.stages, *(adviser.stage for adviser in self._advisers)]

    @property
    def costly(self) -> bool:
        """Read by another hybrid, of which this one is a stage."""
        return any(map(is_costly, self.stages))

    def fit(
        self, queries: Iterable[str], labels: Labels, *, refit: bool = True, max_llm_calls: int = 40
    ) -> Self:
        """Fit copies of the stages, learn from held-out rows, and say how it went in `report`.

        With `refit=False` the stages stay as they are, and the rows must be new to them.
        """
        from routing_lib.hybrid import fitting  # loads SciPy

        if not isinstance(max_llm_calls, int) or max_llm_calls < 0:
            raise InputError(f"max_llm_calls must be a count, not {max_llm_calls!r}.")
        given = self._given if refit else self.stages
        known = shared_table(given, self.default)
        names = [route.name for route in known] if all(s.specialists for s in given) else None
        rows = list(zip(*check_rows(queries, labels, names, self.default), strict=True))
        stages = [fitted(stage, rows) if refit else stage for stage in given]
        panel, advisers = self._arranged(stages)
        local, costly = given[: len(panel.stages)], given[len(panel.stages) :]

        most = max_llm_calls // len(stages) if is_costly(local[0]) else fitting.MOST_ROWS
        cases = fitting.hold_out(local, rows, most, refit)
        calls = sum(said.llm_calls for case in cases for said in case.said.values())
        report = FitReport(len(cases), UNFITTED_THRESHOLD, llm_calls=calls)
        if len(cases) < fitting.FEWEST_ROWS:
            report.target_met = None if self.target is None else False
            report.notes.append("Too few rows to keep a budget or a target: the defaults stand.")
        else:
            panel = fitting.learn_panel(panel, cases, report)
            held_out = fitting.held_out(panel, cases)
            report.threshold = fitting.choose_threshold(held_out, self.budget, self.target, report)
            each = (max_llm_calls - calls) // max(1, len(costly)) if self.budget != 0 else 0
            trials = fitting.doubtful(panel, cases, report.threshold, each)
            # A stage on trial must not have seen the row, in its own examples or in a hint.
            rest = fitting.without(rows, [case.query for case, _ in trials]) if costly else []
            for adviser, stage in zip(advisers, costly, strict=True):
                novice = Adviser(fitted(stage, rest) if refit else stage, self.default)
                adviser.weight = fitting.learn_adviser(novice, trials, self._index(rest), report)
        if report.target_met is False or report.share_in_doubt is None:
            warnings.warn(str(report), stacklevel=2)

        self.table = shared_table(stages, self.default)
        self._panel, self._advisers, self._examples = panel, advisers, self._index(rows)
        self.threshold, self.report = report.threshold, report
        return self

    def choose(self, query: str, context: Context) -> Decision:
        answer = self._answer_locally(query, context)
        for adviser in self._advisers:
            if self._wants(adviser, answer):
                self._consult(adviser, context, (query, answer))
        return answer

    async def achoose(self, query: str, context: Context) -> Decision:
        answer = await _in_thread(self._answer_locally, query, context)
        for adviser in self._advisers:
            if self._wants(adviser, answer):
                hinted = await _in_thread(self._examples.hinted, query, context, answer)
                adviser.count(answer, await adviser.aask(query, hinted))
        return answer

    def decide_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        queries, context = check_queries(queries), check_context(context)
        texts = [query for query in queries if query.strip()]
        answers = [self._marked(answer) for answer in self._panel.decide_batch(texts, context)]
        for adviser in self._advisers:
            asked = [
                pair for pair in zip(texts, answers, strict=True) if self._wants(adviser, pair[1])
            ]
            adviser.map(partial(self._consult, adviser, context), asked)
        in_turn = iter(answers)
        return [
            self._finish(next(in_turn) if query.strip() else None, perf_counter())
            for query in queries
        ]

    def _answer_locally(self, query: str, context: Context) -> Decision:
        started = perf_counter()
        answer = self._marked(self._panel.decide(query, context))
        answer.seconds = max(answer.seconds, perf_counter() - started)
        return answer

    def _marked(self, answer: Decision) -> Decision:
        if answer.outcome == "matched" or answer.outcome == "out_of_scope":
            answer.outcome = "unsure" if self._in_doubt(answer) else "matched"
        return answer

    def _in_doubt(self, answer: Decision) -> bool:
        return answer.confidence is not None and answer.confidence < self.threshold

    def _wants(self, adviser: Adviser, answer: Decision) -> bool:
        return adviser.weight != 1 and (answer.outcome != "matched" or self._in_doubt(answer))

    def _consult(self, adviser: Adviser, context: Context, asked: tuple[str, Decision]) -> None:
        query, answer = asked
        adviser.count(answer, adviser.ask(query, self._examples.hinted(query, context, answer)))

    def _arranged(self, stages: Iterable[Router]) -> tuple[Panel, list[Adviser]]:
        stages = list(stages)
        count = count_local(stages)
        panel = Panel(stages[:count], self.default, [UNFITTED_WEIGHT] * count)
        return panel, [Adviser(stage, self.default) for stage in stages[count:]]

    def _index(self, rows: Iterable[Row]) -> Examples:
        if not self._advisers:  # no stage would read them, so users' text is not kept
            return Examples([], self.default)
        own = [
            (text, [route.name] if route.name != self.default else [])
            for stage in self._given
            for route in stage.table
            for text in route.examples
        ]
        return Examples([*own, *rows], self.default)

    def to_state(self) -> dict[str, Any]:
        from routing_lib.storage import dump

        return {
            "stages": [dump(stage) for stage in self.stages],
            "budget": self.budget,
            "target": self.target,
            "threshold": self.threshold,
            "lead": self._panel.lead,
            "reliability": self._panel.reliability,
            "weights": [*self._panel.weights, *(adviser.weight for adviser in self._advisers)],
            "examples": self._examples.rows,
            "report": self.report and asdict(self.report),
        }

    @classmethod
    def from_state(
        cls, table: RouteTable, state: dict[str, Any], *, model: Any = None, predicates: Any = None
    ) -> Self:
        from routing_lib.storage import restore

        stages = [restore(stage, model=model, predicates=predicates) for stage in state["stages"]]
        router = cls(stages, budget=state["budget"], target=state["target"], default=table.default)
        router.table, router.threshold = table, state["threshold"]
        router.report = state["report"] and FitReport(**state["report"])
        router._examples = Examples(state["examples"], table.default)
        panel, count = router._panel, len(router._panel.stages)
        panel.lead, panel.reliability = state["lead"], state["reliability"]
        panel.weights = state["weights"][:count]
        for adviser, weight in zip(router._advisers, state["weights"][count:], strict=True):
            adviser.weight = weight
        return router

    def __repr__(self) -> str:
        stages = ", ".join(stage.name for stage in self.stages)
        return f"{super().__repr__()[:-1]}, stages {stages}>"
