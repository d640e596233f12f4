"""The local stages, which see every query and give one answer between them."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

from routing_lib.checks import Context
from routing_lib.decision import Decision
from routing_lib.decision_log import FROM_CONTEXT
from routing_lib.hybrid import votes
from routing_lib.router import Router

UNFITTED_WEIGHT = 10.0
UNFITTED_RELIABILITY = {"nothing": 0.0, "one clause": 0.9, "several clauses": 0.5}
"""The confidence to put in a stage that states none. A second clause may hide a second request."""

_CLAUSE_BREAK = re.compile(
    r"[.,;?!]\s+\w|[\n。，、；？！]\s*\w|\s(?:and|also|plus|&)\s", re.IGNORECASE
)
_LONGEST_CLAUSE = 80


@dataclass
class Panel:
    """The leading stage proposes an answer with a confidence, and the others vote on it."""

    stages: Sequence[Router]
    default: str | None
    weights: list[float]
    """Of each stage's vote. 1 leaves the stage out, except for its rules."""
    lead: int | None = None
    """Before `fit`: the first stage to state a confidence, or else the first to find a route."""
    reliability: dict[str, float] = field(default_factory=UNFITTED_RELIABILITY.copy)

    def decide(self, query: str, context: Context) -> Decision:
        said = {}
        for number in self._asked():
            said[number] = decision = self.stages[number].decide(query, context)
            if decision.stage in FROM_CONTEXT:
                break
        return self.combine(query, said)

    def decide_batch(self, queries: list[str], context: Context) -> list[Decision]:
        said: list[dict[int, Decision]] = [{} for _ in queries]
        rows = list(range(len(queries)))
        for number in self._asked():
            decisions = self.stages[number].decide_batch([queries[row] for row in rows], context)
            for row, decision in zip(rows, decisions, strict=True):
                said[row][number] = decision
            rows = [row for row in rows if said[row][number].stage not in FROM_CONTEXT]
        return [self.combine(*pair) for pair in zip(queries, said, strict=True)]

    def combine(self, query: str, said: dict[int, Decision]) -> Decision:
        """One answer from what each stage said. Its routes are empty if nothing fits."""
        lead = self._lead_of(said)
        answer = copy(said[lead])
        answer.routes = self.routes_of(lead, answer)
        if answer.confidence is None and answer.stage not in FROM_CONTEXT:
            # Longer queries are a hair less sure, so that a budget can part equal cases.
            reliability = self.reliability[case_of(query, answer.routes)]
            answer.confidence = 0.999 * reliability + 0.001 / (1 + len(query))
        if len(answer.scores) < len(self.stages[lead].specialists):
            answer.scores = dict.fromkeys(self.stages[lead].specialists, 0.0) | answer.scores
        for number, decision in said.items():
            if number != lead:
                add_usage(answer, decision)
                if answer.stage not in FROM_CONTEXT and self.weights[number] > 1:
                    self._count(answer, number, decision)
        return answer

    def routes_of(self, number: int, decision: Decision) -> list[str]:
        return specialists_in(decision, self.stages[number].default, self.default)

    def chance(self, answer: Decision, routes: list[str]) -> tuple[float, bool]:
        """The chance of a vote for `routes`, and whether it only backs a part of the answer.

        A local stage may miss a request, so finding one route is no vote against a second.
        """
        if set(routes) <= set(answer.routes):
            return votes.chance_of_part(answer, routes), True
        return votes.chance(answer, routes, self.default), False

    def _count(self, answer: Decision, number: int, vote: Decision) -> None:
        routes, confidence = self.routes_of(number, vote), answer.confidence or 0.0
        if not routes:
            return
        voted, backs = self.chance(answer, routes)
        if backs:
            answer.confidence = votes.after_support(confidence, voted, self.weights[number])
            return
        answer.confidence, rival = votes.after_vote(confidence, voted, self.weights[number])
        if rival > answer.confidence:
            adopt(answer, vote, routes, rival)

    def _asked(self) -> list[int]:
        return [
            number
            for number, stage in enumerate(self.stages)
            if self.weights[number] > 1 or number == self.lead or getattr(stage, "rules", None)
        ]

    def _lead_of(self, said: dict[int, Decision]) -> int:
        last = next(reversed(said))
        if said[last].stage in FROM_CONTEXT:
            return last
        if self.lead is not None:
            return self.lead
        return min(
            said,
            key=lambda n: (said[n].confidence is None, not self.routes_of(n, said[n]), n),
        )


def case_of(query: str, routes: list[str]) -> str:
    if not routes:
        return "nothing"
    several = len(query) > _LONGEST_CLAUSE or _CLAUSE_BREAK.search(query)
    return "several clauses" if several else "one clause"


def specialists_in(decision: Decision, *defaults: str | None) -> list[str]:
    return [name for name in decision.routes if name not in defaults]


def adopt(answer: Decision, vote: Decision, routes: list[str], confidence: float | None) -> None:
    """Make a vote the answer. The scores stay, and so do the words found for surviving routes."""
    same = set(routes) == set(answer.routes)
    evidence = answer.evidence | {name: words for name, words in vote.evidence.items() if words}
    answer.evidence = {name: evidence[name] for name in routes if name in evidence}
    answer.parts = vote.parts or (answer.parts if same else {})
    answer.routes, answer.confidence, answer.stage = routes, confidence, vote.stage
    answer.outcome = "unsure" if vote.outcome == "unsure" else "matched"


def add_usage(answer: Decision, other: Decision) -> None:
    answer.seconds += other.seconds
    answer.error = answer.error or other.error
    if other.llm_calls or other.cost:
        answer.llm_calls += other.llm_calls
        for name in ("input_tokens", "output_tokens", "cost"):
            mine, theirs = getattr(answer, name), getattr(other, name)
            setattr(answer, name, None if mine is None or theirs is None else mine + theirs)
