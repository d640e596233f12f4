"""The numbers that the judge weighs, taken from the sum of a query's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from routing_lib.tfidf.lexicon import MASS, OTHER, Floats, Ints, Lexicon, add_up

Signals = Sequence[float]
Glance = tuple[Floats, int, Signals]

_MOST_FACETS = 8


def glance(lexicon: Lexicon, words: list[str]) -> Glance:
    """A query's rows, its best route and its signals."""
    rows, routes = lexicon.look_up(words), lexicon.route_count
    totals = add_up(rows)
    scores = totals[:routes]
    best = int(scores.argmax())
    top, scores[best] = scores.item(best), 0
    second = scores.item(scores.argmax())
    return rows, best, signals_of(top, second, totals.item(routes + best), totals[OTHER:].tolist())


def signals_of(top: Any, second: Any, familiar: Any, shared: Any) -> tuple[Any, ...]:
    """What tells one request in scope from none or several. Takes numbers, or arrays of them."""
    other, mass, new_word, new_pair, word_mass, other_familiar, _, _ = shared
    foreign = mass - new_word - new_pair - familiar  # known, but not from the best route's rows
    mass, word_mass = mass + 0.01, word_mass + 0.005
    norm = mass**0.5
    return (
        1.0,
        top / norm,
        second / norm,
        other / norm,
        top / (abs(top) + 4),
        second / (second + 2),
        new_word / word_mass,
        new_pair / (mass - word_mass),
        familiar / mass,
        other_familiar / mass,
        foreign**0.5,
        1 / (1 + norm),
    )


def spare_evidence(signals: Any) -> Any:
    """The best score, less what chance overlaps in spelling can give words that are all new.

    With few routes and rows a blind guess is right so often that the judge would favour it.
    """
    return signals[1] - 0.1 - 0.2 * signals[6] ** 4


def has_strong_runner_up(signals: Any) -> Any:
    return (signals[1] > 0.8) & (signals[2] > 0.3)


def runners_up(totals: Floats, routes: int) -> tuple[Ints, Floats]:
    """For each query's sum: the next best routes, and the signals of whether each applies too."""
    ranked = (-totals[:, :routes]).argsort(kind="stable")[:, :_MOST_FACETS]
    query, others = np.arange(len(totals))[:, None], ranked[:, 1:]
    scores, norm = totals[query, ranked], np.sqrt(totals[:, MASS, None] + np.float64(0.01))
    signals = np.ones((*others.shape, 6))
    signals[..., 1] = scores[:, :1] / norm
    signals[..., 2] = 1 / (1 + norm)
    signals[..., 3] = scores[:, 1:] / norm
    signals[..., 4] = np.sqrt(np.maximum(scores[:, 1:], 0))
    signals[..., 5] = totals[query, routes + others] / norm**2
    return others, signals
