"""The trained table: one row of numbers for each term, so that a text is a sum of rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count, product, repeat
from typing import Any, Self

import numpy as np

from routing_lib.scored.scorer import Floats, Ints
from routing_lib.tfidf.terms import EDGE, Pair, damped, letter_grams, stem, word_pairs

# A row holds each route's score, then each route's familiarity with the term, then these.
OUT_OF_SCOPE = -6  # the score for the default route
MASS = -5  # the squared IDF
NEW_WORD = -4  # the mass of a word that training never saw
NEW_PAIR = -3  # likewise for a pair
WORD_MASS = -2
LIKE_OUT_OF_SCOPE = -1  # the default route's familiarity
SHARED_COLUMNS = 6

UNSEEN_WORD, UNSEEN_PAIR = 0, 1  # the first two rows

# Rows are whole multiples of this, so their sums are exact in any order and on any platform.
STEP = 1 / 256
_SMALLEST_BATCH = 400  # words; with fewer, the texts are quicker one by one
_ONES = np.ones(256, np.float32)


@dataclass
class Table:
    words: dict[str, int]
    pairs: dict[Pair, int]
    rows: Floats
    grams: dict[str, int]
    gram_rows: Floats
    """Scores for each route and the default, then a mass. Row 0 is for an unseen n-gram."""

    def __post_init__(self) -> None:
        self.route_count = (self.rows.shape[1] - SHARED_COLUMNS) // 2

    def total(self, words: list[str]) -> Floats:
        """The sum of a text's rows, in which a repeated term counts for 1 + log(count)."""
        ids = self._ids(words)
        rows = self._rows(ids, words)
        if len(ids) - ids.count(UNSEEN_PAIR) < len({*ids, UNSEEN_PAIR}) and len(ids) < len(_ONES):
            weights = _ONES[: len(ids)]  # nothing repeats
        else:
            counts: dict[object, int] = {}
            steps = []
            for term in chain(words, ids[len(words) :]):
                times = counts[term] = 1 if term == UNSEEN_PAIR else counts.get(term, 0) + 1
                steps.append(_worth_of_repeat(times))
            weights = np.array(steps, np.float32)
        total: Floats = weights.dot(rows)  # NumPy's quickest way to a sum
        return total

    def totals(self, texts: list[list[str]]) -> Floats:
        """`total` for each text."""
        if sum(map(len, texts)) < _SMALLEST_BATCH:
            return np.array([*map(self.total, texts)]).reshape(-1, self.rows.shape[1])
        words, ends = list[str](), []
        for text in texts:  # they are read as one, with an edge after each
            words += text
            ends.append(len(words))
            words.append(EDGE)
        size, is_word = len(ends), np.ones(len(words), bool)
        text_of, is_word[ends] = np.arange(size).repeat(np.diff([-1, *ends])), False
        ids = np.fromiter(map(self.words.get, words, repeat(UNSEEN_WORD)), int, len(words))
        is_unseen = is_word & (ids == UNSEEN_WORD)
        unseen = [words[place] for place in np.flatnonzero(is_unseen).tolist()]
        spelt = dict(zip(dict.fromkeys(unseen), count()))

        index = self._pair_index
        stems = np.where(is_word, index.stem_of_word[ids], index.stems[EDGE])
        stems[is_unseen] = [index.stems.get(stem(word), 0) for word in unseen]
        pairs = index.find(np.roll(stems, 1), stems)
        is_known, is_new = ids != UNSEEN_WORD, pairs == UNSEEN_PAIR
        owners = np.concatenate([text_of[is_known], text_of[~is_new]])
        totals = _add_up(self.rows, np.append(ids[is_known], pairs[~is_new]), owners, size)
        new_pairs = np.bincount(text_of[is_new], minlength=size).astype(np.float32)
        totals += np.outer(new_pairs, self.rows[UNSEEN_PAIR])
        if unseen:
            numbers = np.array([spelt[word] for word in unseen])
            totals += _add_up(self._spell(list(spelt)), numbers, text_of[is_unseen], size)
        return totals

    def look_up(self, texts: list[list[str]]) -> Iterator[tuple[Floats, Floats]]:
        """For each text, the rows of its n words and those of its n + 1 pairs."""
        words, start = list(chain.from_iterable(texts)), 0
        rows = self._rows([*map(self.words.get, words, repeat(UNSEEN_WORD))], words)
        for text in texts:
            yield rows[start : start + len(text)], self._pair_rows(word_pairs(text))
            start += len(text)

    def edge_rows(self, words: list[str]) -> tuple[Floats, Floats]:
        """The pairs that each cut would make: the left sides' ends, and the right sides' starts."""
        stems = list(map(stem, words))
        rows = self._pair_rows(chain(product(stems[:-1], [EDGE]), product([EDGE], stems[1:])))
        return rows[: len(words) - 1], rows[len(words) - 1 :]

    def _pair_rows(self, pairs: Iterable[Pair]) -> Floats:
        return self.rows.take([*map(self.pairs.get, pairs, repeat(UNSEEN_PAIR))], axis=0)

    def _rows(self, ids: list[int], words: list[str]) -> Floats:
        rows: Floats = self.rows.take(ids, axis=0)
        if UNSEEN_WORD in ids:
            unseen = [place for place, id_ in enumerate(ids) if id_ == UNSEEN_WORD]
            rows[unseen] = self._spell([words[place] for place in unseen])
        return rows

    def _ids(self, words: list[str]) -> list[int]:
        return [
            *map(self.words.get, words, repeat(UNSEEN_WORD)),
            *map(self.pairs.get, word_pairs(words), repeat(UNSEEN_PAIR)),
        ]

    def _spell(self, words: list[str]) -> Floats:
        """Rows for unseen words, from the n-grams that they share with known ones."""
        ids: list[int] = []
        starts = []
        for word in words:
            starts.append(len(ids))
            ids += map(self.grams.get, letter_grams(word), repeat(0))
        totals = np.add.reduceat(self.gram_rows.take(ids, axis=0), starts)
        totals *= np.sqrt(self.rows.item(UNSEEN_WORD, MASS) / totals[:, -1:])
        scores = rounded(totals)
        rows: Floats = self.rows[: UNSEEN_WORD + 1].repeat(len(words), axis=0)
        rows[:, : self.route_count], rows[:, OUT_OF_SCOPE] = scores[:, :-2], scores[:, -2]
        for place, word in enumerate(words):
            if word.isdigit() or not word[0].isalnum():  # no sign of a new topic, nor is an emoji
                rows[place] = 0
        return rows

    @cached_property
    def _pair_index(self) -> "_PairIndex":
        return _PairIndex(self.words, self.pairs)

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


class _PairIndex:
    """The pairs as sorted numbers, so that NumPy can find a whole batch of them."""

    def __init__(self, words: dict[str, int], pairs: dict[Pair, int]) -> None:
        named = list(chain.from_iterable(pairs))
        self.stems = dict(zip(dict.fromkeys([EDGE, *named]), count(1)))  # 0 is any other stem
        self.stem_of_word = np.array([0, 0, *map(self.stems.get, map(stem, words), repeat(0))])
        numbered = np.array([0, 0, *map(self.stems.get, named)])
        keys = self._key(numbered[::2], numbered[1::2])
        order = keys.argsort()
        self._keys, self._ids = keys[order], np.array([UNSEEN_PAIR, *pairs.values()])[order]

    def find(self, firsts: Ints, seconds: Ints) -> Ints:
        keys = self._key(firsts, seconds)
        found, order = np.empty_like(keys), keys.argsort()  # sorted, they are found sooner
        found[order] = self._keys.searchsorted(keys[order], "right") - 1
        return np.where(self._keys[found] == keys, self._ids[found], UNSEEN_PAIR)

    def _key(self, firsts: Ints, seconds: Ints) -> Ints:
        return firsts * (len(self.stems) + 1) + seconds


def _add_up(rows: Floats, ids: Ints, owners: Ints, texts: int) -> Floats:
    """For each text, the damped sum of the rows that it owns."""
    from scipy.sparse import csr_array  # slow to import, and only batches need it

    cells, counts = np.unique(owners * len(rows) + ids, return_counts=True)
    starts = cells.searchsorted(np.arange(texts + 1) * len(rows))
    weights = damped(np.arange(1, counts.max(initial=0) + 1))[counts - 1]
    matrix = csr_array((weights, cells % len(rows), starts), shape=(texts, len(rows)))
    totals: Floats = matrix @ rows
    return totals


@cache
def _worth_of_repeat(times: int) -> float:
    return float(damped(times) - damped(times - 1)) if times > 1 else 1.0


def rounded(values: Floats) -> Floats:
    steps: Floats = np.rint(values / STEP)
    return steps * STEP
