"""From text to the terms that are weighed: words, pairs of words and letter n-grams."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from operator import itemgetter

import regex

from routing_lib.text import UNSPACED, fold

Pair = tuple[str, str]
EDGE = ""  # stands before a query and after it
stem = itemgetter(slice(4))  # a word's first four letters: a stemmer for any language

# Without spaces to go by, a word is one Han character, or a window of three other characters.
_WORD = regex.compile(
    rf"(?|([[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]*)"
    rf"|([\p{{Han}}?？؟])|(?=([[{UNSPACED}]--\p{{Han}}]{{1,3}})).)",
    regex.VERSION1,
)
_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_ASCII_WORDS = bytes(
    ord(char.lower() if char.isalnum() or char == "?" else " ") for char in map(chr, range(128))
).ljust(256)
_LONGEST_WORD = 40


def split_words(text: str) -> list[str]:
    """The folded words of `text`. A question mark counts as one, unless there is no other."""
    if text.isascii():  # the same result, five times as fast
        words = text.encode().translate(_ASCII_WORDS).decode().replace("?", " ? ").split()
    else:
        words = [_plain(word[:_LONGEST_WORD]) for word in _WORD.findall(text)]
    return [] if words and words[0] == "?" and len(set(words)) == 1 else words


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word of `split_words` stands in `text`."""
    return [match.span(1) for match in _WORD.finditer(text)]


def typed_words(text: str) -> list[str]:
    """Each word of `split_words` as it was typed; both halves of "won't" give "won't"."""
    typed: list[str] = []
    first = joined_start = last_end = 0
    for start, end in word_spans(text):
        if not (typed and text[last_end:start] in ("'", "’")):
            first, joined_start = len(typed), start
        typed[first:] = [text[joined_start:end]] * (len(typed) - first + 1)
        last_end = end
    return typed


def word_pairs(words: list[str]) -> Iterator[Pair]:
    """The stems of neighbouring words, the edges included."""
    return pairwise([EDGE, *map(stem, words), EDGE])


def letter_grams(word: str) -> tuple[str, ...]:
    padded = f" {word[:_LONGEST_WORD]} "
    return _gram_slicer(len(padded))(padded)


@cache
def _gram_slicer(length: int) -> Callable[[str], tuple[str, ...]]:
    spans = [(start, start + size) for size in (2, 3, 4) for start in range(length - size + 1)]
    return itemgetter(*(slice(*span) for span in spans))


@lru_cache(maxsize=20_000)
def _plain(word: str) -> str:
    bare = unicodedata.normalize("NFD", fold(word)).translate(_ACCENTS)
    return unicodedata.normalize("NFC", bare)
