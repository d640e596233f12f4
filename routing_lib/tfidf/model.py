"""From a query's words to its routes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from math import inf
from typing import NamedTuple

import numpy as np

from routing_lib.tfidf.cuts import Cuts, best_cuts, clause_ends
from routing_lib.tfidf.judge import CUT_AT, FACET_AT, Judge, chance, weigh, with_doubts
from routing_lib.tfidf.lexicon import Floats, Ints, Lexicon
from routing_lib.tfidf.signals import (
    Signals,
    equal_lengths,
    glance,
    glance_at_many,
    runners_up,
    spare_evidence,
)

_CUT_AGAIN_AT = 0.6  # a side holds joining words too, which can pass for a third request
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
        return self._read(words, clause_ends(text), *glance(self.lexicon, words))

    def route(self, text: str, words: list[str]) -> list[int]:
        """The routes that `read` finds, or none if out of scope, without the cost of the rest."""
        rows, best, signals = glance(self.lexicon, words)
        if weigh(signals, self.judge.worth_a_look) >= 0:
            return self._route_closely(text, words, rows, best, signals)
        return [best] if self.judge.scope(signals) >= 0 else []

    def route_many(self, texts: Sequence[str], words: Sequence[list[str]]) -> list[list[int]]:
        """`route` for each query. One with no words gets no route."""
        routes: list[list[int]] = [[]] * len(texts)
        weights = np.array([self.judge.in_scope, self.judge.worth_a_look])
        for places in equal_lengths(self.lexicon, words):
            if len(places) < _SMALLEST_GROUP:
                for place in places:
                    routes[place] = self.route(texts[place], words[place])
                continue
            rows, best, signals = glance_at_many(self.lexicon, [words[p] for p in places])
            scope, look = weights @ signals.T
            in_scope = np.minimum(scope, spare_evidence(signals.T)) >= 0
            for place, route in zip(
                compress(places, in_scope), best[in_scope].tolist(), strict=True
            ):
                routes[place] = [route]
            for i in self._with_several(texts, words, places, rows, np.flatnonzero(look >= 0)):
                glanced = rows[i], best.item(i), signals[i].tolist()
                routes[places[i]] = self._route_closely(
                    texts[places[i]], words[places[i]], *glanced
                )
        return routes

    def _with_several(
        self,
        texts: Sequence[str],
        words: Sequence[list[str]],
        places: list[int],
        rows: Floats,
        looks: Ints,
    ) -> list[int]:
        """Of the `looks`, those that may have several routes. The rest would fail their cut."""
        if not self.judge.facet and len(looks):
            chosen = [places[i] for i in looks.tolist()]
            breaks = [clause_ends(texts[place]) for place in chosen]
            cuts = best_cuts(self.lexicon, [words[place] for place in chosen], breaks, rows[looks])
            looks = looks[self.judge.chances_of_two(cuts) >= CUT_AT] if cuts else looks[:0]
        return list(looks.tolist())

    def _route_closely(
        self, text: str, words: list[str], rows: Floats, best: int, signals: Signals
    ) -> list[int]:
        reading = self._read(words, clause_ends(text), rows, best, signals)
        return list(reading.routes) if reading.scope >= 0 else []

    def _read(
        self,
        words: list[str],
        breaks: list[int],
        rows: Floats,
        best: int,
        signals: Signals,
        cut_at: float = CUT_AT,
    ) -> Reading:
        judge, everything = self.judge, [range(len(words))]
        routes, scope = {best: everything}, judge.scope(signals)
        two, facets = 0.0, []
        if weigh(signals, judge.worth_a_look) >= 0:
            if judge.facet:  # a second request is then found as any other label is
                others, facet_signals = runners_up(self.lexicon, rows)
                facets = [chance(odds) for odds in (facet_signals @ judge.facet).tolist()]
                routes |= {
                    r: everything for r, p in zip(others, facets, strict=True) if p > FACET_AT
                }
            elif cuts := best_cuts(self.lexicon, [words], [breaks], rows[None]):
                two = judge.chances_of_two(cuts).item()
                if two >= cut_at:
                    return self._read_sides(words, breaks, cuts, best, two)
        mistaken = weigh(with_doubts(signals, two, facets, scope), judge.mistaken)
        return Reading(routes, scope, chance(-mistaken))

    def _read_sides(
        self, words: list[str], breaks: list[int], cuts: Cuts, best: int, sound: float
    ) -> Reading:
        """Read each side of a cut as a query of its own, which may hold two requests again."""
        found: dict[int, list[range]] = {best: []}
        middle, (left, right) = cuts.places.item(), cuts.routes[0].tolist()
        for route, start, end in (left, 0, middle), (right, middle, len(words)):
            side, side_breaks = words[start:end], [place - start for place in breaks]
            reading = self._read(side, side_breaks, *glance(self.lexicon, side), _CUT_AGAIN_AT)
            parts = {route: [range(len(side))]}
            if len(reading.routes) > 1:
                parts, sound = reading.routes, sound * reading.sound
            for each, runs in parts.items():
                moved = [range(run.start + start, run.stop + start) for run in runs]
                found.setdefault(each, []).extend(moved)
        return Reading({route: runs for route, runs in found.items() if runs}, inf, sound)
