"""Looking for a second request: the cut whose two sides best fit two different routes."""

import re
from itertools import accumulate, repeat
from math import inf
from typing import Any, NamedTuple

import numpy as np

from routing_lib.scored.features import best_two, pick, unlisted
from routing_lib.scored.scorer import Evidence, Features, Scorer
from routing_lib.words import split_words

# In choosing the place, what a break or a joining word is worth beside the two sides' scores.
_AT_BREAK, _AT_JOINER = 1.0, 0.9
_BREAK = re.compile(r"[,;:.!]+(?:\s|$)|[。，、；！।،\n—–]|\s[-/]+\s|(?<=[?？؟])")
_JOINERS = dict.fromkeys(split_words("and also plus but then y et und и और 和"), _AT_JOINER)
_INNER_MARK = re.compile(rf"[,;:.!?/。，、；！？।،؟\n—–和]| (?:{'|'.join(_JOINERS)}|-) ")
_CLEAR_LEAD = 0.9

# How much one side looks like a request of its own. Its rival is the other side's route. Only
# routers saved in format 1 weigh its familiarity, which counts against plain, common words.
_SIDE = "lead own runner_up out_of_scope familiar familiar_to_rival own_total brevity"
SIDE_FEATURES = [f"{side}_{name}" for side in ("weaker", "stronger") for name in _SIDE.split()]


class Cuts(NamedTuple):
    rows: list[int]
    """The texts that have a cut. The other fields have an entry for each of these."""
    routes: Any
    """The left side's and the right side's."""
    features: Features
    places: list[int]
    """The number of words on the left."""
    sides: list[Evidence]


def has_marks(text: str) -> bool:
    """A quick guess at whether a punctuation mark or a joining word could part two requests."""
    return _INNER_MARK.search(text, 4, len(text) - 4) is not None


def best_cuts(scorer: Scorer, texts: list[str], whole: Evidence, rows: list[int]) -> Cuts | None:
    """The best cut in each of these `rows` of the texts, where there is one."""
    words = {row: its_words for row in rows if len(its_words := split_words(texts[row])) > 3}
    texts = [texts[row] for row in words]
    marks = list(map(_marks, texts, words.values()))
    places, sides = scorer.cut(texts, [*words.values()], marks)
    found = [
        (row, place, len(words[row]), worths[place], words[row][place - 1] in _JOINERS)
        for row, place, worths in zip(words, places, marks, strict=True)
        if place
    ]
    if not found:
        return None
    rows, places, *others = map(list, zip(*found, strict=True))
    routes, features = _features(whole.take(rows), *sides, *map(unlisted, [places, *others]))
    return Cuts(rows, routes, features, places, sides)


def _marks(text: str, words: list[str]) -> list[float]:
    """For a cut before each word: what the punctuation or joining word there is worth."""
    marks = [*map(_JOINERS.get, words, repeat(0.0))]
    clauses = _BREAK.split(text)[:-1]
    for place in set(accumulate(len(split_words(each, bare_numbers=True)) for each in clauses)):
        if place < len(words):
            marks[place] += _AT_BREAK
    # A request takes three words, or two at a clear break: "cancel | and refund | it" is one.
    marks[0] = marks[1] = marks[-1] = -inf
    marks[2] = marks[2] or -inf
    marks[-2] = marks[-2] if marks[-2] >= _AT_BREAK else -inf
    return marks


def _features(
    whole: Evidence, left: Evidence, right: Evidence, *numbers: Any
) -> tuple[Any, Features]:
    """The two sides' routes, and what tells two requests from one."""
    place, length, mark, after_joiner = numbers
    marked = (mark > 0) | after_joiner
    first, second = best_two(left), best_two(right)
    a, b = _side(left, first, second[0], place), _side(right, second, first[0], length - place)
    swaps = [(a[0] > b[0]) * (y - x) for x, y in zip(a, b, strict=True)]
    weaker = [x + swap for x, swap in zip(a, swaps, strict=True)]
    stronger = [y - swap for y, swap in zip(b, swaps, strict=True)]
    top, norm = best_two(whole)[1], (whole.mass + 0.5) ** 0.5
    features = {
        "bias": 1.0,
        "mark": mark,
        "top": top / norm,
        "lesser": np.minimum(pick(whole.scores, first[0]), pick(whole.scores, second[0])) / norm,
        "gain": _root(first[1] + second[1] - top),
        "length": np.log(length),
        "marked": marked,
        # One side may be torn between routes, since it may hold two requests again.
        "clear": marked & _leads(a) & _leads(b) & (_is_plain(a) | _is_plain(b)),
    }
    features.update(zip(SIDE_FEATURES, weaker + stronger, strict=True))
    return (first[0], second[0]), features


def _side(side: Evidence, best: tuple[Any, ...], rival: Any, length: Any) -> list[Any]:
    """The features that `_SIDE` names."""
    (_, own, runner_up, familiar), mass = best, side.mass + 0.5
    norm = mass**0.5
    return [
        (own - pick(side.scores, rival)) / norm,
        own / norm,
        runner_up / norm,
        side.out_of_scope / norm,
        familiar / mass,
        pick(side.familiarity, rival) / mass,
        _root(own),
        1 / (1 + length),
    ]


def _leads(side: list[Any]) -> Any:
    lead, own, _, out_of_scope, *_ = side
    return (lead > _CLEAR_LEAD) & (own > _CLEAR_LEAD) & (own - out_of_scope > _CLEAR_LEAD)


def _is_plain(side: list[Any]) -> Any:
    _, own, runner_up, *_ = side
    return own - runner_up > _CLEAR_LEAD


def _root(value: Any) -> Any:
    return (value * (value > 0)) ** 0.5
