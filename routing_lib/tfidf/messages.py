"""Reading a whole message: a short one at once, and a long one sentence by sentence."""

from collections.abc import Iterator
from math import log
from typing import NamedTuple

import regex

from routing_lib.tfidf.model import Model, Reading, chance
from routing_lib.tfidf.words import split_words, word_spans

_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？।؟])|\n\s*\n|(?<=[,:])\r?\n")
_REQUESTS_IN_A_MESSAGE = 1.5
STRICT = 1.0

class Found(NamedTuple):
    parts: dict[int, str]
    """The routes, best first, each with the text meant for it. Empty when out of scope."""
    confidence: float
    scope: float
    """The log-odds of being in scope."""


def read_message(model: Model, text: str, words: list[str]) -> Found:
    if len(words) > model.judge.usual_length:
        return _read_by_sentence(model, text)
    reading = model.read(text, words)
    parts = _share_out(text, reading) if reading.scope >= 0 else {}
    return Found(parts, model.confidence(reading), reading.scope)


def _read_by_sentence(model: Model, text: str) -> Found:
    sentences = list(dict.fromkeys(_sentences(text, model.judge.usual_length)))
    readings = model.read_many(sentences, [split_words(sentence) for sentence in sentences])

    # Most of a long message is background, so each sentence needs more proof than a lone query.
    handicap = STRICT * log(max(len(sentences) / _REQUESTS_IN_A_MESSAGE, 1))
    claims = [model.confidence(r._replace(scope=r.scope - handicap)) if r.scope >= handicap else chance(r.scope - handicap) / 2 for r in readings]
    best = max(range(len(readings)), key=claims.__getitem__)
    scope = readings[best].scope - handicap / 2
    if scope < 0:
        return Found({}, chance(-scope), scope)

    strongest: dict[int, float] = {}
    texts: dict[int, list[str]] = {}
    for place, (sentence, reading, claim) in enumerate(zip(sentences, readings, claims, strict=True)):
        for route in reading.routes:
            strongest[route] = max(strongest.get(route, 0), claim)
        if claim > 0.5 or place == best:
            for route, part in _share_out(sentence, reading).items():
                texts.setdefault(route, []).append(part)
    confidence = 1.0
    for route, claim in strongest.items():
        confidence *= claim if route in texts else 1 - claim
    ranked = sorted(texts, key=lambda route: -strongest[route])
    return Found({route: " ".join(texts[route]) for route in ranked}, confidence, scope)


def _sentences(text: str, longest: int) -> Iterator[str]:
    """Split at full stops, and cut what is still too long into even pieces."""
    for sentence in _SENTENCE_END.split(text):
        length = len(split_words(sentence))
        if length > longest:
            size = -(-length // -(-2 * length // longest))
            cuts = [start for start, _ in word_spans(sentence)[::size]]
            yield from (sentence[a:b].strip() for a, b in zip(cuts, [*cuts[1:], None], strict=True))
        elif length:
            yield sentence.strip()


def _share_out(text: str, reading: Reading) -> dict[int, str]:
    """Give each later route its run of words, and the first route the rest."""
    first, *others = reading.routes
    if not others:
        return {first: text}
    cuts = [0, *(start for start, _ in word_spans(text)[1:]), len(text)]
    owners = [first] * (len(cuts) - 1)
    runs = sorted(zip(reading.runs, others, strict=True), key=lambda run: run[0][0] - run[0][1])
    for (start, end), route in runs:  # longest first, so that a run inside another keeps its words
        owners[start:end] = [route] * (end - start)
    parts = dict.fromkeys(reading.routes, "")
    for place, route in enumerate(owners):
        parts[route] += text[cuts[place] : cuts[place + 1]]
    return {route: part.strip() or text for route, part in parts.items()}
