"""Several routers, scored on the same rows."""

from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape

import numpy as np
import pandas as pd

from routing_lib.checks import check_rows
from routing_lib.errors import InputError, InputTypeError
from routing_lib.evaluation import charts, display
from routing_lib.evaluation.results import Results
from routing_lib.evaluation.splits import held_out_split, is_inferred, split_of
from routing_lib.evaluation.trial import models_of, run_trial, shared_default
from routing_lib.folds import deal, duplicate_key
from routing_lib.router import Router

FOLDS = 5
ENOUGH_ROWS = 600
"""Scored on this many rows, exact match is known to within four points or better."""
CROSS_VALIDATED = "cross-validated"


def compare(
    routers: Mapping[str, Router], data: pd.DataFrame, *, split: str | None = None
) -> "Comparison":
    """Score fitted routers on a table like that of `read_queries`.

    Where the table has a `split` column, its test rows are scored, or failing those its
    validation rows. Training rows are scored only with `split="train"`, and rows whose
    `source` is "inferred" never are.
    """
    if not isinstance(routers, Mapping) or not routers:
        raise InputTypeError('The routers must be a dict such as {"tfidf": router}.')
    for name, router in routers.items():
        if not isinstance(router, Router):
            raise InputTypeError(f"{name!r} must be a Router, not {type(router).__name__}.")
    _check_table(data)
    if "split" in data:
        split = split or held_out_split(data) or "validation"
    default = shared_default(routers.values())
    rows = data[~is_inferred(data)]
    if split:
        rows = rows[split_of(rows) == split]
    if rows.empty:
        raise InputError(
            f"The data has no {split or 'labelled'} rows to score. "
            "routing_lib.evaluation.add_split(data) sets some aside, before fitting."
        )
    known = {name: None for router in routers.values() for name in router.specialists}
    _, labels = check_rows(rows["query"], rows["routes"], known, default)
    routes = pd.Series([names or [default] for names in labels], rows.index)
    rows = rows.filter(["query", "routes", "kind"]).assign(routes=routes)
    trials = {name: run_trial(name, router, rows, default) for name, router in routers.items()}
    return Comparison(routers, data, split, trials)


def cross_validate(
    fit: Callable[[pd.DataFrame], Mapping[str, Router]], data: pd.DataFrame
) -> "Comparison":
    """Score each fifth of `data` with the routers that `fit` makes from the other rows.

    It stops once 600 rows are scored, so a large table costs one fit.
    """
    _check_table(data)
    data, scored = data.drop(columns="split", errors="ignore"), ~is_inferred(data)
    keys = data["query"].map(duplicate_key)
    # The last turn is dealt first, so a route's only row is trained on if any fold is skipped.
    turns = deal(data["query"][scored], data["routes"][scored], range(FOLDS)[::-1])
    folds = keys.map(dict(zip(keys[scored], turns, strict=True))).to_numpy()
    if len(set(turns)) < FOLDS:
        raise InputError(f"{scored.sum():,} labelled rows are too few for a comparison.")
    parts: list[Comparison] = []
    while len(parts) < FOLDS and sum(len(part.rows) for part in parts) < ENOUGH_ROWS:
        held_out = folds == len(parts)
        parts.append(compare(fit(data[~held_out]), data[held_out]))
    places = [np.flatnonzero((folds == fold) & scored) for fold in range(len(parts))]
    in_order = np.concatenate(places).argsort()
    trials = {
        name: pd.concat([part.trials[name] for part in parts]).iloc[in_order]
        for name in parts[0].trials
    }
    return Comparison(parts[0].routers, data, CROSS_VALIDATED, trials)


def _check_table(data: object) -> None:
    if not isinstance(data, pd.DataFrame) or not {"query", "routes"} <= set(data.columns):
        raise InputTypeError("The data must be a DataFrame with query and routes columns.")


class Comparison(Results):
    """What `compare` returns: the tables of `Results`, their charts, and a winner."""

    def __init__(
        self,
        routers: Mapping[str, Router],
        data: pd.DataFrame,
        split: str | None,
        trials: Mapping[str, pd.DataFrame],
    ) -> None:
        self.routers, self._data = dict(routers), data
        models = {n: ", ".join(models_of(r)) or "an unnamed model" for n, r in routers.items()}
        super().__init__(trials, split, shared_default(routers.values()), models)

    @cached_property
    def validation(self) -> "Comparison":
        """The same routers on the validation rows. They run when this is first read."""
        if self.split in ("validation", CROSS_VALIDATED):
            return self
        return compare(self.routers, self._data, split="validation")

    def winner(self, **budget: float | None) -> str:
        """`best` on the validation rows, so that the test rows take no part in the choice."""
        return self.validation.best((), **budget)

    plot_scores = charts.plot_scores
    plot_latency = charts.plot_latency
    plot_cost = charts.plot_cost
    plot_confusion = charts.plot_confusion

    def __repr__(self) -> str:
        table = display.summary(self).to_string()
        return f"Scored on {display.scored_rows(self)}\n{table}\n{display.model_note(self)}".strip()

    def _repr_html_(self) -> str:
        caption = f"Scored on {display.scored_rows(self)}. {display.model_note(self)}".strip()
        return f"<p>{escape(caption)}</p>{display.summary(self).to_html(border=0)}"
