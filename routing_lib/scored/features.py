"""Named features of a text, and the logistic models that weigh them.

Everything here takes numbers for one text or arrays for many, so that one piece of code serves a
query, a batch and training. Python's own numbers are ten times as quick as NumPy's.
"""

from collections.abc import Mapping
from operator import mul
from typing import Any

import numpy as np

from routing_lib.scored.scorer import Evidence, Features, Floats, Ints

Weights = Mapping[str, float]
"""A logistic model: the weight of each feature, by its name."""

# Chance overlaps in spelling give gibberish a score, which adds up, and a few known words.
_CHANCE_SCORE, _CHANCE_DRIFT, _LEAST_KNOWN = 0.3, 0.05, 0.15
_MOST_LABELS = 8


def weigh(features: Features, weights: Weights) -> Any:
    """The log-odds that a model gives."""
    return sum(map(mul, map(features.__getitem__, weights), weights.values()))


def text_features(evidence: Evidence) -> tuple[Any, Features]:
    """The best route, and what tells one request in scope from none or several."""
    best, top, second, familiar = best_two(evidence)
    mass = evidence.mass + 0.01
    norm = mass**0.5
    by_chance = _CHANCE_SCORE * norm + _CHANCE_DRIFT * mass
    return best, {
        "bias": 1.0,
        "top": top / norm,
        "second": second / norm,
        "out_of_scope": evidence.out_of_scope / norm,
        "top_total": top / (abs(top) + 4),
        "second_total": second / (second + 2),
        "familiar": familiar / mass,
        "from_other_routes": abs(evidence.known - familiar) ** 0.5,
        "brevity": 1 / (1 + norm),
        "gibberish": (top < by_chance) & (evidence.known < _LEAST_KNOWN * mass),
        "cut_doubt": 0.0,  # until a search for further routes raises some
        "label_doubt": 0.0,
        **evidence.features,
    }


def label_features(evidence: Evidence) -> tuple[Ints, Features]:
    """The runners-up, a row for each rank, and what tells whether each applies as well."""
    ranked = (-evidence.scores).argsort(kind="stable")[..., :_MOST_LABELS].T
    scores, mass = pick(evidence.scores, ranked), evidence.mass + 0.01
    return ranked[1:], {
        "bias": 1.0,
        "top": scores[0] / mass**0.5,
        "brevity": 1 / (1 + mass**0.5),
        "own": scores[1:] / mass**0.5,
        "own_total": np.sqrt(np.maximum(scores[1:], 0)),
        "familiar": pick(evidence.familiarity, ranked[1:]) / mass,
    }


def best_two(evidence: Evidence) -> tuple[Any, Any, Any, Any]:
    """The best route, its score, the next best score or 0, and the best route's familiarity."""
    scores = evidence.scores.copy()
    if scores.ndim == 1:
        best = int(scores.argmax())
        top, scores[best] = scores.item(best), 0
        return best, top, scores.item(scores.argmax()), evidence.familiarity.item(best)
    bests = scores.argmax(axis=1)
    tops, scores[np.arange(len(scores)), bests] = pick(scores, bests), 0
    return bests, tops, pick(scores, scores.argmax(axis=1)), pick(evidence.familiarity, bests)


def pick(table: Floats, routes: Any) -> Any:
    """Each text's entry for its own one of `routes`."""
    if type(routes) is int:
        return table.item(routes)
    return table[routes if table.ndim == 1 else (np.arange(len(table)), routes)].astype(float)


def listed(values: Any) -> list[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else [values]


def unlisted(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else np.array(values)
