"""From a scorer's evidence to routes and a confidence: for one text, a batch and training alike.

Six small logistic models decide. calibration.py fits them on held-out rows.

    in_scope      Is the best route likelier to be right than the default route?
    several       Might the text need several routes? It spares most texts the search for them.
    two_requests  Do both sides of the best cut need their routes?
    label         In multi-label data: does a runner-up apply as well?
    request       In a long message: is a sentence's route asked for, or only background?
    mistaken      Is the text in scope, but not for exactly these routes?

Start at `read`. Each step takes a list of texts, so that a batch needs few calls to the scorer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from math import log, prod
from typing import Any, Literal, NamedTuple

import numpy as np

from routing_lib.odds import chance
from routing_lib.scored.cuts import Cuts, best_cuts, has_marks
from routing_lib.scored.features import (
    Weights,
    label_features,
    listed,
    text_features,
    unlisted,
    weigh,
)
from routing_lib.scored.scorer import Evidence, Features, Floats, Ints, Scorer
from routing_lib.scored.sentences import Claim, has_paragraphs, route_features, sentences_of
from routing_lib.words import split_at

SEARCH_AT = log(0.06)  # the log-odds of several routes at which a text is searched for them
# Below a half, because an uncut text with signs of two requests is often wrong as well.
CUT_AT, LABEL_AT = 0.35, 0.45
_CUT_AGAIN_AT = 0.7  # unless marked: the words that join two requests can pass for a third
_LEADER_AT = 0.25  # a long message's surest route competes only with the default route
# Short, plain pairs of requests are commoner in traffic than among the held-out rows. So a strong
# runner-up is searched at any odds, and a clear cut gains some log-odds.
_STRONG_RUNNER_UP, _CLEAR_CUT = 0.75, 1.5
_CERTAIN = 30.0  # in log-odds
_CELLS_AT_ONCE = 4_000_000  # characters times routes: it bounds the memory of a block of texts
_SMALLEST_BATCH = 8  # fewer texts are quicker one by one

Answer = tuple[tuple[int, ...], float, dict[int, str] | None]
"""The routes, best first and none if out of scope; the confidence; and each route's part of
the text, if it was divided."""


class RunnersUp(NamedTuple):
    """What a search of these `rows` finds in multi-label data."""

    rows: list[int]
    routes: Ints
    features: Features

    def that_apply(self, chances: Floats) -> Iterator[tuple[int, list[int]]]:
        shape = len(self.routes), len(self.rows)
        routes, apply = (a.reshape(shape).T.tolist() for a in (self.routes, chances > LABEL_AT))
        return zip(self.rows, map(list, map(compress, routes, apply)), strict=True)


@dataclass
class DecisionPath:
    scorer: Scorer
    route_count: int
    models: dict[str, Weights]
    several_by: Literal["cuts", "labels"] | None
    """How further routes are found: as separate requests, as labels of one request, or never."""
    longest: int | None
    """Past this many characters, or one paragraph, a message is read sentence by sentence. With
    `None`, as for a router trained on whole tickets, it never is."""

    def scored(self, texts: list[str]) -> Iterator[tuple[list[str], Evidence]]:
        """The texts in blocks, each with its evidence."""
        scorer, start, size = self.scorer, 0, 0
        for end, text in enumerate(texts, 1):
            size += len(text) + 10
            if size * (self.route_count + 3) > _CELLS_AT_ONCE or end == len(texts):
                block, start, size = texts[start:end], end, 0
                yield block, scorer.evidence(block) if len(block) > 1 else scorer.evidence_for(text)

    def is_long(self, text: str) -> bool:
        if self.longest is None:
            return False
        return len(text) > self.longest or ("\n" in text and has_paragraphs(text))

    def read(self, texts: list[str], evidence: Evidence) -> list[Answer]:
        are_long = list(map(self.is_long, texts))
        if True not in are_long:
            return self._read_short(texts, evidence)
        answers = {}
        for kind in set(are_long):
            rows = [row for row, is_long in enumerate(are_long) if is_long == kind]
            some = [texts[row] for row in rows], evidence.take(rows)
            answers[kind] = self._read_long(*some) if kind else iter(self._read_short(*some))
        return [next(answers[kind]) for kind in are_long]

    def _read_short(
        self, texts: list[str], evidence: Evidence, unmarked_cut_at: float = CUT_AT
    ) -> list[Answer]:
        if 1 < len(texts) < _SMALLEST_BATCH:
            each = (([text], evidence.take([row])) for row, text in enumerate(texts))
            return [self._read_short(*one, unmarked_cut_at)[0] for one in each]
        best, features = self.describe(texts, evidence)
        found = self.search(texts, evidence, features)
        chances: Any = found and self.weigh_search(found, features)
        scope, confidence = self.judge(features)
        bests = listed(best)
        answers = list(map(_uncut, bests, listed(scope), listed(confidence)))
        if isinstance(found, RunnersUp):
            for row, labels in found.that_apply(chances):
                routes, sure, _ = answers[row]
                answers[row] = routes and (*routes, *labels), sure, None
        elif found:
            chances = listed(chances)
            made = _worth_making(found, chances, listed(features["gibberish"]), unmarked_cut_at)
            for cut, sides in self._read_sides(texts, found, made).items():
                row = found.rows[cut]
                answers[row] = _joined(bests[row], chances[cut], sides)
        return answers

    def describe(self, texts: list[str], evidence: Evidence) -> tuple[Any, Features]:
        """Each text's best route, and its features."""
        best, features = text_features(evidence)
        features["marked"] = unlisted(list(map(has_marks, texts))) if self.several_by else 0.0
        return best, features

    def search(
        self, texts: list[str], evidence: Evidence, features: Features
    ) -> Cuts | RunnersUp | None:
        """Look for further routes in the texts that may have some."""
        if self.several_by is None:
            return None
        likely = weigh(features, self.models["several"]) >= SEARCH_AT
        wanted = listed(likely | (features["second"] > _STRONG_RUNNER_UP))
        if True not in wanted:
            return None
        rows = list(compress(range(len(texts)), wanted))
        if self.several_by == "labels":
            return RunnersUp(rows, *label_features(evidence.take(rows)))
        return best_cuts(self.scorer, texts, evidence, rows)

    def weigh_search(self, found: Cuts | RunnersUp, features: Features) -> Any:
        """The chance of each cut or runner-up. The doubt that it raises goes into `features`."""
        if isinstance(found, Cuts):
            log_odds = weigh(found.features, self.models["two_requests"])
            chances = chance(log_odds + _CLEAR_CUT * found.features["clear"])
            name, doubt = "cut_doubt", chances
        else:
            chances = chance(weigh(found.features, self.models["label"]))
            name, doubt = "label_doubt", np.minimum(chances, 1 - chances).sum(axis=0)
        if isinstance(features["top"], np.ndarray):
            features[name] = np.zeros_like(features["top"])
            features[name][found.rows] = doubt**0.5
        else:
            features[name] = float(doubt) ** 0.5
        return chances

    def judge(self, features: Features) -> tuple[Any, Any]:
        """For uncut texts: the log-odds of being in scope, and the answer's confidence."""
        scope = weigh(features, self.models["in_scope"]) - _CERTAIN * features["gibberish"]
        features["scope_doubt"] = chance(-scope)
        sound = chance(-weigh(features, self.models["mistaken"]))
        return scope, sound * chance(abs(scope))

    def _read_sides(self, texts: list[str], cuts: Cuts, made: list[int]) -> dict[int, list[Answer]]:
        """Read each side of the cuts that are `made`. It may hold two requests again."""
        halves = [split_at(texts[cuts.rows[n]], cuts.places[n]) for n in made]
        sides: dict[int, list[Answer]] = {n: [] for n in made}
        for side, parts in enumerate(zip(*halves, strict=True)):
            routes = listed(cuts.routes[side])
            again = self._read_short([*parts], cuts.sides[side].take(made), _CUT_AGAIN_AT)
            for n, part, answer in zip(made, parts, again, strict=True):
                sides[n].append(answer if answer[2] else ((routes[n],), 1.0, {routes[n]: part}))
        return sides

    def _read_long(self, texts: list[str], evidence: Evidence) -> Iterator[Answer]:
        for text, (claims, features) in zip(texts, self.claims(texts, evidence), strict=True):
            chances = {r: chance(weigh(f, self.models["request"])) for r, f in features.items()}
            ranked = sorted(chances, key=lambda route: -chances[route])
            routes = [r for r in ranked if chances[r] > (_LEADER_AT if r == ranked[0] else 0.5)]
            routes = routes if self.several_by else routes[:1]
            confidence = prod(each if r in routes else 1 - each for r, each in chances.items())
            parts = {
                r: " ".join(c.part for c in claims if c.route == r).strip() or text for r in routes
            }
            yield tuple(routes), confidence if claims else 1 - _LEADER_AT, parts

    def claims(
        self, texts: list[str], evidence: Evidence
    ) -> Iterator[tuple[list[Claim], dict[int, Features]]]:
        """For each long message: what its sentences ask for, and each such route's features."""
        messages = [[*dict.fromkeys(sentences_of(t, self.longest or len(t)))] for t in texts]
        blocks = self.scored([sentence for sentences in messages for sentence in sentences])
        answers = (answer for block in blocks for answer in self._read_short(*block))
        bests, features = text_features(evidence)
        wholes = zip(messages, *map(listed, [bests, *self.judge(features)]), strict=True)
        for row, (sentences, best, scope, confidence) in enumerate(wholes):
            claims = [
                Claim(route, sure, parts[route] if parts else sentence)
                for sentence, (routes, sure, parts) in zip(sentences, answers, strict=False)
                for route in routes
            ]
            if scope >= 0:  # the evidence may be spread over several sentences
                claims.append(Claim(best, confidence, ""))
            yield claims, route_features(claims, len(sentences), evidence.take([row]))


def _uncut(best: int, scope: float, confidence: float) -> Answer:
    return (best,) if scope >= 0 else (), confidence, None


def _worth_making(
    cuts: Cuts, chances: list[float], gibberish: list[bool], unmarked_at: float
) -> list[int]:
    return [
        cut
        for cut, marked in enumerate(listed(cuts.features["marked"]))
        if chances[cut] >= (CUT_AT if marked else unmarked_at) and not gibberish[cuts.rows[cut]]
    ]


def _joined(best: int, confidence: float, sides: list[Answer]) -> Answer:
    """The answer for a text that was cut. The whole text's `best` route comes first."""
    pieces: dict[int, list[str]] = {best: []}
    for _, sure, parts in sides:
        confidence *= sure
        for route, part in (parts or {}).items():
            pieces.setdefault(route, []).append(part.strip())
    parts = {route: " ".join(texts) for route, texts in pieces.items() if texts}
    return tuple(parts), confidence, parts
