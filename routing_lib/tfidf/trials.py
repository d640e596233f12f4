"""Held-out rows, made to resemble live traffic more than the training file does."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from routing_lib.tfidf.words import split_words

_FOLDS = 5
_ENOUGH_HELD_OUT = 6_000
_JOINED_A_FOLD = 600
_JOINS = (
    " ",
    " ",
    " and ",
    " and ",
    ". ",
    ". also ",
    ", ",
    ", and ",
    " and i ",
    " so ",
    ", please ",
)
_JOINED_SHARE = 0.1
_PADDED_SHARE = 0.5
_NATURAL_NOVELTY = 0.05  # where people write, more rows than this have a word that no other has
_FEW_ROWS = 100


class Row(NamedTuple):
    text: str
    routes: tuple[int, ...]
    """Empty for an out-of-scope row."""


class Kind(Enum):
    REAL = auto()
    JOINED = auto()
    """Two or three rows in one message."""
    PADDED = auto()
    """A row with made-up words around it. It stands for a request in the customer's own words."""
    LABELLED_OUT = auto()
    HIDDEN_ROUTE = auto()
    """A row of a route kept from training. It stands for out-of-scope traffic near the topic."""
    NOISE = auto()


class Trial(NamedTuple):
    text: str
    words: list[str]
    routes: tuple[int, ...]
    kind: Kind


def sameness(queries: Sequence[list[str]]) -> float:
    """0 for rows that people wrote, and up to 1 for rows made from templates.

    Held out, those never show the judge a real request that has a new word in it.
    """
    counts = Counter(chain.from_iterable(map(set, queries)))
    rare = {word for word, count in counts.items() if count == 1 and not word.isdigit()}
    novel = sum(not rare.isdisjoint(words) for words in queries)
    return max(0.0, 1 - novel / (_NATURAL_NOVELTY * len(queries))) if queries else 0.0


def folds(
    rows: Sequence[Row], hints: Sequence[Row], route_count: int, pad: bool
) -> Iterator[tuple[list[int], list[Trial]]]:
    """For each fold: the places of the rows and hints to learn from, and the trials to face."""
    counts: Counter[tuple[int, ...]] = Counter()
    fold_of: dict[str, int] = {}
    for text, routes in rows:  # a fifth of each route, with copies of a text on one side
        counts[routes] += 1
        fold_of.setdefault(text.lower(), (counts[routes] + sum(routes)) % _FOLDS)
    everything, generator = [*rows, *hints], random.Random(0)
    row_folds = [fold_of[row.text.lower()] for row in rows] + [None] * len(hints)
    for fold in range(_FOLDS):
        if fold * len(rows) / _FOLDS >= _ENOUGH_HELD_OUT:
            break
        hidden = set(range(fold, route_count, 10)) if route_count > 3 else set()
        kept = [
            place
            for place, row in enumerate(everything)
            if row_folds[place] != fold and not (row.routes and hidden.issuperset(row.routes))
        ]
        taught = {route for place in kept for route in everything[place].routes}
        hidden -= taught
        # A route's only example says nothing of how the finished router will do on that route.
        held_out = [
            row
            for row, row_fold in zip(rows, row_folds, strict=False)
            if row_fold == fold and (taught.issuperset(row.routes) or hidden.issuperset(row.routes))
        ]
        if taught and held_out:
            made = _make_trials(held_out[:_ENOUGH_HELD_OUT], hidden, pad, generator)
            trials = [Trial(text, split_words(text), routes, kind) for text, routes, kind in made]
            yield kept, [trial for trial in trials if trial.words]


def _make_trials(
    held_out: list[Row], hidden: set[int], pad: bool, generator: random.Random
) -> Iterator[tuple[str, tuple[int, ...], Kind]]:
    singles = []
    for text, routes in held_out:
        if not routes:
            yield text, (), Kind.LABELLED_OUT
        elif hidden.issuperset(routes):
            yield text, (), Kind.HIDDEN_ROUTE
        else:
            yield text, routes, Kind.REAL
            if len(routes) == 1:
                singles.append(Row(text, routes))
    # People put each request more briefly when they make several.
    shortest = sorted(singles, key=lambda row: len(row.text))[: max(2, len(singles) // 5)]
    for _ in range(min(2 * len(singles), _JOINED_A_FOLD) if len(singles) > 1 else 0):
        pool = generator.choice((singles, singles, shortest))
        parts = generator.sample(pool, min(len(pool), generator.choice((2, 2, 2, 2, 3))))
        text = generator.choice(_JOINS).join(part.text for part in parts)
        yield text, tuple({part.routes[0] for part in parts}), Kind.JOINED

    def noise(text: str) -> str:
        return "".join(generator.sample(text, len(text)))

    for text, _ in held_out[:100]:
        yield noise(text), (), Kind.NOISE
    for text, routes in singles[:_JOINED_A_FOLD] if pad else []:
        pieces = generator.sample([text, noise(generator.choice(held_out).text)], 2)
        yield generator.choice(_JOINS).join(pieces), routes, Kind.PADDED


def traffic_weights(
    kinds: Sequence[Kind], out_of_scope: float, several: float, same: float
) -> list[float]:
    """Weigh trials so that each kind has its expected share, and all count as the real ones do.

    `several` is the share of training rows with several routes: the more, the less need to join.
    `same` is their `sameness`.
    """
    counts = Counter(kinds)
    joined = _JOINED_SHARE * (1 - several) ** 4
    trust = counts[Kind.LABELLED_OUT] / (counts[Kind.LABELLED_OUT] + 20)
    padded = _PADDED_SHARE * same
    inside = {Kind.REAL: 1 - joined - padded, Kind.JOINED: joined, Kind.PADDED: padded}
    # With few labelled strangers, expect over half to be near the topic: the costlier miss.
    nearer = min(0.16, max(0, 0.3 - 0.5 * trust))
    outside = {
        Kind.LABELLED_OUT: trust,
        Kind.HIDDEN_ROUTE: 0.3 - 0.2 * trust + nearer,
        Kind.NOISE: 0.55 - 0.5 * trust - nearer,
    }
    # A handful of rows held out of a handful says little about the router fitted on them all.
    worth = counts[Kind.REAL] ** 3 / (counts[Kind.REAL] ** 2 + _FEW_ROWS**2)
    weights = {}
    for shares, total in (inside, 1 - out_of_scope), (outside, out_of_scope):
        present = {kind: share for kind, share in shares.items() if counts[kind]}
        for kind, share in present.items():
            weights[kind] = total * share / sum(present.values()) * worth / counts[kind]
    return [weights[kind] for kind in kinds]
