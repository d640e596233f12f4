"""Looking for a second request: the cut whose two sides best fit two different routes."""

import re
from itertools import accumulate
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from routing_lib.scored.scorer import Evidence, Features, Scorer
from routing_lib.words import split_words

_BREAK = re.compile(r"[,;:.!]+(?:\s|$)|[。，、；！।،\n—–]|\s[-/]+\s|(?<=[?？؟])")
_JOINERS = frozenset(["and", "also", "plus", "but", "then", "y", "et", "und", "и", "और", "和"])
_INNER_MARK = re.compile(rf"[,;:.!?/。，、；！？।،؟\n—–和]| (?:{'|'.join(sorted(_JOINERS))}|-) ")
# In choosing the place, what each of these is worth beside the two sides' scores.
_AT_BREAK, _AT_JOINER = 1.0, 0.9
_CLEAR_LEAD = 0.9

# How much one side looks like a request of its own. Its rival is the other side's route. Only
# routers saved in format 1 weigh its familiarity, which counts against plain, common words.
_SIDE = [
    "lead",
    "own",
    "runner_up",
    "out_of_scope",
    "familiar",
    "familiar_to_rival",
    "own_total",
    "brevity",
]
SIDE_FEATURES = [f"{side}_{name}" for side in ("weaker", "stronger") for name in _SIDE]


class Cut(NamedTuple):
    place: int
    """The number of words on the left."""
    left: int
    right: int
    features: Features


def has_marks(text: str) -> bool:
    """A quick guess at whether a punctuation mark or a joining word could part two requests."""
    return _INNER_MARK.search(text, 4, len(text) - 4) is not None


def best_cut(scorer: Scorer, text: str, whole: Evidence) -> Cut | None:
    words = split_words(text)
    if len(words) < 4 or len(whole.scores) < 2:
        return None
    marks = _marks(text, words)
    sides = scorer.sides(text, words, [place for place, mark in enumerate(marks) if mark > 0])
    if sides is None:
        return None
    count, evidence = len(sides.places), sides.evidence
    routes, fits = evidence.scores.argmax(axis=1), np.maximum.reduce(evidence.scores, axis=1)
    worth = fits[:count] + fits[count:] + [marks[place] for place in sides.places]
    worth[routes[:count] == routes[count:]] = -inf
    at = int(worth.argmax())
    if worth.item(at) == -inf:
        return None

    place, left, right = sides.places[at], routes.item(at), routes.item(count + at)
    weaker, stronger = sorted(
        [
            _side(evidence, at, left, right, place),
            _side(evidence, count + at, right, left, len(words) - place),
        ]
    )
    top, norm = whole.scores.item(whole.scores.argmax()), sqrt(whole.mass + 0.5)
    together = evidence.scores.item(at, left) + evidence.scores.item(count + at, right)
    marked = marks[place] > 0 or words[place - 1] in _JOINERS
    features = {
        "bias": 1.0,
        "mark": marks[place],
        "top": top / norm,
        "lesser": min(whole.scores.item(left), whole.scores.item(right)) / norm,
        "gain": sqrt(max(together - top, 0)),
        "length": log(len(words)),
        "marked": marked,
        "clear": marked and _are_clear(weaker, stronger),
    }
    features.update(zip(SIDE_FEATURES, weaker + stronger, strict=True))
    return Cut(place, left, right, features)


def _marks(text: str, words: list[str]) -> list[float]:
    """For a cut before each word: what the punctuation or joining word there is worth."""
    marks = [_AT_JOINER if word in _JOINERS else 0.0 for word in words]
    clauses = _BREAK.split(text)[:-1]
    for place in set(accumulate(len(split_words(each, bare_numbers=True)) for each in clauses)):
        if place < len(words):
            marks[place] += _AT_BREAK
    # A request takes three words, or two at a clear break: "cancel | and refund | it" is one.
    marks[0] = marks[1] = marks[-1] = -inf
    marks[2] = marks[2] or -inf
    marks[-2] = marks[-2] if marks[-2] >= _AT_BREAK else -inf
    return marks


def _side(sides: Evidence, row: int, route: int, rival: int, length: int) -> list[float]:
    """The features that `_SIDE` names."""
    scores, mass = sides.scores[row].copy(), sides.mass.item(row) + 0.5
    own, norm, scores[route] = scores.item(route), sqrt(mass), 0
    return [
        (own - scores.item(rival)) / norm,
        own / norm,
        scores.item(scores.argmax()) / norm,
        sides.out_of_scope.item(row) / norm,
        sides.familiarity.item(row, route) / mass,
        sides.familiarity.item(row, rival) / mass,
        sqrt(max(own, 0)),
        1 / (1 + length),
    ]


def _are_clear(*sides: list[float]) -> bool:
    """Whether each side is plainly for its route. One may be torn: it may hold two requests."""
    leads = [min(lead, own - max(outside, 0)) for lead, own, _, outside, *_ in sides]
    over_runner_up = max(own - runner_up for _, own, runner_up, *_ in sides)
    return min(*leads, over_runner_up) > _CLEAR_LEAD
