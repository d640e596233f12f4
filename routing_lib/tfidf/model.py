"""From a query's words to its routes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from routing_lib.tfidf.cuts import Cut, best_cuts, clause_ends, has_joiner
from routing_lib.tfidf.judge import CUT_AT, FACET_AT, Judge, chance, weigh, with_doubts
from routing_lib.tfidf.lexicon import Floats, Lexicon
from routing_lib.tfidf.signals import (
    Glance,
    Signals,
    equal_lengths,
    glance,
    glance_at_many,
    has_strong_runner_up,
    runners_up,
    spare_evidence,
)

_CUT_AGAIN_AT = 0.6  # unless marked: the words that join two requests can pass for a third
_SMALLEST_GROUP = 6  # fewer queries of one length are quicker one by one


class Reading(NamedTuple):
    routes: dict[int, list[range]]
    """Best first, as if the query were in scope, each with the runs of words meant for it."""
    scope: float
    """The log-odds that these routes are right, against the default route."""
    sound: float
    """The chance that one of those two answers is right."""


@dataclass
class Model:
    lexicon: Lexicon
    judge: Judge
    usual_length: int
    """A message of more words than this is read sentence by sentence."""

    def read(self, text: str, words: list[str]) -> Reading:
        return self._read(words, clause_ends(text), glance(self.lexicon, words))

    def route(self, text: str, words: list[str]) -> list[int]:
        """The routes that `read` finds, or none if out of scope, without the cost of the rest."""
        _, best, signals = glanced = glance(self.lexicon, words)
        if weigh(signals, self.judge.worth_a_look) >= 0 or (
            has_strong_runner_up(signals) and _has_marks(words, clause_ends(text))
        ):
            return _routes_of(self._read(words, clause_ends(text), glanced))
        return [best] if self.judge.scope(signals) >= 0 else []

    def route_many(self, texts: Sequence[str], words: Sequence[list[str]]) -> list[list[int]]:
        """`route` for each query. One with no words gets no route."""
        routes: list[list[int]] = [[]] * len(texts)
        for places in equal_lengths(self.lexicon, words):
            group = [texts[place] for place in places], [words[place] for place in places]
            found = (
                self._route_group(*group)
                if len(places) >= _SMALLEST_GROUP
                else map(self.route, *group)
            )
            for place, each in zip(places, found, strict=True):
                routes[place] = each
        return routes

    def _route_group(self, texts: list[str], words: list[list[str]]) -> list[list[int]]:
        judge, (rows, best, signals) = self.judge, glance_at_many(self.lexicon, words)
        in_scope = np.minimum(signals @ judge.in_scope, spare_evidence(signals.T)) >= 0
        routes = [
            [route] if fits else []
            for route, fits in zip(best.tolist(), in_scope.tolist(), strict=True)
        ]
        worth_a_look = signals @ judge.worth_a_look >= 0
        for i in np.flatnonzero(has_strong_runner_up(signals.T) & ~worth_a_look).tolist():
            worth_a_look[i] = _has_marks(words[i], clause_ends(texts[i]))
        if looks := np.flatnonzero(worth_a_look).tolist():
            breaks = [clause_ends(texts[i]) for i in looks]
            cuts = self._cuts([words[i] for i in looks], breaks, rows[looks])
            for i, marks, cut in zip(looks, breaks, cuts, strict=True):
                if judge.facet or judge.chance_of_two(cut) >= CUT_AT:
                    glanced = rows[i], best.item(i), signals[i].tolist()
                    routes[i] = _routes_of(
                        self._read_closely(words[i], marks, glanced, cut, CUT_AT)
                    )
        return routes

    def _cuts(
        self, words: list[list[str]], breaks: list[list[int]], rows: Floats
    ) -> list[Cut | None]:
        if self.judge.facet:  # a second request is then found as any other label is
            return [None] * len(words)
        return best_cuts(self.lexicon, words, breaks, rows)

    def _read(
        self, words: list[str], breaks: list[int], glanced: Glance, cut_at: float = CUT_AT
    ) -> Reading:
        rows, best, signals = glanced
        hinted = has_strong_runner_up(signals) and _has_marks(words, breaks)
        if weigh(signals, self.judge.worth_a_look) < 0 and not hinted:
            return self._uncut([best], len(words), signals, 0, [])
        [cut] = self._cuts([words], [breaks], rows[None])
        return self._read_closely(words, breaks, glanced, cut, cut_at)

    def _read_closely(
        self, words: list[str], breaks: list[int], glanced: Glance, cut: Cut | None, cut_at: float
    ) -> Reading:
        rows, best, signals = glanced
        two = self.judge.chance_of_two(cut)
        if cut and two >= (CUT_AT if cut.marked else cut_at):
            return self._read_sides(words, breaks, cut, best, two)
        routes, facets = [best], []
        if self.judge.facet:
            others, facet_signals = runners_up(self.lexicon, rows)
            facets = [chance(odds) for odds in facet_signals.dot(self.judge.facet).tolist()]
            routes += [route for route, p in zip(others, facets, strict=True) if p > FACET_AT]
        return self._uncut(routes, len(words), signals, two, facets)

    def _uncut(
        self, routes: list[int], length: int, signals: Signals, two: float, facets: list[float]
    ) -> Reading:
        scope = self.judge.scope(signals)
        mistaken = weigh(with_doubts(signals, two, facets, scope), self.judge.mistaken)
        return Reading({route: [range(length)] for route in routes}, scope, chance(-mistaken))

    def _read_sides(
        self, words: list[str], breaks: list[int], cut: Cut, best: int, sound: float
    ) -> Reading:
        """Read each side of a cut as a query of its own, which may hold two requests again."""
        found: dict[int, list[range]] = {best: []}
        for route, start, end in (cut.left, 0, cut.place), (cut.right, cut.place, len(words)):
            side, side_breaks = words[start:end], [place - start for place in breaks]
            reading = self._read(side, side_breaks, glance(self.lexicon, side), _CUT_AGAIN_AT)
            parts = {route: [range(len(side))]}
            if len(reading.routes) > 1:
                parts, sound = reading.routes, sound * reading.sound
            for each, runs in parts.items():
                moved = [range(run.start + start, run.stop + start) for run in runs]
                found.setdefault(each, []).extend(moved)
        return Reading({route: runs for route, runs in found.items() if runs}, inf, sound)


def _has_marks(words: list[str], breaks: list[int]) -> bool:
    return has_joiner(words) or any(1 < place < len(words) - 1 for place in breaks)


def _routes_of(reading: Reading) -> list[int]:
    return list(reading.routes) if reading.scope >= 0 else []
