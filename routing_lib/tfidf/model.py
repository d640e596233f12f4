"""From a query's words to its routes."""

from dataclasses import dataclass
from itertools import compress
from math import inf
from typing import NamedTuple

import numpy as np

from routing_lib.tfidf.cuts import Cut, best_cuts, clause_ends, has_marks
from routing_lib.tfidf.judge import CUT_AT, FACET_AT, Judge, chance, weigh, with_doubts
from routing_lib.tfidf.lexicon import Floats, Lexicon, add_up
from routing_lib.tfidf.signals import Glance, Signals, glance, has_strong_runner_up, runners_up

_CUT_AGAIN_AT = 0.6  # unless marked: the words that join two requests can pass for a third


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
        return self._read(words, clause_ends(text), glance(self.lexicon, words), CUT_AT)

    def route(self, text: str, words: list[str]) -> list[int]:
        """The routes that `read` finds, or none if out of scope, without the cost of the rest."""
        _, best, signals = glanced = glance(self.lexicon, words)
        if weigh(signals, self.judge.worth_a_look) >= 0 or (
            has_strong_runner_up(signals) and has_marks(words, clause_ends(text))
        ):
            reading = self._read(words, clause_ends(text), glanced, CUT_AT)
            return list(reading.routes) if reading.scope >= 0 else []
        return [best] if self.judge.scope(signals) >= 0 else []

    def facets(self, totals: Floats) -> list[tuple[list[int], list[float]]]:
        """For each query's sum: the runners-up that apply too, and the chance of every one."""
        others, signals = runners_up(totals, self.lexicon.route_count)
        chances = 0.5 + 0.5 * np.tanh(signals @ self.judge.facet / 2)
        rows = zip(others.tolist(), (chances > FACET_AT).tolist(), chances.tolist(), strict=True)
        return [(list(compress(routes, applies)), each) for routes, applies, each in rows]

    def read_sides(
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

    def _read(self, words: list[str], breaks: list[int], glanced: Glance, cut_at: float) -> Reading:
        rows, best, signals = glanced
        hinted = has_strong_runner_up(signals) and has_marks(words, breaks)
        if not hinted and weigh(signals, self.judge.worth_a_look) < 0:
            return self._uncut([best], len(words), signals, 0, [])
        if self.judge.facet:  # a second request is then found as any other label is
            [(more, chances)] = self.facets(add_up(rows)[None])
            return self._uncut([best, *more], len(words), signals, 0, chances)
        [cut] = best_cuts(self.lexicon, [words], [breaks], rows[None])
        two = self.judge.chance_of_two(cut)
        if cut and two >= (CUT_AT if cut.marked else cut_at):
            return self.read_sides(words, breaks, cut, best, two)
        return self._uncut([best], len(words), signals, two, [])

    def _uncut(
        self, routes: list[int], length: int, signals: Signals, two: float, facets: list[float]
    ) -> Reading:
        scope = self.judge.scope(signals)
        mistaken = weigh(with_doubts(signals, two, facets, scope), self.judge.mistaken)
        return Reading({route: [range(length)] for route in routes}, scope, chance(-mistaken))
