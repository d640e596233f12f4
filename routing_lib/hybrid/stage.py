"""One step of the cascade: whether to ask a router, and whose answer then stands."""

from dataclasses import dataclass, field, replace

from routing_lib.decision import Decision
from routing_lib.decision_log import FROM_CONTEXT
from routing_lib.hybrid.calls import Caller
from routing_lib.hybrid.trust import Trust
from routing_lib.prices import AMOUNTS, add_up
from routing_lib.router import Router

SURE = 0.9
"""No costly stage is asked about answers that are shown to be as sure as this."""
# The confidence assumed of a router that states none, until `fit` has measured it.
COSTLY_PRIOR, HIT_PRIOR, UNSURE_PRIOR, MISS_PRIOR = 0.9, 0.6, 0.4, 0.02


@dataclass
class Stage:
    """Between stages, an answer that nothing fits has no routes.

    Its outcome is "out_of_scope" only if it is a mere miss, such as finding no keyword.
    """

    router: Router
    default: str | None
    """The hybrid's default route."""
    trust: Trust = field(default_factory=Trust)
    threshold: float = SURE
    """The stage may improve on answers that are less sure than this."""
    left_out: bool = False

    def __post_init__(self) -> None:
        self.caller = Caller(self.router)

    def wants(self, answer: Decision | None, costly_threshold: float) -> bool:
        if answer is not None and answer.stage in FROM_CONTEXT:
            return False
        if getattr(self.router, "rules", None):
            return True
        if self.left_out or answer is None:
            return not self.left_out
        threshold = costly_threshold if self.router.costly else self.threshold
        return (answer.confidence or 0.0) < threshold and self.knows(answer)

    def knows(self, answer: Decision) -> bool:
        """A router cannot second-guess a route that it has never heard of."""
        return all(name in self.router.specialists for name in answer.routes)

    def read(self, query: str, reply: Decision) -> Decision:
        """The router's reply as an answer, with the chance that it is right."""
        routes = [name for name in reply.routes if name not in (self.default, self.router.default)]
        if reply.stage in FROM_CONTEXT or reply.outcome == "failed":
            return replace(reply, routes=routes, confidence=None, costly=False)
        if self.router.calibrated and reply.confidence is not None:
            reply.routes, reply.outcome = routes, "matched"
            return reply
        costly, stated = self.router.costly, reply.confidence
        miss = stated is None and not routes and not costly
        if stated is None:
            stated = COSTLY_PRIOR if costly else MISS_PRIOR if miss else HIT_PRIOR
            if not costly:  # longer queries are a hair less sure, so a budget can part equal cases
                stated *= 0.95 + 2.5 / (50 + len(query))
        confidence = self.trust.alone(min(stated, UNSURE_PRIOR if reply.outcome == "unsure" else 1))
        answer = replace(reply, routes=routes, confidence=confidence, costly=costly)
        answer.outcome = "out_of_scope" if miss else "matched"
        return answer

    def merge(self, query: str, answer: Decision | None, reply: Decision) -> Decision | None:
        """The answer that stands once the router has replied. It may change both decisions."""
        if self.left_out and reply.stage not in FROM_CONTEXT:
            return answer
        later = self.read(query, reply)
        if answer is None:
            return later
        winner, loser = later, answer
        if later.outcome == "failed":
            if answer.outcome == "matched":
                winner, loser = answer, later
        elif answer.confidence is not None and later.confidence is not None:
            if set(answer.routes) == set(later.routes):
                confidence = self.trust.agreeing(answer.confidence, later.confidence)
                if (answer.costly and not later.costly) or later.outcome != "matched":
                    winner, loser = answer, later
                winner.parts = winner.parts or loser.parts
            else:
                chances = self.trust.disagreeing(answer.confidence, later.confidence)
                confidence = max(chances)
                if chances[0] > chances[1]:
                    winner, loser = answer, later
            winner.confidence = confidence
        return _absorb(winner, loser)


def _absorb(winner: Decision, loser: Decision) -> Decision:
    """Add what the loser used, and what it can explain that the winner cannot."""
    if len(loser.scores) > len(winner.scores):
        winner.scores = loser.scores
    if found := {name: loser.evidence[name] for name in winner.routes if name in loser.evidence}:
        winner.evidence = found | {name: words for name, words in winner.evidence.items() if words}
    winner.error = winner.error or loser.error
    for name in ("seconds", *AMOUNTS):
        setattr(winner, name, add_up(getattr(winner, name), getattr(loser, name)))
    return winner
