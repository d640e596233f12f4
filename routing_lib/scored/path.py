"""From a scorer's evidence to routes and a confidence: for one text, a batch and training alike.

Six small logistic models decide. calibration.py fits them on held-out rows.

    in_scope      Is the best route likelier to be right than the default route?
    several       Might the text need several routes? It spares most texts the search for them.
    two_requests  Do both sides of the best cut need their routes?
    label         In multi-label data: does a runner-up apply as well?
    request       In a long message: is a sentence's route asked for, or only background?
    mistaken      Is the text in scope, but not for exactly these routes?
"""

from dataclasses import dataclass
from itertools import compress
from math import log, prod
from typing import Any, Literal, NamedTuple

import numpy as np

from routing_lib.scored.cuts import Cut, best_cut, has_marks
from routing_lib.scored.features import Weights, chance, label_features, text_features, weigh
from routing_lib.scored.scorer import Evidence, Features, Scorer
from routing_lib.scored.sentences import Claim, has_paragraphs, route_features, sentences_of
from routing_lib.words import word_starts

SEARCH_AT = log(0.06)  # the log-odds of several routes at which a text is searched for them
# Below a half, because an uncut text with signs of two requests is often wrong as well.
CUT_AT, LABEL_AT = 0.35, 0.45
_STRONG_RUNNER_UP = 0.75  # a score that is worth a search at any odds
_CUT_AGAIN_AT = 0.7  # unless marked: the words that join two requests can pass for a third
_LEADER_AT = 0.25  # a long message's surest route competes only with the default route
_CLEAR_CUT = 1.5  # in log-odds: short, plain pairs are commoner in traffic than among trials
_CERTAIN = 30.0  # in log-odds

Answer = tuple[tuple[int, ...], float, dict[int, str] | None]
"""The routes, best first and none if out of scope; the confidence; and each route's part of
the text, if it was divided."""


class Search(NamedTuple):
    """What a search for further routes found."""

    cut: Cut | None = None
    two_requests: float = 0.0
    labels: tuple[int, ...] = ()
    label_doubt: float = 0.0


NOTHING = Search()


@dataclass
class DecisionPath:
    scorer: Scorer
    models: dict[str, Weights]
    several_by: Literal["cuts", "labels"] | None
    """How further routes are found: as separate requests, as labels of one request, or never."""
    longest: int | None
    """Past this many characters, or one paragraph, a message is read sentence by sentence. With
    `None`, as for a router trained on whole tickets, it never is."""

    def is_long(self, text: str) -> bool:
        if self.longest is None:
            return False
        return len(text) > self.longest or ("\n" in text and has_paragraphs(text))

    def read(self, text: str, evidence: Evidence) -> Answer:
        if self.is_long(text):
            return self._read_long(text, evidence)
        return self._read_short(text, evidence)

    def read_batch(self, texts: list[str], evidence: Evidence) -> list[Answer]:
        """`read` for each text. Those with one route or none are judged together."""
        best, features = text_features(evidence)
        scope, confidence = self.judge(features)
        choices = [*zip(range(evidence.scores.shape[1])), ()]  # shared, to spare the collector
        pairs = zip(np.where(scope >= 0, best, -1).tolist(), confidence.tolist(), strict=True)
        answers: list[Answer] = [(choices[route], sure, None) for route, sure in pairs]
        needs_more = np.fromiter(map(self.is_long, texts), bool, len(texts))
        if self.several_by:
            # Looking for marks is slow, so it is done only where they would tip the balance.
            either = [self.worth_a_search(features | {"marked": mark}) for mark in (False, True)]
            marked = features["marked"] = either[0] != either[1]
            marked[marked] = [has_marks(texts[row]) for row in np.flatnonzero(marked).tolist()]
            needs_more |= self.worth_a_search(features)
        for row in np.flatnonzero(needs_more).tolist():
            answers[row] = self.read(texts[row], evidence.row(row))
        return answers

    def worth_a_search(self, features: Features) -> Any:
        likely = weigh(features, self.models["several"]) >= SEARCH_AT
        return likely | (features["second"] > _STRONG_RUNNER_UP)

    def search(self, text: str, evidence: Evidence) -> Search:
        if self.several_by == "labels":
            others, features = label_features(evidence)
            chances = chance(weigh(features, self.models["label"])).tolist()
            labels = compress(others, (each > LABEL_AT for each in chances))
            return Search(None, 0.0, tuple(labels), sum(min(each, 1 - each) for each in chances))
        return self.weigh_cut(best_cut(self.scorer, text, evidence))

    def weigh_cut(self, cut: Cut | None) -> Search:
        if cut is None:
            return NOTHING
        log_odds = weigh(cut.features, self.models["two_requests"])
        return Search(cut, chance(log_odds + _CLEAR_CUT * cut.features["clear"]))

    def judge(self, features: Features, search: Search = NOTHING) -> tuple[Any, Any]:
        """For an uncut text: the log-odds that it is in scope, and the answer's confidence.

        The doubts that lower the confidence are added to `features`.
        """
        scope = weigh(features, self.models["in_scope"]) - _CERTAIN * features["gibberish"]
        features["scope_doubt"] = chance(-scope)
        features["cut_doubt"] = search.two_requests**0.5
        features["label_doubt"] = search.label_doubt**0.5
        sound = chance(-weigh(features, self.models["mistaken"]))
        return scope, sound * chance(abs(scope))

    def claims(self, text: str, evidence: Evidence) -> tuple[list[Claim], dict[int, Features]]:
        """For a long message: what its sentences ask for, and each such route's features."""
        sentences, claims = list(dict.fromkeys(sentences_of(text, self.longest or len(text)))), []
        for sentence in sentences:
            routes, sure, parts = self._read_short(sentence, self.scorer.evidence_for(sentence))
            claims += [Claim(route, sure, parts[route] if parts else sentence) for route in routes]
        best, features = text_features(evidence)
        scope, sure = self.judge(features)
        if scope >= 0:  # the evidence may be spread over several sentences
            claims.append(Claim(best, sure, ""))
        return claims, route_features(claims, len(sentences), evidence)

    def _read_short(self, text: str, evidence: Evidence, unmarked_cut_at: float = CUT_AT) -> Answer:
        best, features = text_features(evidence)
        search, features["marked"] = NOTHING, has_marks(text)
        if self.several_by and self.worth_a_search(features):
            search = self.search(text, evidence)
        if search.cut and not features["gibberish"]:
            cut_at = CUT_AT if search.cut.features["marked"] else unmarked_cut_at
            if search.two_requests >= cut_at:
                return self._read_sides(text, best, search.cut, search.two_requests)
        scope, confidence = self.judge(features, search)
        return (best, *search.labels) if scope >= 0 else (), confidence, None

    def _read_sides(self, text: str, best: int, cut: Cut, confidence: float) -> Answer:
        """Read each side of a cut as a text of its own, which may hold two requests again."""
        pieces: dict[int, list[str]] = {best: []}
        at = word_starts(text)[cut.place]
        for route, side in (cut.left, text[:at]), (cut.right, text[at:]):
            _, sure, parts = self._read_short(side, self.scorer.evidence_for(side), _CUT_AGAIN_AT)
            confidence *= sure if parts else 1
            for each, part in (parts or {route: side}).items():
                pieces.setdefault(each, []).append(part.strip())
        parts = {route: " ".join(texts) for route, texts in pieces.items() if texts}
        return tuple(parts), confidence, parts

    def _read_long(self, text: str, evidence: Evidence) -> Answer:
        claims, features = self.claims(text, evidence)
        chances = {route: chance(weigh(f, self.models["request"])) for route, f in features.items()}
        ranked = sorted(chances, key=lambda route: -chances[route])
        routes = [r for r in ranked if chances[r] > (_LEADER_AT if r == ranked[0] else 0.5)]
        routes = routes if self.several_by else routes[:1]
        confidence = prod(each if r in routes else 1 - each for r, each in chances.items())
        parts = {
            r: " ".join(c.part for c in claims if c.route == r).strip() or text for r in routes
        }
        return tuple(routes), confidence if claims else 1 - _LEADER_AT, parts
