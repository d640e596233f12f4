"""An answer as a `Decision`, with each route's score, part of the text and telling words."""

import numpy as np

from routing_lib.decision import Decision
from routing_lib.scored.path import Answer
from routing_lib.scored.scorer import Evidence, Scorer

_SHARPNESS = 5.0  # a softmax at this scale is close to calibrated on sets of 6 to 150 routes


def explained(
    answer: Answer, text: str, evidence: Evidence, scorer: Scorer, names: list[str]
) -> Decision:
    routes, confidence, parts = answer
    parts = {route: parts[route] if parts else text for route in routes}
    return Decision(
        [names[route] for route in routes],
        confidence=confidence,
        scores=dict(zip(names, _shares(evidence, list(routes), confidence), strict=True)),
        evidence={names[route]: scorer.explain(part, route) for route, part in parts.items()},
        parts={names[route]: part for route, part in parts.items()},
    )


def _shares(evidence: Evidence, chosen: list[int], confidence: float) -> list[float]:
    """A score from 0 to 1 for every route. The chosen ones rank first, strictly and in order."""
    logits = evidence.scores * np.float64(_SHARPNESS / (evidence.mass + 0.01) ** 0.5)
    odds = np.exp(logits - logits.max())
    shares: list[float] = (odds * ((1 if chosen else 1 - confidence) / odds.sum())).tolist()
    if chosen and chosen != [evidence.scores.argmax()]:
        least = max([confidence, *(s for route, s in enumerate(shares) if route not in chosen)])
        lifted = sorted((max(shares[route], least) for route in chosen), reverse=True)
        shares = [share * (1 - 1e-6) for share in shares]
        for rank, (route, share) in enumerate(zip(chosen, lifted, strict=True)):
            shares[route] = share * (1 - 1e-9 * rank)
    return shares
