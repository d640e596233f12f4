"""Looking for a second request: the cut whose two sides best fit two different routes."""

import re
from collections.abc import Sequence
from functools import cache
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
    Ints,
    Lexicon,
    add_up,
)
from routing_lib.tfidf.words import split_words

_SHORTEST_TO_CUT = 4  # words
_CANDIDATES = 6
_PLAIN_LEAD = 0.9
_FAMILIARITY = 0.3  # its weight beside the score, in choosing the routes and the place

_BREAK = re.compile(r"[,;:.!]+(?:\s|$)|[。，、；！।،\n—–]|\s-+\s|(?<=[?？؟])")
_ANY_MARK = re.compile(r"[,;:.!。，、；！।،\n—–?？؟-]")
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
    baseless: bool
    """Whether a side has nothing for its route but chance overlaps in spelling."""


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


def has_marks(words: list[str], breaks: list[int]) -> bool:
    """Whether a joining word or a punctuation mark could part two requests."""
    return not _JOINERS.isdisjoint(words) or any(1 < place < len(words) - 1 for place in breaks)


def clause_ends(text: str) -> list[int]:
    """How many words stand before each punctuation mark. A final mark may be left out."""
    if not _ANY_MARK.search(text, 0, len(text) - 1):  # far quicker than `_BREAK`
        return []
    return list(accumulate(len(split_words(clause)) for clause in _BREAK.split(text)[:-1]))


def best_cuts(
    lexicon: Lexicon, queries: Sequence[list[str]], breaks: Sequence[list[int]], rows: Floats
) -> list[Cut | None]:
    """For queries of one length. Running sums of their rows score every cut at once."""
    count, length = len(queries), len(queries[0])
    if length < _SHORTEST_TO_CUT or lexicon.route_count < 2:
        return [None] * count
    cues = np.array(list(map(_marks, queries, breaks)))
    cues += _AT_USUAL_EDGES * (rows[:, : length - 1, CLOSES] + rows[:, 1:length, OPENS])
    cues += _AT_NEW_PAIR * (rows[:, length + 1 : -1, NEW_PAIR] > 0)

    sides, whole, candidates = _sum_sides(lexicon, queries, rows)
    fit = _fit(sides, len(candidates[0]))
    best, most = fit.argmax(axis=2), np.maximum.reduce(fit, axis=2)
    worth = most[:, : length - 1] + most[:, length - 1 :] + cues
    worth[best[:, : length - 1] == best[:, length - 1 :]] = -inf

    cuts: list[Cut | None] = [None] * count
    for i, (at, total) in enumerate(zip(worth.argmax(axis=1).tolist(), whole, strict=True)):
        if worth.item(i, at) > -inf:
            place, other_side, routes = at + 1, length - 1 + at, len(candidates[i])
            left, right = best.item(i, at), best.item(i, other_side)
            first = _side(sides[i, at].tolist(), routes, left, right, place)
            second = _side(sides[i, other_side].tolist(), routes, right, left, length - place)
            top, norm = max(total[:routes]), sqrt(total[2 * routes + 1] + 0.5)
            gain = max(sides.item(i, at, left) + sides.item(i, other_side, right) - top, 0)
            lesser = min(total[left], total[right])
            overall = [1, cues.item(i, at), top / norm, lesser / norm, sqrt(gain), log(length)]
            weaker, stronger = (second, first) if first.lead > second.lead else (first, second)
            marked = place in breaks[i] or not _JOINERS.isdisjoint(queries[i][at : place + 1])
            chosen = candidates[i][left], candidates[i][right]
            plain = marked and _are_plain(weaker, stronger)
            baseless = _is_baseless(first) or _is_baseless(second)
            cuts[i] = Cut(place, *chosen, [*overall, *weaker, *stronger], marked, plain, baseless)
    return cuts


def _sum_sides(
    lexicon: Lexicon, queries: Sequence[list[str]], rows: Floats
) -> tuple[Floats, list[list[float]], list[list[int]]]:
    """For each query: the sums of its left sides, then of its right sides; its whole sum; and
    the likeliest routes, which are the only ones that those sums have columns for.
    """
    count, length, routes = len(queries), len(queries[0]), lexicon.route_count
    # With the pair that its new edge makes, each side sums as a query of its own would.
    edges = np.array(list(map(lexicon.edge_ids, queries)))
    if routes > _CANDIDATES:
        ranked = (_tie_breaks(routes) - _fit(add_up(rows), routes)).argsort()[:, :_CANDIDATES]
        shared = np.full((count, 2), (OTHER, MASS)) % rows.shape[2]
        columns = np.concatenate([ranked, ranked + routes, shared], axis=1)[:, None]
        terms = np.arange(count * rows.shape[1]).reshape(count, -1)
        rows, sides = _cells(rows, terms, columns), _cells(lexicon.rows, edges, columns)
        candidates = ranked.tolist()
    else:
        sides, candidates = lexicon.rows.take(edges, axis=0), [list(range(routes))] * count
    whole = add_up(rows)
    running = np.add.accumulate(rows[:, : length - 1] + rows[:, length:-2], axis=1)
    sides[:, : length - 1] += running
    sides[:, length - 1 :] += whole[:, None] - running - rows[:, length + 1 : -1]
    return sides, whole.tolist(), candidates


@cache
def _tie_breaks(routes: int) -> Floats:
    """With no ties, the quick sort gives the same order as the stable one."""
    return np.arange(routes) * 1e-13


def _cells(table: Floats, rows: Ints, columns: Ints) -> Floats:
    """Some columns of some rows. A flat `take` is several times as quick as indexing."""
    cells: Floats = table.take(rows[:, :, None] * table.shape[-1] + columns)
    return cells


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


def _are_plain(first: Side, second: Side) -> bool:
    """One side may be torn between two routes, because it may hold two requests itself."""
    over_default = min(first.own - max(first.default, 0), second.own - max(second.default, 0))
    over_runner_up = max(first.own - first.runner_up, second.own - second.runner_up)
    return min(first.lead, second.lead, over_default, over_runner_up) > _PLAIN_LEAD


def _is_baseless(side: Side) -> bool:
    return side.familiar < 0.02 and side.own < 1.5  # a misspelling scores more than that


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
