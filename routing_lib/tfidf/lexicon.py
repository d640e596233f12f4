"""The trained table: one row of numbers for each term, so that a query is a sum of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from routing_lib.tfidf.words import EDGE, Pair, letter_grams, stem, word_pairs

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]

# A row holds each route's score, then each route's familiarity with the term, then these.
OTHER = -8  # the score for the default route
MASS = -7  # the squared IDF
NEW_WORD = -6  # the mass of a word that training never saw
NEW_PAIR = -5  # likewise for a pair
WORD_MASS = -4
OTHER_FAMILIAR = -3
OPENS = -2  # how typical the word is of a query's start
CLOSES = -1
SHARED_COLUMNS = 8

UNSEEN_WORD, UNSEEN_PAIR = 0, 1  # the first two rows

# Rows are whole multiples of this, so their sums are exact in any order and on any platform.
STEP = 1 / 256
_ONES = np.ones(256, np.float32)

AddRuns = Callable[[Floats, Any, Any], Floats]
"""Given a table, the ids of some rows and where each run of ids starts, the sum of each run."""


def _add_runs(table: Floats, ids: list[int], starts: list[int]) -> Floats:
    return np.add.reduceat(table.take(ids, axis=0), starts)


@dataclass
class Lexicon:
    words: dict[str, int]
    pairs: dict[Pair, int]
    rows: Floats
    grams: dict[str, int]
    gram_rows: Floats
    """Scores for each route and the default, then a mass. Row 0 is for an unseen n-gram."""

    def __post_init__(self) -> None:
        self.route_count = (self.rows.shape[1] - SHARED_COLUMNS) // 2

    def look_up(self, words: list[str]) -> Floats:
        """The rows of a query's n words, then those of its n + 1 pairs."""
        word_ids = list(map(self.words.get, words, repeat(UNSEEN_WORD)))
        pair_ids = list(map(self.pairs.get, word_pairs(words), repeat(UNSEEN_PAIR)))
        rows: Floats = self.rows.take(word_ids + pair_ids, axis=0)
        if UNSEEN_WORD in word_ids:
            unseen = [place for place, id_ in enumerate(word_ids) if id_ == UNSEEN_WORD]
            rows[unseen] = self.spell([words[place] for place in unseen])
        return rows

    def edge_ids(self, words: list[str]) -> list[int]:
        """The pairs that the cuts would make: the left sides' ends, then the right's starts."""
        stems, unseen = list(map(stem, words)), repeat(UNSEEN_PAIR)
        ends, starts = self._edges
        return [*map(ends.get, stems[:-1], unseen), *map(starts.get, stems[1:], unseen)]

    @cached_property
    def _edges(self) -> tuple[dict[str, int], dict[str, int]]:
        stems = set(map(stem, self.words))
        return (
            {last: self.pairs.get((last, EDGE), UNSEEN_PAIR) for last in stems},
            {first: self.pairs.get((EDGE, first), UNSEEN_PAIR) for first in stems},
        )

    def spell(self, words: list[str], add_runs: AddRuns = _add_runs) -> Floats:
        """Rows for unseen words, from the n-grams that they share with known ones."""
        ids: list[int] = []
        starts = []
        for word in words:
            starts.append(len(ids))
            ids += map(self.grams.get, letter_grams(word), repeat(0))
        totals = add_runs(self.gram_rows, ids, starts)
        mass = self.rows.item(UNSEEN_WORD, MASS)
        totals *= np.sqrt(np.float64(mass) / totals[:, -1:]).astype(np.float32)
        scores = rounded(totals)
        rows: Floats = self.rows[: UNSEEN_WORD + 1].repeat(len(words), axis=0)
        rows[:, : self.route_count], rows[:, OTHER] = scores[:, :-2], scores[:, -2]
        for place, word in enumerate(words):
            if word.isdigit():  # a new order number is no sign of a new topic
                rows[place] = 0
        return rows

    @cached_property
    def pair_index(self) -> "PairIndex":
        return PairIndex(self.words, self.pairs)

    def to_state(self) -> dict[str, Any]:
        return {
            "words": list(self.words),
            "pairs": [*zip(*self.pairs, strict=True)],
            "grams": list(self.grams),
            "rows": (self.rows / STEP).astype(np.int16),
            "gram_rows": (self.gram_rows / STEP).astype(np.int16),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], route_count: int) -> Self:
        words = dict(zip(state["words"], count(2)))
        pairs = dict(zip(zip(*state["pairs"], strict=True), count(2 + len(words))))
        grams = dict(zip(state["grams"], count(1)))
        shapes = [
            (2 + len(words) + len(pairs), 2 * route_count + SHARED_COLUMNS),
            (1 + len(grams), route_count + 2),
        ]
        if [state["rows"].shape, state["gram_rows"].shape] != shapes:
            raise ValueError("the weights do not fit the routes and terms")
        step = np.float32(STEP)
        return cls(words, pairs, state["rows"] * step, grams, state["gram_rows"] * step)


class PairIndex:
    """The pairs as sorted numbers, so that NumPy can find a whole batch of them."""

    def __init__(self, words: dict[str, int], pairs: dict[Pair, int]) -> None:
        named = list(chain.from_iterable(pairs))
        self.stems = dict(zip(dict.fromkeys([EDGE, *named]), count(1)))  # 0 is any other stem
        self.stem_of_word = np.array([0, 0, *map(self.stems.get, map(stem, words), repeat(0))])
        numbered = np.array([0, 0, *map(self.stems.get, named)])
        keys = self.key(numbered[::2], numbered[1::2])
        order = keys.argsort()
        self.keys, self.ids = keys[order], np.array([UNSEEN_PAIR, *pairs.values()])[order]

    def key(self, firsts: Ints, seconds: Ints) -> Ints:
        return firsts * (len(self.stems) + 1) + seconds


def add_up(rows: Floats) -> Floats:
    """Sum over terms. A product with ones is NumPy's quickest way."""
    terms = rows.shape[-2]
    ones = _ONES[:terms] if terms <= len(_ONES) else np.ones(terms, np.float32)
    total: Floats = ones.dot(rows) if rows.ndim == 2 else ones @ rows
    return total


def rounded(values: Floats) -> Floats:
    steps: Floats = np.rint(values / STEP)
    return steps * STEP
