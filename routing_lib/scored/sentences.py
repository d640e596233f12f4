"""A long message as sentences, and what they say of each route."""

from collections.abc import Iterator
from math import ceil, log
from typing import NamedTuple

import regex

from routing_lib.odds import log_odds
from routing_lib.scored.scorer import Evidence, Features
from routing_lib.words import word_starts

_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？।؟])|\n[ \t\r]*\n|(?<=[,:])\r?\n")
_PARAGRAPH_END = regex.compile(r"[.!?。！？।؟\n][ \t\r]{0,9}\n")


class Claim(NamedTuple):
    """One sentence's case for one route."""

    route: int
    chance: float
    part: str


def has_paragraphs(text: str) -> bool:
    return bool(_PARAGRAPH_END.search(text))


def sentences_of(text: str, longest: int) -> Iterator[str]:
    """Split at full stops, and cut what has more than `longest` characters into even pieces."""
    for sentence in _SENTENCE_END.split(text):
        if len(sentence) > longest and (starts := word_starts(sentence)):
            cuts = starts[:: ceil(len(starts) / ceil(2 * len(sentence) / longest))]
            yield from (sentence[a:b].strip() for a, b in zip(cuts, [*cuts[1:], None], strict=True))
        elif sentence.strip():
            yield sentence.strip()


def route_features(claims: list[Claim], sentences: int, whole: Evidence) -> dict[int, Features]:
    """For each route that a sentence claims, surest first: what tells a request from background.

    The more sentences there are, the likelier one is to look like a request by chance.
    """
    surest: dict[int, float] = {}
    for claim in sorted(claims, key=lambda claim: -claim.chance):
        surest.setdefault(claim.route, log_odds(claim.chance))
    scores = (whole.scores / (whole.mass + 0.01) ** 0.5).tolist()
    leader = max(surest.values(), default=0)
    return {
        route: {
            "bias": 1.0,
            "surest": odds,
            "leads": odds == leader,
            "behind": min(leader - odds, 4),
            "sentences": log(sentences),
            "whole": scores[route],
            "whole_behind": max(scores) - scores[route],
        }
        for route, odds in surest.items()
    }
