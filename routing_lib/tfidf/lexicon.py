"""The trained table: one row of numbers for each term, so that a query is a sum of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from routing_lib.tfidf.words import STEM, Pair, letter_grams, word_pairs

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
_CACHED_WORDS = 5_000
_ONES = np.ones(256, np.float32)


@dataclass
class Lexicon:
    words: dict[str, int]
    pairs: dict[Pair, int]
    rows: Floats
    grams: dict[str, int]
    gram_rows: Floats
    """Scores for each route and the default, then a mass. Row 0 is for an unseen n-gram."""
    _spelt: dict[str, Floats] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.route_count = (self.rows.shape[1] - SHARED_COLUMNS) // 2
        self._starts = {second: id_ for (first, second), id_ in self.pairs.items() if not first}
        self._ends = {first: id_ for (first, second), id_ in self.pairs.items() if not second}

    def look_up(self, queries: Sequence[list[str]]) -> Floats:
        """For queries of n words each: the rows of their n words, then of their n + 1 pairs."""
        word_id, pair_id = self.words.get, self.pairs.get
        ids: list[int] = []
        unseen = []
        for words in queries:
            found = [word_id(word, UNSEEN_WORD) for word in words]
            if UNSEEN_WORD in found:
                unseen += [(len(ids) + i, words[i]) for i, id_ in enumerate(found) if not id_]
            ids += found
            ids += [pair_id(pair, UNSEEN_PAIR) for pair in word_pairs(words)]
        rows: Floats = self.rows.take(ids, axis=0)
        for position, word in unseen:
            row = self._spelt.get(word)
            rows[position] = self._spell(word) if row is None else row
        return rows

    def edge_ids(self, queries: Sequence[list[str]]) -> Ints:
        """The pairs that each cut would make: the left side's end, then the right side's start."""
        ends, starts = self._ends.get, self._starts.get
        stems = [word[:STEM] for words in queries for word in words]
        ids = np.array([[*map(edge, stems, repeat(UNSEEN_PAIR))] for edge in (ends, starts)])
        ids = ids.reshape(2, len(queries), -1)
        return np.array([ids[0, :, :-1], ids[1, :, 1:]])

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

    def _spell(self, word: str) -> Floats:
        """A row for an unseen word, from the n-grams that it shares with known ones."""
        row: Floats = self.rows[UNSEEN_WORD].copy()
        if word.isdigit() or word == "?":
            row[:] = 0  # a new order number is no sign of a new topic
        else:
            gram_id = self.grams.get
            grams = self.gram_rows.take([gram_id(gram, 0) for gram in letter_grams(word)], axis=0)
            total = np.add.reduce(grams)
            scores = rounded(total * (float(row[MASS]) / float(total[-1])) ** 0.5)
            row[: self.route_count], row[OTHER] = scores[:-2], scores[-2]
        if len(self._spelt) >= _CACHED_WORDS:
            self._spelt.clear()
        self._spelt[word] = row
        return row


def add_up(rows: Floats) -> Floats:
    """Sum over terms. A product with ones is NumPy's quickest way."""
    terms = rows.shape[-2]
    return (_ONES[:terms] if terms <= len(_ONES) else np.ones(terms, np.float32)) @ rows


def rounded(values: Floats) -> Floats:
    steps: Floats = np.rint(values / STEP)
    return steps * STEP
