"""What the decision path asks of a scorer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from routing_lib.words import split_words, word_starts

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

    def row(self, number: int) -> "Evidence":
        return Evidence(
            self.scores[number],
            self.familiarity[number],
            self.out_of_scope.item(number),
            self.mass.item(number),
            self.known.item(number),
            {name: column.item(number) for name, column in self.features.items()},
        )


class Sides(NamedTuple):
    """The ways to cut a text in two."""

    places: Sequence[int]
    """For each cut, the number of words on its left."""
    evidence: Evidence
    """A row for each left side, then one for each right side."""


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
        return self.evidence([text]).row(0)

    def sides(self, text: str, words: list[str], marked: list[int]) -> Sides | None:
        """Score the sides of the cuts at `marked`, where punctuation or a joining word stands."""
        if not marked:
            return None
        starts = word_starts(text)
        lefts, rights = [text[: starts[n]] for n in marked], [text[starts[n] :] for n in marked]
        return Sides(marked, self.evidence(lefts + rights))

    def explain(self, text: str, route: int) -> list[str]:
        """The words of `text` that speak most for a route."""
        return []
