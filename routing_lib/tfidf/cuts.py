"""Looking for a second request: the cut whose two sides best fit two different routes."""

import re
from collections.abc import Sequence
from itertools import accumulate
from math import inf, log
from typing import NamedTuple

import numpy as np

from routing_lib.tfidf.lexicon import (
    CLOSES,
    MASS,
    NEW_PAIR,
    OPENS,
    OTHER,
    Floats,
    Ints,
    Lexicon,
    add_up,
)
from routing_lib.tfidf.words import split_words

_SHORTEST_TO_CUT = 4  # words
_CANDIDATES = 6
_FAMILIARITY = 0.3  # its weight beside the score, in choosing the routes and the place

_BREAK = re.compile(r"[,;:.!]+(?:\s|$)|[。，、；！।،\n—–]|\s-+\s|(?<=[?？؟])")
_JOINERS = frozenset(["and", "also", "plus", "but", "then", "y", "et", "und", "и", "और", "和"])
# What makes a cut natural, in the units of a score.
_AT_BREAK, _AT_JOINER, _AT_NEW_PAIR, _AT_USUAL_EDGES = 1.0, 0.6, 0.5, 0.15


class Cuts(NamedTuple):
    """One row for each query."""

    possible: Ints
    places: Ints
    """The number of words on the left."""
    routes: Ints
    """The left side's route and the right side's."""
    signals: Floats


def clause_ends(text: str) -> list[int]:
    """How many words stand before each punctuation mark."""
    if text.replace(" ", "").isalnum():
        return []
    return list(accumulate(len(split_words(clause)) for clause in _BREAK.split(text)[:-1]))


def best_cuts(
    lexicon: Lexicon, queries: Sequence[list[str]], breaks: Sequence[list[int]], rows: Floats
) -> Cuts | None:
    """For queries of one length. Running sums of their rows score every cut at once."""
    count, length, routes = len(queries), len(queries[0]), lexicon.route_count
    if length < _SHORTEST_TO_CUT or routes < 2:
        return None
    each, totals = np.arange(count), add_up(rows)
    fit = totals[:, :routes] + _FAMILIARITY * totals[:, routes : 2 * routes]
    candidates = np.argsort(-fit, axis=1, kind="stable")[:, :_CANDIDATES]
    width = candidates.shape[1]
    columns = np.empty((count, 2 * width + 2), int)
    columns[:, :width], columns[:, width:-2] = candidates, candidates + routes
    columns[:, -2:] = OTHER, MASS

    # With the pairs that its new edges make, each side sums as a query of its own would.
    terms = rows[each[:, None], :, columns]  # query, column, term
    sides = lexicon.rows[lexicon.edge_ids(queries)[:, :, None], columns[..., None]]
    whole = totals[each[:, None], columns]
    running = np.add.accumulate(terms[..., : length - 1] + terms[..., length:-2], axis=2)
    sides[0] += running
    sides[1] += whole[..., None] - running - terms[..., length + 1 : -1]

    cues = np.array([_marks(*query) for query in zip(queries, breaks, strict=True)])
    cues += _AT_USUAL_EDGES * (rows[:, : length - 1, CLOSES] + rows[:, 1:length, OPENS])
    cues += _AT_NEW_PAIR * (rows[:, length + 1 : -1, NEW_PAIR] > 0)
    fit = sides[:, :, :width] + _FAMILIARITY * sides[:, :, width:-2]
    best = fit.argmax(axis=2)  # side, query, cut
    worth = np.add.reduce(np.maximum.reduce(fit, axis=2)) + cues
    worth[best[0] == best[1]] = -inf
    at = worth.argmax(axis=1)

    chosen = best[:, each, at]
    sums = sides.transpose(0, 1, 3, 2)[:, each, at]
    signals = _signals(sums, whole, chosen, np.array([at + 1, length - 1 - at]))
    signals[1], signals[5] = np.maximum(cues[each, at], -9), log(length)
    return Cuts(worth[each, at] > -inf, at + 1, candidates[each, chosen].T, signals.T)


def _marks(words: list[str], breaks: list[int]) -> list[float]:
    marks = [_AT_JOINER if word in _JOINERS else 0.0 for word in words]
    for place in set(breaks):
        if 0 < place < len(words):
            marks[place] += _AT_BREAK
    # A request takes three words, or two at a clear break: "cancel | and refund | it" is one.
    marks[1] = marks[-1] = -inf
    marks[2] = marks[2] or -inf
    marks[-2] = marks[-2] if marks[-2] >= _AT_BREAK else -inf
    return marks[1:]


def _signals(sums: Floats, whole: Floats, chosen: Ints, lengths: Ints) -> Floats:
    """Six signals of the whole query, then eight of the weaker side and eight of the stronger."""
    count, width = len(whole), whole.shape[1] // 2 - 1
    side, each = np.arange(2)[:, None], np.arange(count)
    own, rival = sums[side, each, chosen], sums[side, each, chosen[::-1]]
    sums[side, each, chosen] = 0
    mass = sums[..., -1] + 0.5
    of_sides = np.array(
        [
            own - rival,
            own,
            np.maximum.reduce(sums[..., :width], axis=2),
            sums[..., -2],
            sums[side, each, width + chosen] / mass,
            sums[side, each, width + chosen[::-1]] / mass,
            np.sqrt(np.maximum(own, 0)),
            1 / (1 + lengths),
        ]
    )
    of_sides[:4] /= np.sqrt(mass)
    of_sides = np.where(of_sides[0, 0] > of_sides[0, 1], of_sides[:, ::-1], of_sides)

    top, norm = np.maximum.reduce(whole[:, :width], axis=1), np.sqrt(whole[:, -1] + 0.5)
    signals = np.ones((22, count))
    signals[2] = top / norm
    signals[3] = np.minimum.reduce(whole[each, chosen]) / norm
    signals[4] = np.sqrt(np.maximum(own[0] + own[1] - top, 0))
    signals[6:14], signals[14:] = of_sides[:, 0], of_sides[:, 1]
    return signals
