"""Which rows are for training, for choosing and for reporting."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from routing_lib.errors import InputError
from routing_lib.folds import deal

_SPELLINGS = {
    "train": ["train", "training"],
    "validation": ["validation", "valid", "val", "dev"],
    "test": ["test", "testing"],
}
_SPLIT_OF = {spelling: split for split, spellings in _SPELLINGS.items() for spelling in spellings}


def split_of(data: pd.DataFrame) -> "pd.Series[str]":
    """Each row's split: "train", "validation" or "test". With no such column, all are "train"."""
    if "split" not in data:
        return pd.Series("train", data.index, dtype=str)
    splits = data["split"].astype(str).str.strip().str.lower().map(_SPLIT_OF)
    if splits.isna().any():
        row = data[splits.isna()].iloc[0]
        raise InputError(
            f"The split of {row['query'][:60]!r} is {row['split']!r}, "
            "which is not train, validation or test."
        )
    return splits


def held_out_split(data: pd.DataFrame) -> str | None:
    """The split to report on, if the data sets any rows aside."""
    splits = set(split_of(data))
    return next((split for split in ("test", "validation") if split in splits), None)


def is_inferred(data: pd.DataFrame) -> NDArray[np.bool_]:
    """Which labels are a model's guesses, as `teach` marks them: to train on, not to score on."""
    if "source" not in data:
        return np.zeros(len(data), bool)
    return data["source"].astype(str).isin(["inferred"]).to_numpy()


def add_split(data: pd.DataFrame) -> pd.DataFrame:
    """A copy of `data` whose `split` column has training, validation and test rows.

    With no such column, each route's rows go 60/20/20. A column that lacks validation or test
    rows gets them from its training rows. Duplicates stay on one side, and inferred rows are
    for training.
    """
    splits = split_of(data)
    missing = [split for split in ("test", "validation") if not (splits == split).any()]
    if missing:
        training = (splits == "train").to_numpy() & ~is_inferred(data)
        # No two held-out turns are adjacent, so every route keeps a training row.
        turns = ["train", missing[0], "train", *missing[1:], "train", "train"][:5]
        splits[training] = np.array(deal(data["query"][training], data["routes"][training], turns))
    return data.assign(split=splits)
