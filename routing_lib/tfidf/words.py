"""From text to the terms that are weighed: words, pairs of words and letter n-grams."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex

from routing_lib.text import UNSPACED, fold

Pair = tuple[str, str]
STEM = 4  # letters of a word that count in a pair: a stemmer for any language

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
    """Neighbouring words, with "" for the two edges."""
    return pairwise(["", *[word[:STEM] for word in words], ""])


def letter_grams(word: str) -> list[str]:
    padded = f" {word[:_LONGEST_WORD]} "
    return [padded[i : i + size] for size in (2, 3, 4) for i in range(len(padded) - size + 1)]


@lru_cache(maxsize=20_000)
def _plain(word: str) -> str:
    bare = unicodedata.normalize("NFD", fold(word)).translate(_ACCENTS)
    return unicodedata.normalize("NFC", bare)
