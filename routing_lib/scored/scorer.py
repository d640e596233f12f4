"""What the decision path asks of a scorer."""

from abc import ABC, abstractmethod
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routing_lib.words import split_at, split_words

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Labels = NDArray[np.bool_]
"""A row for each text: a column for each route, and a last one for out of scope."""

Features = dict[str, Any]
"""Named numbers for one text, or named arrays for many."""


class Evidence(NamedTuple):
    """What a scorer found in one text. For many texts, each field has a row for each."""

    scores: Floats
    """For each route. Divided by the root of `mass`, no evidence is 0 and a clear case 2."""
    familiarity: Floats
    """For each route: how much of `mass` is like that route's training rows."""
    out_of_scope: Any
    """The score for the default route."""
    mass: Any
    """How much the text says, or 1 for a scorer that does not measure that."""
    known: Any
    """How much of `mass` is like any training row. Gibberish has next to none."""
    features: Features
    """The scorer's own, which the path weighs for scope and confidence."""

    def as_scores(self) -> Floats:
        """For many texts, in the form that `Scorer.score` gives."""
        norms: Floats = np.sqrt(self.mass + 0.01)
        return np.column_stack([self.scores, self.out_of_scope]) / norms[:, None]

    def take(self, rows: list[int]) -> "Evidence":
        """That of some of the texts. One text's is in Python's numbers, which are quicker."""
        if self.scores.ndim == 1:
            return self
        at: Any = rows[0] if len(rows) == 1 else np.array(rows, int)
        column: Any = np.ndarray.item if len(rows) == 1 else np.ndarray.take
        return Evidence(
            self.scores[at],
            self.familiarity[at],
            column(self.out_of_scope, at),
            column(self.mass, at),
            column(self.known, at),
            {name: column(values, at) for name, values in self.features.items()},
        )


Sides = tuple[list[int], list[Evidence]]
"""For each text, the number of words left of its best cut, or 0 for none. Then, for the texts
that have a cut, the evidence of their left sides and of their right sides."""


class Scorer(ABC):
    """Write `fit` and `score`. The other methods are for more accuracy or speed."""

    @abstractmethod
    def fit(self, texts: list[str], labels: Labels) -> object:
        """Learn afresh. A column of `labels` may have no row."""

    @abstractmethod
    def score(self, texts: list[str]) -> Floats:
        """Scores in the shape of the labels: about 0 for no evidence, and 2 for a clear case."""

    def evidence(self, texts: list[str]) -> Evidence:
        known = np.array([bool(split_words(text)) for text in texts], float)
        scores = np.asarray(self.score(texts), float) * known[:, None]
        routes, mass = scores[:, :-1], np.ones(len(texts))
        return Evidence(routes, np.zeros_like(routes), scores[:, -1], mass, known, {})

    def evidence_for(self, text: str) -> Evidence:
        return self.evidence([text]).take([0])

    def cut(self, texts: list[str], words: list[list[str]], marks: list[list[float]]) -> Sides:
        """Try the places with a mark above 0, where punctuation or a joining word stands."""
        marked = [[place for place, mark in enumerate(each) if mark > 0] for each in marks]
        cuts = [(text, place) for text, tried in zip(texts, marked, strict=True) for place in tried]
        if not cuts:
            return [0] * len(texts), []
        found = self.evidence([side for cut in cuts for side in split_at(*cut)])
        places, lefts, end = [], [], 0
        for tried, worths in zip(marked, marks, strict=True):
            start, end = end, end + 2 * len(tried)
            scores = found.scores[start:end]  # a left side, then its right side
            at = best_place(scores[::2], scores[1::2], [worths[place] for place in tried])
            places.append(0 if at is None else tried[at])
            if at is not None:
                lefts.append(start + 2 * at)
        return places, [found.take(lefts), found.take([row + 1 for row in lefts])]

    def explain(self, text: str, route: int) -> list[str]:
        """The words of `text` that speak most for a route."""
        return []


def best_place(lefts: Floats, rights: Floats, marks: list[float]) -> int | None:
    """Of the cuts whose sides have these scores, the one that best fits two different routes."""
    if not marks:
        return None
    worth = np.maximum.reduce(lefts, axis=1) + np.maximum.reduce(rights, axis=1) + marks
    worth[lefts.argmax(axis=1) == rights.argmax(axis=1)] = -inf
    best = int(worth.argmax())
    return best if worth.item(best) > -inf else None
