"""Many queries at once: the same sums as for one, with each step taken for all of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from routing_lib.tfidf.cuts import best_cuts, clause_ends, has_marks
from routing_lib.tfidf.judge import CUT_AT
from routing_lib.tfidf.lexicon import OTHER, UNSEEN_PAIR, UNSEEN_WORD, Floats, Ints, Lexicon
from routing_lib.tfidf.messages import read_message
from routing_lib.tfidf.model import Model
from routing_lib.tfidf.signals import has_strong_runner_up, signals_of, spare_evidence
from routing_lib.tfidf.words import EDGE, split_words, stem

# These bound the memory that a batch takes.
_CELLS_AT_ONCE = 1_000_000
_MOST_QUERIES = 10_000


class Batch:
    """Queries read as one text, with an edge after each. It is `signals.glance` for them all."""

    def __init__(self, lexicon: Lexicon, queries: Iterable[list[str]]) -> None:
        self.lexicon, self._words, ends = lexicon, list[str](), []
        for query in queries:
            self._words += query
            self._words.append(EDGE)
            ends.append(len(self._words))
        self._bounds = [0, *ends]
        self._look_up()
        self.totals = self._add_up()

        each, routes = np.arange(len(ends)), lexicon.route_count
        scores = self.totals[:, :routes].copy()
        self.best: Ints = scores.argmax(axis=1)
        top, scores[each, self.best] = scores[each, self.best], 0
        chosen = np.array([top, scores.max(axis=1), self.totals[each, routes + self.best]], float)
        shared = self.totals[:, OTHER:].T.astype(float)
        signals = signals_of(chosen[0], chosen[1], chosen[2], shared)
        self.signals: Floats = np.array(np.broadcast_arrays(*signals)).T

    def words(self, place: int) -> list[str]:
        return self._words[self._bounds[place] : self._bounds[place + 1] - 1]

    def equal_lengths(self, places: Iterable[int]) -> Iterator[tuple[list[int], Floats]]:
        """The places in groups of one length, each with the rows that `look_up` gives."""
        by_length = defaultdict(list)
        for place in places:
            by_length[self._bounds[place + 1] - self._bounds[place]].append(place)
        for length, alike in by_length.items():
            size = 1 + _CELLS_AT_ONCE // (2 * length * self.lexicon.rows.shape[1])
            for group in (alike[start : start + size] for start in range(0, len(alike), size)):
                at = np.add.outer([self._bounds[place] for place in group], np.arange(length))
                ids = np.hstack([self._word_ids[at[:, :-1]], self._pair_ids[at]])
                rows, spellings = self.lexicon.rows.take(ids, axis=0), self._spellings[at[:, :-1]]
                unseen = np.nonzero(spellings >= 0)
                rows[unseen] = self._spelt[spellings[unseen]]
                yield group, rows

    def _look_up(self) -> None:
        words, index = self._words, self.lexicon.pair_index
        self._word_ids = np.fromiter(map(self.lexicon.words.get, words, repeat(UNSEEN_WORD)), int)
        stems, is_unseen = index.stem_of_word[self._word_ids], self._word_ids == UNSEEN_WORD
        edges = np.array(self._bounds[1:]) - 1
        stems[edges], is_unseen[edges] = index.stems[EDGE], False

        places = np.flatnonzero(is_unseen)
        unseen = [words[place] for place in places.tolist()]
        stems[places] = [index.stems.get(stem(word), 0) for word in unseen]
        numbers = dict(zip(dict.fromkeys(unseen), count()))
        self._spellings = np.full(len(words), -1)
        self._spellings[places] = [numbers[word] for word in unseen]
        self._spelt = self.lexicon.spell(list(numbers), _add_many_runs)

        keys = index.key(np.roll(stems, 1), stems)
        found = index.keys.searchsorted(keys, "right") - 1
        self._pair_ids = np.where(index.keys[found] == keys, index.ids[found], UNSEEN_PAIR)

    def _add_up(self) -> Floats:
        def summed(table: Floats, ids: Ints, counted: np.ndarray) -> Floats:
            return _add_many_runs(table, ids[counted], np.append(0, counted.cumsum())[starts])

        starts = np.array(self._bounds[:-1])
        totals = summed(self.lexicon.rows, self._word_ids, self._word_ids != UNSEEN_WORD)
        totals += summed(self.lexicon.rows, self._pair_ids, self._pair_ids != UNSEEN_WORD)
        totals += summed(self._spelt, self._spellings, self._spellings >= 0)
        return totals


def _add_many_runs(table: Floats, ids: Any, starts: Any) -> Floats:
    """For many runs, a sparse product is several times as quick as NumPy, and needs no copy."""
    cells = (
        np.ones(len(ids), np.float32),
        np.asarray(ids, int),
        np.append(starts, len(ids)).astype(int),
    )
    total: Floats = csr_array(cells, shape=(len(starts), len(table))) @ table
    return total


def batch_size(lexicon: Lexicon) -> int:
    return min(_MOST_QUERIES, 1 + _CELLS_AT_ONCE // lexicon.rows.shape[1])


def route_batch(model: Model, texts: Sequence[str]) -> list[Sequence[int]]:
    """The routes that `read_message` finds in each text."""
    unusual: dict[int, list[int]] = {}

    def usual_words(place: int, text: str) -> list[str]:
        words = split_words(text)
        if 0 < len(words) <= model.usual_length:
            return words
        unusual[place] = list(read_message(model, text, words).parts)
        return []

    batch, judge = Batch(model.lexicon, map(usual_words, count(), texts)), model.judge
    signals = batch.signals
    in_scope = np.minimum(signals @ judge.in_scope, spare_evidence(signals.T)) >= 0
    answers = [*zip(range(model.lexicon.route_count)), ()]  # shared, to spare the collector
    routes: list[Sequence[int]] = [answers[i] for i in np.where(in_scope, batch.best, -1).tolist()]

    looks = signals @ judge.worth_a_look >= 0
    maybe = looks | has_strong_runner_up(signals.T)
    maybe[list(unusual)] = False  # already read, and too long to scan again
    breaks = {}
    for place in np.flatnonzero(maybe).tolist():
        marks = clause_ends(texts[place])
        if looks[place] or has_marks(batch.words(place), marks):
            breaks[place] = marks
    if judge.facet:
        places = [place for place in breaks if in_scope[place]]
        for place, (more, _) in zip(places, model.facets(batch.totals[places]), strict=True):
            routes[place] = [*routes[place], *more]
    else:
        for place, several in _cut_in_two(model, batch, breaks):
            routes[place] = several
    for place, found in unusual.items():
        routes[place] = found
    return routes


def _cut_in_two(
    model: Model, batch: Batch, breaks: dict[int, list[int]]
) -> Iterator[tuple[int, list[int]]]:
    for places, rows in batch.equal_lengths(breaks):
        queries = list(map(batch.words, places))
        cuts = best_cuts(model.lexicon, queries, [breaks[place] for place in places], rows)
        for place, words, cut in zip(places, queries, cuts, strict=True):
            if cut and (two := model.judge.chance_of_two(cut)) >= CUT_AT:
                reading = model.read_sides(words, breaks[place], cut, batch.best.item(place), two)
                yield place, list(reading.routes)
