"""Labels that are probably wrong."""

import numpy as np
import pandas as pd
from scipy.special import expit

from routing_lib.checks import check_rows
from routing_lib.evaluation.splits import is_inferred
from routing_lib.folds import deal
from routing_lib.request import request_text
from routing_lib.routes import DEFAULT_ROUTE, RouteTable

MOST_FOLDS, MOST_ROWS_FITTED = 20, 16_000
# The log-odds that a label is wrong, from a logistic regression on errors planted in the support
# set's training rows. Labels with no route, or several, are more often right against the words.
_WEIGHT = {"label": -4.2, "rival": 3.2, "next rival": 1.3, "not one route": -2.4, "bias": -3.75}


def suspect_labels(data: pd.DataFrame, routes: RouteTable) -> pd.DataFrame:
    """The rows whose label TF-IDF, fitted on the other rows, clearly rejects; the surest first."""
    from routing_lib.tfidf import TfidfScorer

    default = routes.default or DEFAULT_ROUTE
    queries, rows = check_rows(data["query"], data["routes"], None, default)
    names = [*sorted({name for row in rows for name in row}), default]
    column = {name: place for place, name in enumerate(names)}
    labels = np.zeros((len(rows), len(names)), bool)
    for place, row in enumerate(rows):
        labels[place, [column[name] for name in row or [default]]] = True
    texts = np.array(list(map(request_text, queries)), object)
    # More folds find more, and each costs a fit.
    count = int(np.clip(MOST_ROWS_FITTED // max(1, len(rows)), 2, MOST_FOLDS))
    folds, checked = np.array(deal(queries, rows, range(count))), ~is_inferred(data)
    scores = np.zeros(labels.shape, np.float32)
    for fold in np.unique(folds[checked]):
        held_out = folds == fold
        known = labels[~held_out].any(axis=0)  # a label with no other rows cannot be judged
        checked[held_out] &= labels[held_out][:, known].any(axis=1)
        if checked[held_out].any():
            scorer = TfidfScorer()
            scorer.fit(list(texts[~held_out]), labels[~held_out])
            scores[held_out] = scorer.score(list(texts[held_out]))
    others = np.where(labels | ~labels.any(axis=0), -np.inf, scores)
    ranked = np.sort(others, axis=1)
    odds = (
        _WEIGHT["label"] * np.where(labels, scores, -np.inf).max(axis=1)
        + _WEIGHT["rival"] * ranked[:, -1]
        + _WEIGHT["next rival"] * ranked[:, -2:][:, 0].clip(0)
        + _WEIGHT["not one route"] * np.array([len(row) != 1 for row in rows])
        + _WEIGHT["bias"]
    )
    found = data[["query", "routes"]].assign(
        predicted=[[names[place]] for place in others.argmax(axis=1)], confidence=expit(odds)
    )
    return found[checked & (odds > 0)].sort_values("confidence", ascending=False, kind="stable")
