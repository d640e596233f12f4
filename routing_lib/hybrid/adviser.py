"""A costly stage, which is asked only about queries in doubt."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from time import perf_counter

from routing_lib.checks import Context
from routing_lib.decision import Decision
from routing_lib.decision_log import FROM_CONTEXT
from routing_lib.errors import SetupError
from routing_lib.hybrid import votes
from routing_lib.hybrid.breaker import Breaker
from routing_lib.hybrid.panel import add_usage, adopt, specialists_in
from routing_lib.router import Router
from routing_lib.threads import Item, Result, map_in_threads


@dataclass
class Adviser:
    stage: Router
    default: str | None
    weight: float | None = None
    """Of its vote. `None`, as before `fit`, gives it the last word; 1 leaves it out."""
    breaker: Breaker = field(default_factory=Breaker)

    def ask(self, query: str, context: Context) -> Decision:
        """The stage's decision. Whatever goes wrong, short of a `SetupError`, is a failed one."""
        if not self.breaker.allows():
            return self._skipped()
        started = perf_counter()
        try:
            return self._noted(self.stage.decide(query, context))
        except Exception as error:
            return self._raised(error, started)

    async def aask(self, query: str, context: Context) -> Decision:
        if not self.breaker.allows():
            return self._skipped()
        started = perf_counter()
        try:
            return self._noted(await self.stage.adecide(query, context))
        except Exception as error:
            return self._raised(error, started)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `function`, which asks the stage, to as many items at once as the stage allows.

        The stage's own batch call is no use here: each query has a hint of its own.
        """
        return map_in_threads(function, items, getattr(self.stage, "concurrency", 1))

    def routes_of(self, vote: Decision) -> list[str]:
        return specialists_in(vote, self.stage.default, self.default)

    def count(self, answer: Decision, vote: Decision) -> None:
        """Change `answer` in the light of this stage's vote."""
        add_usage(answer, vote)
        if vote.outcome == "failed":
            return
        routes = self.routes_of(vote)
        if self.weight is None or vote.stage in FROM_CONTEXT:
            adopt(answer, vote, routes, vote.confidence)
            return
        confidence, voted = answer.confidence or 0.0, votes.chance(answer, routes, self.default)
        weight = self.weight ** votes.strength_of(vote)
        if set(routes) == set(answer.routes):
            adopt(answer, vote, answer.routes, votes.after_support(voted, voted, weight))
            return
        answer.confidence, rival = votes.after_vote(confidence, voted, weight)
        if rival > answer.confidence:
            adopt(answer, vote, routes, rival)

    def _noted(self, vote: Decision) -> Decision:
        # A reply that cannot be used still shows that the provider is up.
        self.breaker.record(reached=vote.outcome != "failed" or bool(vote.output_tokens))
        if vote.outcome == "failed":
            vote.error = f"The {self.stage.name} stage failed: {vote.error}"
        return vote

    def _raised(self, error: Exception, started: float) -> Decision:
        if isinstance(error, SetupError):
            raise error
        cause = f"{type(error).__name__}: {error}"
        return self._noted(Decision([], "failed", error=cause, seconds=perf_counter() - started))

    def _skipped(self) -> Decision:
        cause = f"The {self.stage.name} stage was skipped, because its last calls failed."
        return Decision([], "failed", error=cause)
