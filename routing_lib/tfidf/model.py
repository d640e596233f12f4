"""From a query's rows to its routes, by three small logistic models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import tanh
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from routing_lib.tfidf.lexicon import (
    MASS,
    NEW_PAIR,
    NEW_WORD,
    OTHER,
    WORD_MASS,
    Floats,
    Ints,
    Lexicon,
)
from routing_lib.tfidf.spans import Spans, find_spans

SECOND = 2  # the runner-up's place among the signals
_SMALLEST_GROUP = 5  # fewer queries of one length are quicker one by one
_CELLS_AT_ONCE = 500_000
_ONES = np.ones(256, np.float32)


@dataclass
class Judge:
    """What was learnt from held-out rows. Each list holds a logistic model's weights."""

    in_scope: list[float]
    second_request: list[float]
    all_right: list[float]
    screen: float
    """A runner-up that scores less than this is not worth a search for a second request."""
    runners_up: int
    sharpness: float
    """Scales scores for a softmax."""
    usual_length: int
    """A message of more words than this is read sentence by sentence."""


class Reading(NamedTuple):
    routes: list[int]
    """Best first, as if the query were in scope."""
    scope: float
    """The log-odds that it is."""
    signals: Sequence[float]
    runs: Sequence[tuple[int, int]] = ()
    """For each route but the first: where its words start and end."""


class Survey(NamedTuple):
    """Queries of one length, and what their sums say."""

    places: list[int]
    rows: Floats
    best: Ints
    signals: Floats
    scores: Floats


@dataclass
class Model:
    lexicon: Lexicon
    judge: Judge

    def read(self, text: str, words: list[str]) -> Reading:
        rows, routes = self.lexicon.look_up((words,)), self.lexicon.route_count
        totals = (_ONES[: len(rows)] if len(rows) <= 256 else np.ones(len(rows))).dot(rows)
        scores = totals[:routes]
        best = int(scores.argmax())
        top, scores[best] = scores.item(best), 0
        second = scores.item(scores.argmax())
        signals = _signals(top, second, totals.item(routes + best), totals[OTHER:].tolist())
        if signals[SECOND] < self.judge.screen:
            return Reading([best], sum(map(mul, signals, self.judge.in_scope)), signals)
        scores[best] = top
        return self._read_closely([text], [words], rows[None], scores[None], np.array([signals]))[0]

    def read_many(self, texts: Sequence[str], words: Sequence[list[str]]) -> list[Reading]:
        """The same as `read` on each, with the arithmetic done on many queries at once."""
        readings: list[Any] = [None] * len(texts)
        for places in self.groups(words):
            if len(places) < _SMALLEST_GROUP:
                for place in places:
                    readings[place] = self.read(texts[place], words[place])
                continue
            _, rows, best, signals, scores = self.survey(places, words)
            scope = signals @ self.judge.in_scope[: signals.shape[1]]
            for place, route, odds, row in zip(
                places, best.tolist(), scope.tolist(), signals.tolist(), strict=True
            ):
                readings[place] = Reading([route], odds, row)
            close = np.flatnonzero(signals[:, SECOND] >= self.judge.screen)
            if chosen := [places[i] for i in close.tolist()]:
                inputs = [texts[i] for i in chosen], [words[i] for i in chosen]
                found = self._read_closely(*inputs, rows[close], scores[close], signals[close])
                for place, reading in zip(chosen, found, strict=True):
                    readings[place] = reading
        return readings

    def confidence(self, reading: Reading) -> float:
        """The chance that the whole answer is right, be it the routes or "out of scope"."""
        if reading.scope < 0:
            return chance(-reading.scope)
        return chance(reading.scope) * chance(sum(map(mul, reading.signals, self.judge.all_right)))

    def groups(self, words: Sequence[list[str]]) -> Iterator[list[int]]:
        """The places of queries of equal length, few enough at a time to stay in the cache."""
        by_length = defaultdict(list)
        for place, query in enumerate(words):
            by_length[len(query)].append(place)
        by_length.pop(0, None)
        for length, places in by_length.items():
            size = 1 + _CELLS_AT_ONCE // ((2 * length + 1) * self.lexicon.rows.shape[1])
            yield from (places[start : start + size] for start in range(0, len(places), size))

    def survey(self, places: list[int], words: Sequence[list[str]]) -> Survey:
        rows = self.lexicon.look_up([words[place] for place in places])
        rows = rows.reshape(len(places), -1, rows.shape[1])
        totals = (np.ones(rows.shape[1], np.float32) @ rows).astype(float)
        query, routes = np.arange(len(places)), self.lexicon.route_count
        scores = totals[:, :routes]
        best = scores.argmax(axis=1)
        top, scores[query, best] = scores[query, best], 0
        signals = _signals(top, scores.max(axis=1), totals[query, routes + best], totals.T)
        scores[query, best] = top
        return Survey(places, rows, best, np.array(np.broadcast_arrays(*signals)).T, scores)

    def spans(
        self, texts: Sequence[str], words: Sequence[list[str]], rows: Floats, scores: Floats
    ) -> Spans:
        ranked = np.argsort(-scores, axis=1, kind="stable")[:, : self.judge.runners_up + 1]
        return find_spans(texts, words, rows, ranked)

    def _read_closely(
        self,
        texts: Sequence[str],
        words: Sequence[list[str]],
        rows: Floats,
        scores: Floats,
        signals: Floats,
    ) -> list[Reading]:
        spans = self.spans(texts, words, rows, scores)
        chances = 0.5 + 0.5 * np.tanh(spans.signals @ self.judge.second_request / 2)
        signals = with_runners_up(signals, spans.signals, chances)
        scope = signals @ self.judge.in_scope
        readings = [
            Reading([best], odds, row, [])
            for best, odds, row in zip(
                scores.argmax(axis=1).tolist(), scope.tolist(), signals.tolist(), strict=True
            )
        ]
        for found in np.argwhere(chances > 0.5).tolist():
            at, reading = tuple(found), readings[found[0]]
            reading.routes.append(spans.routes.item(at))
            reading.runs.append((spans.starts.item(at), spans.ends.item(at)))
        return readings


def _signals(top: Any, second: Any, familiar: Any, totals: Any) -> tuple[Any, ...]:
    """What tells a query in scope from one outside. Takes numbers, or arrays of them."""
    mass, word_mass = totals[MASS] + 0.01, totals[WORD_MASS] + 0.005
    scale = mass**-0.5
    return (
        1.0,
        top * scale,
        second * scale,
        totals[OTHER] * scale,
        top / (abs(top) + 4),
        totals[NEW_WORD] / word_mass,
        totals[NEW_PAIR] / (mass - word_mass),
        familiar / mass,
        1 / (1 + mass**0.5),
    )


def with_runners_up(signals: Floats, span_signals: Floats, chances: Floats) -> Floats:
    """Add what the search for a second request found; an unsearched query has zeros here."""
    added = np.empty((len(signals), 4))
    added[:, 0] = 1
    added[:, 1] = chances.max(axis=1)
    added[:, 2] = (chances * span_signals[..., 11]).max(axis=1)
    added[:, 3] = np.minimum(chances, 1 - chances).sum(axis=1) ** 0.5
    return np.concatenate([signals, added], axis=1)


def chance(log_odds: float) -> float:
    return 0.5 + 0.5 * tanh(log_odds / 2)
