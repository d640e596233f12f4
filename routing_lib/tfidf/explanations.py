"""The scores and the evidence that go with a decision."""

import numpy as np

from routing_lib.tfidf.lexicon import MASS, Floats, Lexicon
from routing_lib.tfidf.messages import Found
from routing_lib.tfidf.words import split_words, typed_words

_SHARPNESS = 5.0  # a softmax at this scale is close to calibrated on sets of 6 to 150 routes
_EVIDENCE_WORDS = 5
_LONGEST_PART = 2_000  # characters that are explained; routing itself reads them all


def explain(lexicon: Lexicon, query: str, found: Found) -> tuple[list[float], list[list[str]]]:
    """A score from 0 to 1 for every route, and for each chosen route the words that drove it."""
    scores, evidence = np.zeros(lexicon.route_count), []
    for part in dict.fromkeys(found.parts.values()) or [query]:
        words = split_words(part[:_LONGEST_PART])
        rows = lexicon.look_up(words)
        totals = np.add.reduce(rows, dtype=float)
        logits = totals[: len(scores)] * (_SHARPNESS / (totals.item(MASS) + 0.01) ** 0.5)
        odds = np.exp(logits - logits.max())
        scores = np.maximum(scores, odds / odds.sum())
        evidence += [
            (route, _evidence(part[:_LONGEST_PART], rows[:, route]))
            for route, text in found.parts.items()
            if text == part
        ]
    if not found.parts:
        scores *= 1 - found.confidence
    elif len(found.parts) > 1:
        _put_in_front(scores, list(found.parts), found.confidence)
    words_of = dict(evidence)
    return scores.tolist(), [words_of[route] for route in found.parts]


def _put_in_front(scores: Floats, chosen: list[int], confidence: float) -> None:
    """Each part was scored alone. Make the chosen routes rank first, strictly and in order."""
    least = max(np.delete(scores, chosen).max(initial=0), confidence)
    tie_breaks = 1e-9 * np.arange(len(chosen), 0, -1)
    scores[chosen] = np.sort(np.maximum(scores[chosen], least))[::-1] + tie_breaks
    scores /= max(scores.max(), 1)


def _evidence(text: str, column: Floats) -> list[str]:
    """The words that add most to one route's score, as typed. Each has half of its two pairs."""
    scores, weights = column.tolist(), dict[str, float]()
    pairs = scores[len(scores) // 2 :]
    for place, word in enumerate(typed_words(text)):
        weights[word] = weights.get(word, 0) + scores[place] + (pairs[place] + pairs[place + 1]) / 2
    ranked = sorted(weights, key=lambda word: -weights[word])[:_EVIDENCE_WORDS]
    return [word for word in ranked if weights[word] > max(0, weights[ranked[0]] / 5)]
