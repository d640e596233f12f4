"""Labelled queries, and the hint that a costly stage gets from them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, islice, zip_longest
from math import log

import numpy as np
import regex
from numpy.typing import NDArray

from routing_lib.checks import Context
from routing_lib.decision import Decision
from routing_lib.hint import HINT, Hint
from routing_lib.text import fold

SHORTLIST = 3
EXAMPLES_A_HINT = 4
LONGEST_EXAMPLE = 120
MOST_EXAMPLES = 20_000

_WORD = regex.compile(r"\w+")
_LONGEST_COMPARED = 2_000

Row = tuple[str, list[str]]


class Examples:
    """Finds near queries by the cosine of their rarer words and four-letter pieces.

    Weights are whole numbers and ties go to the earlier row, so every platform finds the same.
    """

    def __init__(self, rows: Iterable[Row], default: str | None) -> None:
        self.default = default
        piles: dict[frozenset[str], dict[str, list[str]]] = defaultdict(dict)
        for query, routes in rows:
            piles[frozenset(routes)][" ".join(query.split())] = routes
        kept = [_short(pile) for pile in piles.values()]
        in_turn = filter(None, chain.from_iterable(zip_longest(*kept)))
        self.rows: list[Row] = list(islice(in_turn, MOST_EXAMPLES))

    def hinted(self, query: str, context: Context, answer: Decision) -> Context:
        """`context` with a hint: a shortlist, and its routes' nearest examples, nearest last."""
        shortlist = _shortlist(answer, self.default)
        allowed, wanted = set(shortlist), set(shortlist)
        examples: list[Row] = []
        for row in self._nearest(query):
            text, routes = self.rows[row]
            routes = routes or ([] if self.default is None else [self.default])
            if wanted.isdisjoint(routes) or not allowed.issuperset(routes):
                continue
            examples.append((text, routes))
            wanted.difference_update(routes)
            if not wanted or len(examples) == EXAMPLES_A_HINT:
                break
        return {**context, HINT: Hint(shortlist, examples[::-1])}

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


def _shortlist(answer: Decision, default: str | None) -> list[str]:
    """The answer's routes, its likeliest rivals and the default route."""
    ranked = sorted(answer.scores, key=lambda name: (-round(answer.scores[name], 6), name))
    names = [name for name in dict.fromkeys(answer.routes + ranked) if name != default]
    length = max(SHORTLIST, len(answer.routes) + 1)
    # Keywords score most routes 0, and so rule none out.
    if len(names) > length and answer.scores[names[length - 1]] > 0:
        names = names[:length]
    if default is not None:
        names.insert(len(names) if answer.routes else 0, default)
    return names


def _short(pile: dict[str, list[str]]) -> list[Row]:
    """Leave out long texts, since cutting one may lose its request, unless there is no other."""
    rows = [(text, routes) for text, routes in pile.items() if 0 < len(text) <= LONGEST_EXAMPLE]
    return rows or [(text[:LONGEST_EXAMPLE], routes) for text, routes in pile.items() if text]


def _features(text: str) -> set[str]:
    words = [f" {word} " for word in _WORD.findall(fold(text))]
    return {*words, *(word[at : at + 4] for word in words for at in range(len(word) - 3))}
