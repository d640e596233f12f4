"""The terms that are weighed beside words: pairs of words, and letter n-grams."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from routing_lib.words import LONGEST_WORD

Pair = tuple[str, str]
EDGE = ""  # stands before a query and after it
stem = itemgetter(slice(4))  # a word's first four letters: a stemmer for any language


def word_pairs(words: list[str]) -> Iterator[Pair]:
    """The stems of neighbouring words, the edges included."""
    return pairwise([EDGE, *map(stem, words), EDGE])


def letter_grams(word: str) -> tuple[str, ...]:
    padded = f" {word[:LONGEST_WORD]} "
    return _gram_slicer(len(padded))(padded)


def damped(counts: Any) -> Any:
    """1 + log(count), in sixteenths so that sums stay exact."""
    return (np.rint(16 * (1 + np.log(counts))) / 16).astype(np.float32)


@cache
def _gram_slicer(length: int) -> Callable[[str], tuple[str, ...]]:
    spans = [(start, start + size) for size in (2, 3, 4) for start in range(length - size + 1)]
    return itemgetter(*(slice(*span) for span in spans))
