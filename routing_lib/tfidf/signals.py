"""The numbers that the judge weighs, taken from the sum of a query's rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import sqrt
from typing import Any

import numpy as np

from routing_lib.tfidf.lexicon import MASS, OTHER, Floats, Ints, Lexicon, add_up

Signals = Sequence[float]
Glance = tuple[Floats, int, Signals]

_MOST_FACETS = 8
_CELLS_AT_ONCE = 1_000_000


def glance(lexicon: Lexicon, words: list[str]) -> Glance:
    """A query's rows, its best route and its signals."""
    rows, routes = lexicon.look_up(words), lexicon.route_count
    totals = add_up(rows)
    scores = totals[:routes]
    best = int(scores.argmax())
    top, scores[best] = scores.item(best), 0
    second = scores.item(scores.argmax())
    return rows, best, _signals(top, second, totals.item(routes + best), totals[OTHER:].tolist())


def glance_at_many(lexicon: Lexicon, queries: Sequence[list[str]]) -> tuple[Floats, Ints, Floats]:
    """`glance` for queries of one length, with the arithmetic done on all of them at once."""
    rows, routes = lexicon.look_up_many(queries), lexicon.route_count
    totals = add_up(rows)
    query, scores = np.arange(len(queries)), totals[:, :routes]
    best = scores.argmax(axis=1)
    top, scores[query, best] = scores[query, best], 0
    chosen = np.array([top, scores.max(axis=1), totals[query, routes + best]], float)
    signals = _signals(chosen[0], chosen[1], chosen[2], totals[:, OTHER:].T.astype(float))
    return rows, best, np.array(np.broadcast_arrays(*signals)).T


def equal_lengths(lexicon: Lexicon, queries: Sequence[list[str]]) -> Iterator[list[int]]:
    """The places of the queries that have words, in groups of one length and bounded size."""
    by_length = defaultdict(list)
    for place, words in enumerate(queries):
        by_length[len(words)].append(place)
    by_length.pop(0, None)
    for length, places in by_length.items():
        size = 1 + _CELLS_AT_ONCE // ((2 * length + 1) * lexicon.rows.shape[1])
        yield from (places[start : start + size] for start in range(0, len(places), size))


def _signals(top: Any, second: Any, familiar: Any, shared: Any) -> tuple[Any, ...]:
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


def runners_up(lexicon: Lexicon, rows: Floats) -> tuple[list[int], Floats]:
    """The next best routes, and for each the signals of whether it applies as well."""
    totals, routes = add_up(rows), lexicon.route_count
    ranked = np.argsort(-totals[:routes], kind="stable")[:_MOST_FACETS]
    others, norm = ranked[1:], sqrt(totals.item(MASS) + 0.01)
    signals = np.empty((len(others), 6))
    signals[:] = 1, totals.item(ranked[0]) / norm, 1 / (1 + norm), 0, 0, 0
    signals[:, 3] = totals[others] / norm
    signals[:, 4] = np.sqrt(np.maximum(totals[others], 0))
    signals[:, 5] = totals[routes + others] / norm**2
    return others.tolist(), signals
