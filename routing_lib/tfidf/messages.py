"""Reading a whole message: a short one at once, and a long one sentence by sentence."""

from collections.abc import Iterator
from math import ceil, log, prod, sqrt
from typing import NamedTuple

import regex

from routing_lib.tfidf.judge import chance
from routing_lib.tfidf.model import Model, Reading
from routing_lib.tfidf.words import split_words, word_spans

_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+|(?<=[。！？।؟])|\n[ \t\r]*\n|(?<=[,:])\r?\n")
# Each is a short line that ends in a comma. A signature is up to four lines, none a sentence.
_GREETING = regex.compile(r"\A[^\n?!]{0,40}[,，]\s*\n")
_SIGN_OFF = regex.compile(r"\n[^\n?!]{0,25}[,，](?:\r?\n[^\n?!]{0,60}(?<![.。])){1,4}\Z")
_NEAR_THE_BEST = 2.0  # in log-odds: a sentence this close to the best one is a request too


class Found(NamedTuple):
    parts: dict[int, str]
    """The routes, best first, each with the text meant for it. Empty when out of scope."""
    confidence: float


def read_message(model: Model, text: str, words: list[str]) -> Found:
    if not words:
        return Found({}, 1.0)
    if len(words) > model.usual_length:
        return _read_by_sentence(model, text)
    reading = model.read(text, words)
    parts = _share_out(text, reading) if reading.scope >= 0 else {}
    return Found(parts, reading.sound * chance(abs(reading.scope)))


def _read_by_sentence(model: Model, text: str) -> Found:
    sentences = list(dict.fromkeys(_sentences(_body(text), model.usual_length)))
    readings = [model.read(sentence, split_words(sentence)) for sentence in sentences]
    odds = [_log_odds(reading.sound * chance(reading.scope)) for reading in readings]

    # Most of a long message is background, and the more sentences there are, the likelier
    # one is to look like a request by chance. The best of them faces a lower bar.
    best = max(range(len(odds)), key=odds.__getitem__)
    bar = 1.2 * log(len(sentences))
    scope = odds[best] - bar / 2 + 1
    if scope < 0:
        return Found({}, chance(-scope))
    bar = min(bar, max(odds[best] - _NEAR_THE_BEST, min(odds[best], 1.5)))
    odds = [value - bar for value in odds]

    strongest: dict[int, float] = {}
    parts: dict[int, list[str]] = {}
    for reading, value in zip(readings, odds, strict=True):
        for route in reading.routes:
            strongest[route] = max(strongest.get(route, value), value)
    for sentence, reading in zip(sentences, readings, strict=True):
        for route, part in _share_out(sentence, reading).items():
            if strongest[route] >= 0 and (reading.scope >= 0 or reading is readings[best]):
                parts.setdefault(route, []).append(part)
    ranked = sorted(parts, key=lambda route: -strongest[route])
    # On held-out emails the plain product is too low, since the doubts are not independent.
    confidence = sqrt(prod(chance(abs(value)) for value in strongest.values()))
    return Found({route: " ".join(parts[route]) for route in ranked}, confidence)


def _body(text: str) -> str:
    """The text without a letter's greeting, sign-off and signature, which are not requests."""
    body = _SIGN_OFF.sub("", _GREETING.sub("", text.strip()))
    return body if split_words(body) else text


def _log_odds(probability: float) -> float:
    return log((probability + 1e-6) / (1 - probability + 1e-6))


def _sentences(text: str, longest: int) -> Iterator[str]:
    """Split at full stops, and cut what is still too long into even pieces."""
    for sentence in _SENTENCE_END.split(text):
        length = len(split_words(sentence))
        if length > longest:
            size = ceil(length / ceil(2 * length / longest))
            cuts = [start for start, _ in word_spans(sentence)[::size]]
            yield from (sentence[a:b].strip() for a, b in zip(cuts, [*cuts[1:], None], strict=True))
        elif length:
            yield sentence.strip()


def _share_out(text: str, reading: Reading) -> dict[int, str]:
    """Turn each route's runs of words back into the text as it was typed."""
    if len(reading.routes) == 1:
        return dict.fromkeys(reading.routes, text)
    cuts = [0, *(start for start, _ in word_spans(text)[1:]), len(text)]
    return {
        route: "".join(text[cuts[run.start] : cuts[run.stop]] for run in runs).strip()
        for route, runs in reading.routes.items()
    }
