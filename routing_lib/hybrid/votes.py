"""How one stage's answer changes another's: a vote multiplies an answer's odds by a weight."""

from collections.abc import Collection, Sequence
from math import exp, log, log1p

from routing_lib.decision import Decision

LEAST_SHARE = 0.02
"""Any other answer gets at least this share of the doubt, so a reliable voter can always win."""

_LOG_WEIGHTS = [step / 4 for step in range(-8, 33)]


def chance(answer: Decision, routes: Collection[str], default: str | None) -> float:
    """How likely `answer`'s own scores make it that exactly `routes` is right."""
    confidence = answer.confidence or 0.0
    if set(routes) == set(answer.routes):
        return _inside(confidence)
    if any(name not in answer.scores for name in routes if name != default):
        return 0.5  # whoever gave the answer knows nothing of these routes

    def likelihood(chosen: Collection[str]) -> float:
        product = 1.0
        for name, score in answer.scores.items():
            if name != default:
                product *= _inside(score if name in chosen else 1 - score)
        return product

    share = likelihood(routes) / (1 - likelihood(answer.routes) + 1e-9)
    return _inside((1 - confidence) * min(1.0, max(LEAST_SHARE, share)))


def chance_of_part(answer: Decision, routes: Collection[str]) -> float:
    """How likely it is that `routes`, a part of `answer`, belong in the right answer."""
    least = min(answer.scores.get(name, 0.0) for name in routes)
    return _inside(max(answer.confidence or 0.0, least))


def after_vote(confidence: float, voted: float, weight: float) -> tuple[float, float]:
    """The chances of the standing answer and of a rival, once the rival has had a vote."""
    total = max(1.0, confidence + voted) + (weight - 1) * voted
    return confidence / total, weight * voted / total


def after_support(confidence: float, voted: float, weight: float) -> float:
    """The chance of the standing answer, once a vote has backed all or part of it."""
    return min(1.0, weight * confidence / (1 + (weight - 1) * voted))


def strength_of(vote: Decision) -> float:
    """The power to which a costly stage's weight is raised: a hesitant vote counts for little."""
    return 1.0 if vote.confidence is None else vote.confidence


def learn_weight(votes: Sequence[tuple[float, float, bool]]) -> float:
    """The likeliest weight, from each vote's chance beforehand, its strength and if it was right.

    It comes from a coarse grid, so that rounding errors cannot make platforms disagree.
    """

    def loss(log_weight: float) -> float:
        misfit = 0.0
        for voted, strength, right in votes:
            log_odds = log(voted / (1 - voted)) + strength * log_weight
            misfit += log1p(exp(-log_odds if right else log_odds))
        return misfit + (log_weight - 2) ** 2 / 18  # with few votes, expect a useful voter

    return round(exp(min(_LOG_WEIGHTS, key=loss)), 2)


def _inside(probability: float) -> float:
    return min(0.999, max(0.001, probability))
