"""Dealing rows into folds, and what makes two rows the same."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import cycle
from typing import Any, TypeVar

import regex

from routing_lib.text import fold

Turn = TypeVar("Turn")

_WORD = regex.compile(r"\w+")


def deal(
    queries: Iterable[str], labels: Iterable[Iterable[Any]], turns: Sequence[Turn]
) -> list[Turn]:
    """Deal each route's rows to `turns` in rotation, duplicates together.

    The order comes from a hash of the text, so sorting the rows differently changes nothing.
    A route's only row gets the first turn.
    """
    keys = [duplicate_key(query) for query in queries]
    label_of: dict[str, list[Any]] = {}
    for key, routes in zip(keys, labels, strict=True):
        label_of[key] = min(sorted(routes), label_of.get(key, sorted(routes)))
    # Combinations of routes are often one of a kind, so they share one pile.
    piles = defaultdict(list)
    for key in sorted(label_of, key=text_hash):
        piles[tuple(label_of[key]) if len(label_of[key]) == 1 else ()].append(key)
    rotation = cycle(turns)
    turn_of = {
        key: next(rotation) if len(pile) > 1 else turns[0]
        for _, pile in sorted(piles.items())
        for key in pile
    }
    return [turn_of[key] for key in keys]


def duplicate_key(query: str) -> str:
    """Equal for queries that differ only in case, spacing or punctuation."""
    return " ".join(_WORD.findall(fold(query))) or ascii(query.strip())


def text_hash(text: str) -> bytes:
    """A sort key that shuffles texts alike on every platform."""
    return sha256(text.encode(errors="replace")).digest()
