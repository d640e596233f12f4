"""Finding whole words and phrases, in time that does not depend on how many there are."""

import re
from collections.abc import Iterable

import regex

from routing_lib.keywords.inflections import inflections
from routing_lib.text import UNSPACED, fold

# Korean has spaces, but joins particles to its words.
_BY_CHARACTER = UNSPACED + r"\p{Hangul}"


def _token_pattern(letter: str, other_tokens: str = "") -> str:
    return rf"""(?x)
        [\s_]* (?: [-‐] (?<={letter}.) (?={letter}) )?     # "log-in" is "log in"
        (?: (
            [a-z] (?: \+\+ | [+\#] (?!{letter}) )          # C++ and C# are not C
          | {letter}+ (?: [.,] (?<=\d.) \d+                # 1,500 is not 500
                        | 't (?<=n't) \b )*                # "can't" is not "can"
          | (?<={letter}) ' (?: s|m|d|ll|re|ve ) \b        # "I'm" holds no size M
          | (?<!{letter}|\.) \. (?=[a-z])                  # the dot of .NET
          {other_tokens}
          | [^.]
        ) | \. | $ )                                       # any other dot is the empty token
    """


_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_BY_CHARACTER}]]"
_TOKEN = regex.compile(_token_pattern(_LETTER, rf"| [{_BY_CHARACTER}] \p{{M}}*"), regex.V1)
_ASCII_TOKEN = re.compile(_token_pattern("[a-z0-9]"), re.ASCII)  # the same tokens, sooner
# Soft hyphens, joiners, emoji styles and skin tones, and signs that would fold into letters.
_IGNORED = regex.compile(r"[[\p{Cf}\p{Variation_Selector}\p{Emoji_Modifier}™℠]--\u200b]", regex.V1)
_ELECTRONIC = re.compile(r"\be-(?=[a-z])", re.IGNORECASE)  # "e-mail" is "email"


def tokenize(text: str) -> list[str]:
    """Folded words and symbols; in a script without spaces, characters."""
    if "e-" in text or "E-" in text:
        text = _ELECTRONIC.sub("e", text)
    if text.isascii():
        tokens = _ASCII_TOKEN.findall(fold(text))
    else:
        text = fold(_IGNORED.sub("", text).replace("İ", "i").replace("\u200b", " "))
        tokens = _TOKEN.findall(text)
    while tokens and not tokens[-1]:
        tokens.pop()
    return tokens


class PhraseFinder:
    """A trie of phrases, in which every inflection of a word leads where the word does."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._steps: list[dict[str, list[int]]] = [{}]
        self._ends: dict[int, list[int]] = {}
        nodes: dict[tuple[int, str], int] = {}
        for number, phrase in enumerate(phrases):
            for spelling in {phrase, regex.sub(r"(?<=\pL)-(?=\pL)", "", phrase)}:  # wi-fi, wifi
                node = 0
                for word in tokenize(spelling):
                    if (node, word) not in nodes:
                        nodes[node, word] = self._add_step(node, word)
                    node = nodes[node, word]
                self._ends.setdefault(node, []).append(number)

    def _add_step(self, node: int, word: str) -> int:
        for form in inflections(word):
            self._steps[node].setdefault(form, []).append(len(self._steps))
        self._steps.append({})
        return len(self._steps) - 1

    def find(self, text: str) -> list[int]:
        """The numbers of the phrases in `text`: earliest first, then longest first."""
        tokens, steps, first_words = tokenize(text), self._steps, self._steps[0]
        hits: dict[int, tuple[int, int, int]] = {}
        for start in [place for place, token in enumerate(tokens) if token in first_words]:
            nodes, end = first_words[tokens[start]], start + 1
            while nodes:
                for node in nodes:
                    for number in self._ends.get(node, ()):
                        hits.setdefault(number, (start, -end, number))
                if end == len(tokens):
                    break
                nodes = [after for node in nodes for after in steps[node].get(tokens[end], ())]
                end += 1
        return sorted(hits, key=hits.__getitem__)
