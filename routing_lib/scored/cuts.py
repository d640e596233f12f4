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


class Side(NamedTuple):
    """How much one side looks like a request of its own. Its rival is the other side's route."""

    lead: Any
    own: Any
    runner_up: Any
    out_of_scope: Any
    familiar: Any  # only routers of format 1 weigh these two, which count against common words
    familiar_to_rival: Any
    own_total: Any
    brevity: Any


SIDE_FEATURES = [f"{side}_{name}" for side in ("weaker", "stronger") for name in Side._fields]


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
    place, length, mark, after_joiner = map(unlisted, [places, *others])
    whole, marked = whole.take(rows), (mark > 0) | after_joiner
    (left, *of_left), (right, *of_right) = map(best_two, sides)
    a, b = _side(sides[0], of_left, right, place), _side(sides[1], of_right, left, length - place)
    top, norm = best_two(whole)[1], (whole.mass + 0.5) ** 0.5
    features = {
        "bias": 1.0,
        "mark": mark,
        "top": top / norm,
        "lesser": np.minimum(pick(whole.scores, left), pick(whole.scores, right)) / norm,
        "gain": _root(of_left[0] + of_right[0] - top),
        "length": np.log(length),
        "marked": marked,
        "clear": marked & _are_clear(a, b),
    }
    orders, swap = (a + b, b + a), a.lead > b.lead
    weaker_first: Any = orders[swap] if len(rows) == 1 else np.where(~swap, *orders)
    features.update(zip(SIDE_FEATURES, weaker_first, strict=True))
    return Cuts(rows, (left, right), features, places, sides)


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


def _side(side: Evidence, best: list[Any], rival: Any, length: Any) -> Side:
    (own, runner_up, familiar), mass = best, side.mass + 0.5
    norm = mass**0.5
    return Side(
        (own - pick(side.scores, rival)) / norm,
        own / norm,
        runner_up / norm,
        side.out_of_scope / norm,
        familiar / mass,
        pick(side.familiarity, rival) / mass,
        _root(own),
        1 / (1 + length),
    )


def _are_clear(a: Side, b: Side) -> Any:
    """Whether each side is plainly for its route. One may be torn: it may hold two requests."""
    clear = (a.own - a.runner_up > _CLEAR_LEAD) | (b.own - b.runner_up > _CLEAR_LEAD)
    for lead in a.lead, a.own, a.own - a.out_of_scope, b.lead, b.own, b.own - b.out_of_scope:
        clear &= lead > _CLEAR_LEAD
    return clear


def _root(value: Any) -> Any:
    return (value * (value > 0)) ** 0.5
