"""Which rows are for training, for choosing and for reporting."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from itertools import cycle

import numpy as np
import pandas as pd
import regex

from routing_lib.errors import InputError
from routing_lib.text import fold

_SPELLINGS = {
    "train": ["train", "training"],
    "validation": ["validation", "valid", "val", "dev"],
    "test": ["test", "testing"],
}
_SPLIT_OF = {spelling: split for split, spellings in _SPELLINGS.items() for spelling in spellings}
_WORD = regex.compile(r"\w+")


def split_of(data: pd.DataFrame) -> "pd.Series[str]":
    """The `split` column, with each value as "train", "validation" or "test"."""
    splits = data["split"].astype(str).str.strip().str.lower().map(_SPLIT_OF)
    if splits.isna().any():
        row = data[splits.isna()].iloc[0]
        raise InputError(
            f"The split of {row['query'][:60]!r} is {row['split']!r}, "
            "which is not train, validation or test."
        )
    return splits


def add_split(data: pd.DataFrame) -> pd.DataFrame:
    """A copy of `data` whose `split` column has training, validation and test rows.

    With no such column, each route's rows go 60/20/20. A column that lacks validation or test
    rows gets them from its training rows. Duplicates stay on one side.
    """
    splits = split_of(data) if "split" in data else pd.Series("train", data.index, dtype=str)
    missing = [split for split in ("test", "validation") if not (splits == split).any()]
    if missing:
        training = (splits == "train").to_numpy()
        # No two held-out turns are adjacent, so every route keeps a training row.
        turns = ["train", missing[0], "train", *missing[1:], "train", "train"][:5]
        splits[training] = np.array(deal(data[training], turns))
    return data.assign(split=splits)


def deal(data: pd.DataFrame, turns: Sequence[str]) -> list[str]:
    """Deal each route's rows to `turns` in rotation, duplicates together.

    The order comes from a hash of the text, so sorting the file differently changes nothing.
    """
    keys = [duplicate_key(query) for query in data["query"]]
    labels: dict[str, list[str]] = {}
    for key, routes in zip(keys, data["routes"], strict=True):
        labels[key] = min(sorted(routes), labels.get(key, sorted(routes)))
    # Combinations of routes are often one of a kind, so they share one pile.
    piles = defaultdict(list)
    for key in sorted(labels, key=lambda key: sha256(key.encode()).digest()):
        piles[labels[key][0] if len(labels[key]) == 1 else ""].append(key)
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
