"""Looking for a second request: the cut whose two sides best fit two different routes."""

import re
from collections.abc import Sequence
from itertools import accumulate
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from routing_lib.tfidf.lexicon import (
    CLOSES,
    MASS,
    NEW_PAIR,
    OPENS,
    OTHER,
    Floats,
    Lexicon,
    add_up,
)
from routing_lib.tfidf.words import split_words

_SHORTEST_TO_CUT = 4  # words
_CANDIDATES = 6
_PLAIN_LEAD = 0.9
_FAMILIARITY = 0.3  # its weight beside the score, in choosing the routes and the place

_BREAK = re.compile(r"[,;:.!]+(?:\s|$)|[。，、；！।،\n—–]|\s-+\s|(?<=[?？؟])")
_JOINERS = frozenset(["and", "also", "plus", "but", "then", "y", "et", "und", "и", "और", "和"])
# What makes a cut natural, in the units of a score.
_AT_BREAK, _AT_JOINER, _AT_NEW_PAIR, _AT_USUAL_EDGES = 1.0, 0.6, 0.5, 0.15


class Cut(NamedTuple):
    place: int
    """The number of words on the left."""
    left: int
    right: int
    signals: list[float]
    marked: bool
    """Whether it falls at a punctuation mark or a joining word."""
    plain: bool
    """Whether it is marked, and each side is plainly for its own route."""


class Side(NamedTuple):
    """How much one side looks like a request of its own. Its rival is the other side's route."""

    lead: float
    own: float
    runner_up: float
    default: float
    familiar: float
    familiar_to_rival: float
    evidence: float
    brevity: float


def has_joiner(words: list[str]) -> bool:
    return not _JOINERS.isdisjoint(words)


def clause_ends(text: str) -> list[int]:
    """How many words stand before each punctuation mark."""
    if text.replace(" ", "").isalnum():
        return []
    return list(accumulate(len(split_words(clause)) for clause in _BREAK.split(text)[:-1]))


def best_cuts(
    lexicon: Lexicon, queries: Sequence[list[str]], breaks: Sequence[list[int]], rows: Floats
) -> list[Cut | None]:
    """For queries of one length. Running sums of their rows score every cut at once."""
    count, length, routes = len(queries), len(queries[0]), lexicon.route_count
    if length < _SHORTEST_TO_CUT or routes < 2:
        return [None] * count
    cues = np.array(list(map(_marks, queries, breaks)))
    cues += _AT_USUAL_EDGES * (rows[:, : length - 1, CLOSES] + rows[:, 1:length, OPENS])
    cues += _AT_NEW_PAIR * (rows[:, length + 1 : -1, NEW_PAIR] > 0)

    # With the pair that its new edge makes, each side sums as a query of its own would.
    sides = lexicon.rows.take(list(map(lexicon.edge_ids, queries)), axis=0)
    whole, candidates = add_up(rows), [list(range(routes))] * count
    if routes > _CANDIDATES:
        ranked = (-_fit(whole, routes)).argsort(kind="stable")[:, :_CANDIDATES]
        shared = np.full((count, 2), (OTHER, MASS))
        each = np.arange(count)[:, None], slice(None), np.hstack([ranked, ranked + routes, shared])
        rows, sides = rows[each].swapaxes(1, 2), sides[each].swapaxes(1, 2)
        whole, candidates, routes = add_up(rows), ranked.tolist(), _CANDIDATES
    running = np.add.accumulate(rows[:, : length - 1] + rows[:, length:-2], axis=1)
    sides[:, : length - 1] += running
    sides[:, length - 1 :] += whole[:, None] - running - rows[:, length + 1 : -1]

    fit = _fit(sides, routes)
    best, most = fit.argmax(axis=2), np.maximum.reduce(fit, axis=2)
    worth = most[:, : length - 1] + most[:, length - 1 :] + cues
    worth[best[:, : length - 1] == best[:, length - 1 :]] = -inf

    cuts: list[Cut | None] = [None] * count
    for i, at in enumerate(worth.argmax(axis=1).tolist()):
        if worth.item(i, at) > -inf:
            place, other_side = at + 1, length - 1 + at
            left, right = best.item(i, at), best.item(i, other_side)
            first = _side(sides[i, at].tolist(), routes, left, right, place)
            second = _side(sides[i, other_side].tolist(), routes, right, left, length - place)
            total = whole[i].tolist()
            top, norm = max(total[:routes]), sqrt(total[2 * routes + 1] + 0.5)
            gain = max(sides.item(i, at, left) + sides.item(i, other_side, right) - top, 0)
            lesser = min(total[left], total[right])
            overall = [1, cues.item(i, at), top / norm, lesser / norm, sqrt(gain), log(length)]
            weaker, stronger = (second, first) if first.lead > second.lead else (first, second)
            marked = place in breaks[i] or has_joiner(queries[i][at : place + 1])
            chosen = candidates[i][left], candidates[i][right]
            plain = marked and _are_plain(weaker, stronger)
            cuts[i] = Cut(place, *chosen, [*overall, *weaker, *stronger], marked, plain)
    return cuts


def _fit(sums: Floats, routes: int) -> Floats:
    return sums[..., :routes] + _FAMILIARITY * sums[..., routes : 2 * routes]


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


def _are_plain(*sides: Side) -> bool:
    """One side may be torn between two routes, because it may hold two requests itself."""
    beat_rival = all(
        min(side.lead, side.own - max(side.default, 0)) > _PLAIN_LEAD for side in sides
    )
    return beat_rival and any(side.own - side.runner_up > _PLAIN_LEAD for side in sides)


def _side(total: list[float], routes: int, route: int, rival: int, length: int) -> Side:
    other, mass = total[2 * routes], total[2 * routes + 1] + 0.5
    own, norm, total[route] = total[route], sqrt(mass), 0
    return Side(
        (own - total[rival]) / norm,
        own / norm,
        max(total[:routes]) / norm,
        other / norm,
        total[routes + route] / mass,
        total[routes + rival] / mass,
        sqrt(max(own, 0)),
        1 / (1 + length),
    )
