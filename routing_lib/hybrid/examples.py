"""Labelled queries, and the hint that a costly stage gets from them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, islice, zip_longest
from math import log

import numpy as np
import regex
from numpy.typing import NDArray

from routing_lib.decision import Decision
from routing_lib.hint import Hint
from routing_lib.text import fold

SHORTLIST = 3
EXAMPLES_A_ROUTE = 2
EXAMPLES_A_HINT = 7
LONGEST_EXAMPLE = 200
MOST_EXAMPLES = 20_000

_WORD = regex.compile(r"\w+")
_LONGEST_COMPARED = 2_000

Row = tuple[str, list[str]]


class Examples:
    """Finds near queries by the cosine of their rarer words and four-letter pieces.

    Weights are whole numbers and ties go to the earlier row, so every platform finds the same.
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        piles: dict[frozenset[str], dict[str, list[str]]] = defaultdict(dict)
        for query, routes in rows:
            piles[frozenset(routes)][" ".join(query.split())] = routes
        kept = [_short(pile) for pile in piles.values()]
        in_turn = filter(None, chain.from_iterable(zip_longest(*kept)))
        self.rows: list[Row] = list(islice(in_turn, MOST_EXAMPLES))

    def hint(
        self, query: str, shortlist: list[str], default: str | None, *, unseen: bool = False
    ) -> Hint:
        """The shortlist with near examples of each route on it, the nearest last.

        `unseen` hides the query's own row, for when `fit` tests a stage on a training row.
        """
        own = _features(" ".join(query.split())[:LONGEST_EXAMPLE]) if unseen else None
        allowed, shown = set(shortlist), Counter[str | None]()
        examples: list[Row] = []
        for row in self._nearest(query):
            text, routes = self.rows[row]
            routes = routes or ([] if default is None else [default])
            # Examples with several routes share one allowance.
            pile = routes[0] if len(routes) == 1 else None
            if not routes or shown[pile] == EXAMPLES_A_ROUTE or not allowed.issuperset(routes):
                continue
            if _features(text) != own:
                shown[pile] += 1
                examples.append((text, routes))
            if len(examples) == EXAMPLES_A_HINT:
                break
        return Hint(shortlist, examples[::-1])

    def _nearest(self, query: str) -> list[int]:
        postings, lengths = self._index
        shared = np.zeros(len(self.rows), dtype=np.int64)
        for feature in _features(query[:_LONGEST_COMPARED]):
            if feature in postings:
                weight, rows = postings[feature]
                shared[rows] += weight
        order: list[int] = np.argsort(-shared / lengths, kind="stable").tolist()
        return order

    @cached_property
    def _index(self) -> tuple[dict[str, tuple[int, NDArray[np.intp]]], NDArray[np.float64]]:
        rows_with = defaultdict(list)
        for row, (text, _) in enumerate(self.rows):
            for feature in _features(text):
                rows_with[feature].append(row)
        postings, squares = {}, np.ones(len(self.rows), dtype=np.int64)
        for feature, rows in rows_with.items():
            weight = round(10 * log(1 + len(self.rows) / len(rows))) ** 2
            postings[feature] = weight, np.array(rows)
            squares[rows] += weight
        return postings, np.sqrt(squares)


def shortlist_of(answer: Decision, default: str | None) -> list[str]:
    """The answer's routes and its likeliest rivals."""
    chosen = answer.routes or ([] if default is None else [default])
    ranked = sorted(answer.scores, key=lambda name: (-round(answer.scores[name], 3), name))
    names = list(dict.fromkeys(chosen + ranked))
    length = max(SHORTLIST, len(chosen) + 1)
    # A keyword miss scores every route 0, and so ranks none.
    ranks = len(names) > length and answer.scores[names[length - 1]] > 0
    return names[:length] if ranks else names


def _short(pile: dict[str, list[str]]) -> list[Row]:
    """Leave out long texts, since cutting one may lose its request, unless there is no other."""
    rows = [(text, routes) for text, routes in pile.items() if 0 < len(text) <= LONGEST_EXAMPLE]
    return rows or [(text[:LONGEST_EXAMPLE], routes) for text, routes in pile.items() if text]


def _features(text: str) -> set[str]:
    words = [f" {word} " for word in _WORD.findall(fold(text))]
    return {*words, *(word[at : at + 4] for word in words for at in range(len(word) - 3))}
