"""From text to words, in any script."""

import re
import unicodedata
from functools import lru_cache
from itertools import islice

import regex

from routing_lib.text import UNSPACED, fold

# A word may have short prefixes, so that "e-mail" is "email". Without spaces to go by, a word
# is one Han character, or a window of three other characters.
_WORD = regex.compile(
    rf"((?:[a-zA-Z]{{1,2}}-(?=[a-zA-Z]))*"
    rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]*"
    rf"|[\p{{Han}}\p{{So}}?？؟])|(?=([[{UNSPACED}]--\p{{Han}}]{{1,3}})).",
    regex.VERSION1,
)
_PREFIX = re.compile(rb"(?<![a-z0-9])([a-z]{1,2})-(?=[a-z])")
_ASCII_WORDS = bytes(
    ord(char.lower() if char.isalnum() or char in "?-" else " ") for char in map(chr, range(128))
).ljust(256)
_ACCENTS_AND_HYPHENS = dict.fromkeys([*range(0x300, 0x370), ord("-")])
LONGEST_WORD = 40


def split_words(text: str, bare_numbers: bool = False) -> list[str]:
    """The folded words of `text`. An emoji is one, and so is a question mark.

    Numbers and question marks alone ask for nothing, and give no words without `bare_numbers`.
    """
    if text.isascii():  # the same result, five times as fast
        letters = text.encode().translate(_ASCII_WORDS)
        if "-" in text:
            letters = _PREFIX.sub(rb"\1", letters).replace(b"-", b" ")
        words = letters.decode().replace("?", " ? ").split()
    else:
        words = [_plain((word or window)[:LONGEST_WORD]) for word, window in _WORD.findall(text)]
    for word in words:
        if bare_numbers or not (word.isdigit() or word == "?"):
            return words
    return []


def word_starts(text: str) -> list[int]:
    """Where each word of `split_words` starts in `text`."""
    return [match.start() for match in _WORD.finditer(text)]


def split_at(text: str, place: int) -> tuple[str, str]:
    """The text before the word with this number, and the text from it on."""
    start = next(islice(_WORD.finditer(text), place, None)).start()
    return text[:start], text[start:]


def typed_words(text: str) -> list[str]:
    """Each word of `split_words` as it was typed; both halves of "won't" give "won't"."""
    typed: list[str] = []
    first = joined_start = last_end = 0
    for match in _WORD.finditer(text):
        start, end = match.span(match.lastindex or 0)
        if not (typed and text[last_end:start] in ("'", "’")):
            first, joined_start = len(typed), start
        typed[first:] = [text[joined_start:end]] * (len(typed) - first + 1)
        last_end = end
    return typed


@lru_cache(maxsize=20_000)
def _plain(word: str) -> str:
    bare = unicodedata.normalize("NFD", fold(word)).translate(_ACCENTS_AND_HYPHENS)
    return unicodedata.normalize("NFC", bare)
