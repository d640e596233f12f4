"""Five small logistic models, which turn signals into decisions and confidence."""

from dataclasses import dataclass, replace
from math import log, sqrt, tanh
from operator import mul

from routing_lib.tfidf.cuts import Cut
from routing_lib.tfidf.signals import Signals, spare_evidence

USUAL_SHARE = 0.2  # of traffic that is out of scope
# Below a half, because an uncut query with signs of two requests is often wrong as well.
CUT_AT = 0.35
FACET_AT = 0.45


@dataclass
class Judge:
    """Each list holds one model's weights."""

    in_scope: list[float]
    """Is the best route likelier to be right than the default route?"""
    worth_a_look: list[float]
    """Might the query need several routes? It spares most queries the search for them."""
    two_requests: list[float]
    """Do both sides of the best cut need their routes?"""
    facet: list[float]
    """Does a runner-up apply to the same words? Empty unless the training rows are like that."""
    mistaken: list[float]
    """Is the query in scope, but not for exactly these routes?"""

    def scope(self, signals: Signals) -> float:
        """The log-odds of `in_scope`, which count for nothing if there is next to no evidence."""
        return min(weigh(signals, self.in_scope), 20 * float(spare_evidence(signals)))

    def chance_of_two(self, cut: Cut | None) -> float:
        if cut is None:
            return 0.0
        # Training rows are varied and hard, so the model alone doubts short, plain pairs.
        two = max(chance(weigh(cut.signals, self.two_requests)), 0.5 * cut.plain)
        return min(two, CUT_AT - 0.05) if cut.baseless else two


def weigh(signals: Signals, weights: list[float]) -> float:
    """The log-odds that a model gives."""
    log_odds: float = sum(map(mul, signals, weights))
    return log_odds


def chance(log_odds: float) -> float:
    return 0.5 + 0.5 * tanh(log_odds / 2)


def with_doubts(signals: Signals, two: float, facets: list[float], scope: float) -> Signals:
    """Add the doubts about a second request, about each facet and about the scope."""
    doubts = sum(min(facet, 1 - facet) for facet in facets)
    return [*signals, sqrt(two), sqrt(doubts), chance(-scope)]


def prior_for(out_of_scope_share: float) -> Judge:
    """`PRIOR`, with its odds of being in scope moved from the usual share to this one."""
    share = max(out_of_scope_share, 0.001)
    shift = log(USUAL_SHARE / (1 - USUAL_SHARE)) - log(share / (1 - share))
    return replace(PRIOR, in_scope=[PRIOR.in_scope[0] + shift, *PRIOR.in_scope[1:]])


# Where a judge starts, and stays if there are too few rows to hold any out. These weights were
# fitted by `fit_judge` to routers trained on 0 to 200 model-written support queries a route.
PRIOR = Judge(
    in_scope=[-2.2, 3.9, 1.1, -1.3, -1.5, -2.9, 0.6, -0.7, 2.8, -0.8, 0.9, 3.7],
    worth_a_look=[-1.0, 1.1, 5.0, -0.4, -1.0, -1.8, 2.3, -1.3, -2.4, -2.3, 1.1, -1.7],
    two_requests=[
        *(-8.0, 1.4, 0.1, 2.3, -0.2, 1.2),  # the cut
        *(1.7, 1.5, -1.3, 0.6, -0.1, -1.5, -0.2, -1.2),  # its weaker side
        *(0.5, 1.0, -1.0, 0.8, 1.4, -1.4, -0.5, -1.2),  # its stronger side
    ],
    facet=[-5.0, 0.0, 0.0, 3.0, 2.0, 0.0],
    mistaken=[-2.6, -2.2, 2.4, -1.7, -2.0, -2.9, 1.9, -0.4, 1.1, -0.1, 1.1, 3.7, 4.1, 0.0, -0.5],
)
