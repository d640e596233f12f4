"""Fitting: the lexicon from every row, and the judge from trials on held-out rows."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from routing_lib.errors import InputError
from routing_lib.routes import RouteTable
from routing_lib.tfidf.calibration import PRIOR, Kind, Trial, fit_judge, observe
from routing_lib.tfidf.model import Model
from routing_lib.tfidf.weights import Corpus
from routing_lib.tfidf.words import split_words

NAMES = 0
FOLDS = 5
ENOUGH_HELD_OUT = 6_000
_JOINS = (" ", " ", " and ", " and ", ". ", ". also ", ", ", ", and ")


class Row(NamedTuple):
    text: str
    routes: tuple[int, ...]
    """Empty for an out-of-scope row."""


def _gather(
    table: RouteTable, queries: list[str], labels: list[list[str]]
) -> tuple[list[Row], list[Row], int]:
    """The rows, the hints and the number of routes.

    Hints are the routes' names, descriptions and keywords. They teach the lexicon but are never
    held out, because they do not read like queries.
    """
    names = [route.name for route in table if route.name != table.default]
    number = {name: place for place, name in enumerate(names)}
    rows = {
        Row(query, tuple(sorted(number[name] for name in label)))
        for query, label in zip(queries, labels, strict=True)
    }
    hints = []
    for route in table:
        routes = (number[route.name],) if route.name in number else ()
        rows |= {Row(text, routes) for text in route.examples}
        hints += [Row(text, routes) for text in (route.description, *route.keywords) if text]
    if not any(row.routes for row in [*rows, *hints]):
        raise InputError(
            "TfidfRouter has nothing to learn from: call fit with rows for at least one route, "
            "or give the routes examples or descriptions."
        )
    if NAMES: hints += [Row(name, (place,)) for name, place in number.items()]
    # A fixed order gives the same model for the same rows, however they were listed.
    ordered = sorted(rows, key=lambda row: (crc32(row.text.encode(errors="replace")), row))
    return ordered, hints, len(names)


def train(table: RouteTable, queries: list[str], labels: list[list[str]], share: float) -> Model:
    rows, hints, route_count = _gather(table, queries, labels)
    everything = [*rows, *hints]
    words = [split_words(row.text) for row in everything]
    cells = [(i, r) for i, row in enumerate(everything) for r in row.routes or [route_count]]
    labels = sparse.csr_array(
        (np.ones(len(cells)), np.array(cells, np.int32).T), shape=(len(words), route_count + 1)
    )
    corpus = Corpus(words, labels)

    most_routes = max(len(row.routes) for row in everything)
    judge = replace(
        PRIOR,
        runners_up=min(route_count - 1, max(3, most_routes + 1)),
        usual_length=max(PRIOR.usual_length, int(1.5 * np.quantile([*map(len, words)], 0.95))),
    )
    generator = random.Random(0)
    observations = []
    for kept, held_out, hidden in _folds(everything, len(rows), route_count):
        model = Model(corpus.learn(np.array(kept)), judge)
        observations += observe(model, list(_trials(held_out, hidden, generator)))
    several = np.mean([len(row.routes) > 1 for row in everything[: len(rows) or None]])
    judge = fit_judge(observations, judge, share, float(several))
    return Model(corpus.learn(np.arange(len(everything))), judge)


def _folds(
    everything: Sequence[Row], row_count: int, route_count: int
) -> Iterator[tuple[list[int], list[Row], set[int]]]:
    """Hold out a fifth of each route's rows, and hide some routes whole.

    A hidden route's rows stand in for out-of-scope traffic that is near the topic.
    """
    seen: Counter[tuple[int, ...]] = Counter()
    fold_of: dict[str, int] = {}
    for row in everything[:row_count]:
        seen[row.routes] += 1
        fold_of.setdefault(row.text.lower(), (seen[row.routes] + sum(row.routes)) % FOLDS)
    for fold in range(min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // max(row_count, 1)))):
        hidden = set(range(fold, route_count, 10)) if route_count > 3 else set()
        kept, held_out = [], []
        for place, row in enumerate(everything):
            if place < row_count and fold_of[row.text.lower()] == fold:
                held_out.append(row)
            elif not row.routes or not hidden.issuperset(row.routes):
                kept.append(place)
        # A route's only example says nothing of how the finished router will do on it.
        taught = {route for place in kept for route in everything[place].routes}
        held_out = [
            row for row in held_out if taught.issuperset(row.routes) or hidden.issuperset(row.routes)
        ]
        if taught and held_out:
            yield kept, held_out[:ENOUGH_HELD_OUT], hidden - taught


def _trials(held_out: list[Row], hidden: set[int], generator: random.Random) -> Iterator[Trial]:
    """The held-out rows, and made-up ones of the kinds that training files lack."""
    singles = []
    for text, routes in held_out:
        if not routes:
            yield Trial(text, (), Kind.LABELLED_OUT)
        elif hidden.issuperset(routes):
            yield Trial(text, (), Kind.HIDDEN_ROUTE)
        else:
            yield Trial(text, routes, Kind.REAL)
            if len(routes) == 1:
                singles.append(Row(text, routes))
    for _ in range(min(2 * len(singles), 1_000) if len(singles) > 1 else 0):
        parts = generator.sample(singles, min(len(singles), generator.choice((2, 2, 2, 2, 3))))
        text = generator.choice(_JOINS).join(part.text for part in parts)
        yield Trial(text, tuple({part.routes[0] for part in parts}), Kind.JOINED)
    for text, _ in held_out[:100]:
        letters = list(text)
        generator.shuffle(letters)
        yield Trial("".join(letters), (), Kind.NOISE)
