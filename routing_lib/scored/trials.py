"""Held-out rows, mixed with made-up ones to resemble live traffic."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from importlib.resources import files
from itertools import chain
from typing import NamedTuple

from routing_lib.words import split_words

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
_MOST_MADE_UP = 600  # of each kind, in one fold
_JOINED_SHARE, _LONG_SHARE = 0.11, 0.03
_NOVEL_SHARE = 0.5  # of traffic that has new words in it, if the rows are all from templates
_NATURAL_NOVELTY = 0.05  # where people write, more rows than this have a word that no other has
_FEW_ROWS = 100

BACKGROUND = files(__package__).joinpath("background.txt").read_text("utf-8").splitlines()
"""Model-written pleasantries and boilerplate: sentences that come with a request and are none."""


class Row(NamedTuple):
    text: str
    routes: tuple[int, ...]
    """Empty for an out-of-scope row."""


class Kind(Enum):
    REAL = auto()
    JOINED = auto()
    """Two or three rows in one message."""
    LONG = auto()
    """One or two rows among sentences that ask for nothing."""
    NOVEL = auto()
    """A row beside made-up words. It stands for a request in the customer's own words."""
    LABELLED_OUT = auto()
    HIDDEN_ROUTE = auto()
    """A row of a route kept from training. It stands for out-of-scope traffic near the topic."""
    GIBBERISH = auto()


class Trial(NamedTuple):
    text: str
    routes: tuple[int, ...]
    kind: Kind


class Traffic(NamedTuple):
    """What live traffic is expected to hold."""

    out_of_scope: float
    inside: dict[Kind, float]
    """The share of the rest that each made-up kind stands for."""


def expected_of_examples(rows: Sequence[Row], joined: bool) -> dict[Kind, float]:
    """What in-scope traffic holds that short, hand-written examples lack."""
    several = sum(len(row.routes) > 1 for row in rows) / max(len(rows), 1)
    return {
        Kind.JOINED: _JOINED_SHARE * (1 - several) ** 4 * joined,
        Kind.LONG: _LONG_SHARE,
        Kind.NOVEL: _NOVEL_SHARE * _sameness(rows),
    }


def make_trials(
    held_out: Sequence[Row], hidden: set[int], inside: dict[Kind, float], dice: random.Random
) -> Iterator[Trial]:
    singles = []
    for text, routes in held_out:
        if not routes:
            yield Trial(text, (), Kind.LABELLED_OUT)
        elif hidden.issuperset(routes):
            yield Trial(text, (), Kind.HIDDEN_ROUTE)
        else:
            yield Trial(text, routes, Kind.REAL)
            singles += [Row(text, routes)] * (len(routes) == 1)
    # People put each request more briefly when they make several.
    shortest = sorted(singles, key=lambda row: len(row.text))[: max(5, len(singles) // 5)]

    def gibberish(longest: int) -> Row:
        text = dice.choice(held_out).text[:longest]
        return Row("".join(dice.sample(text, len(text))), ())

    def some(rows: list[Row], *counts: int) -> list[Row]:
        return dice.sample(rows, min(len(rows), dice.choice(counts)))

    def background(*counts: int) -> list[Row]:
        return [Row(text, ()) for text in dice.sample(BACKGROUND, dice.choice(counts))]

    recipes: dict[Kind, Callable[[], list[Row]]] = {
        Kind.JOINED: lambda: some(dice.choice((singles, singles, shortest)), 2, 2, 2, 2, 3),
        Kind.LONG: lambda: some(singles, 1, 1, 1, 2) + background(0, 1, 1, 2, 4, 8),
        Kind.NOVEL: lambda: [*some(singles, 1), gibberish(100)],
    }
    for kind, share in inside.items():
        for _ in range(min(2 * len(singles), round(_MOST_MADE_UP * min(1, 10 * share)))):
            parts = recipes[kind]()
            dice.shuffle(parts)
            join = "\n\n" if kind is Kind.LONG else dice.choice(_JOINS)
            routes = tuple({route for part in parts for route in part.routes})
            yield Trial(join.join(part.text for part in parts), routes, kind)
    for _ in held_out[:100]:
        yield Trial(gibberish(dice.choice((10, 30, 100, 300))).text, (), Kind.GIBBERISH)


def traffic_weights(counts: Counter[Kind], traffic: Traffic) -> dict[Kind, float]:
    """Weigh trials so that each kind has its expected share, and all count as the real ones do."""
    inside = {Kind.REAL: 1 - sum(traffic.inside.values()), **traffic.inside}
    # The fewer out-of-scope rows there are, the more of that traffic is expected to be near the
    # topic, which is the costlier miss.
    trust = counts[Kind.LABELLED_OUT] / (counts[Kind.LABELLED_OUT] + 20)
    nearer = min(0.16, max(0, 0.3 - 0.5 * trust))
    outside = {
        Kind.LABELLED_OUT: trust,
        Kind.HIDDEN_ROUTE: 0.3 - 0.2 * trust + nearer,
        Kind.GIBBERISH: 0.55 - 0.5 * trust - nearer,
    }
    # A handful of rows held out of a handful says little about the router fitted on them all.
    worth = counts[Kind.REAL] ** 3 / (counts[Kind.REAL] ** 2 + _FEW_ROWS**2)
    weights = {}
    for shares, total in (inside, 1 - traffic.out_of_scope), (outside, traffic.out_of_scope):
        present = {kind: share for kind, share in shares.items() if counts[kind]}
        for kind, share in present.items():
            weights[kind] = total * share / sum(present.values()) * worth / counts[kind]
    return weights


def _sameness(rows: Sequence[Row]) -> float:
    """0 for rows that people wrote, and up to 1 for rows made from templates.

    Held out, those never show a real request that has a new word in it.
    """
    queries = [set(split_words(text)) for text in {row.text for row in rows}]
    counts = Counter(chain.from_iterable(queries))
    rare = {word for word, count in counts.items() if count == 1 and not word.isdigit()}
    novel = sum(not rare.isdisjoint(words) for words in queries)
    return max(0.0, 1 - novel / (_NATURAL_NOVELTY * len(queries))) if queries else 0.0
