"""Labels that are probably wrong."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import expit

from routing_lib.checks import check_rows
from routing_lib.embeddings.encoder import Embeddings, Encoder
from routing_lib.embeddings.scorer import EmbeddingScorer
from routing_lib.evaluation.splits import is_inferred
from routing_lib.folds import deal
from routing_lib.routes import DEFAULT_ROUTE, Route, RouteTable
from routing_lib.scored import Scorer
from routing_lib.scored.router import request_of
from routing_lib.scored.training import fitted, hints_of
from routing_lib.scored.trials import Row
from routing_lib.tfidf import TfidfScorer

MOST_FOLDS = 20
MOST_ROWS_FITTED, MOST_CHARACTERS_FITTED = 16_000, 6_000_000
# The log-odds that a label is wrong, from a logistic regression on errors planted in the support
# set's training rows. Labels with no route, or several, are more often right against the words.
_WEIGHT = {"label": -4.2, "rival": 3.2, "next rival": 1.3, "not one route": -2.4, "bias": -3.85}


def suspect_labels(
    data: pd.DataFrame, routes: RouteTable, *, embeddings: Embeddings | None = None
) -> pd.DataFrame:
    """The rows whose label is likelier wrong than right, going by the other rows; the surest first.

    `embeddings`, added to TF-IDF, list far fewer right labels.
    """
    default, described = routes.default or DEFAULT_ROUTE, {route.name: route for route in routes}
    queries, named = check_rows(data["query"], data["routes"], None, default)
    names = [*sorted({name for row in named for name in row}), default]
    hints = list(hints_of(replace(routes, routes=[described.get(n, Route(n)) for n in names[:-1]])))
    column = {name: place for place, name in enumerate(names)}
    rows, labels = [], np.zeros((len(named), len(names)), bool)
    for place, (query, row) in enumerate(zip(queries, named, strict=True)):
        rows.append(Row(request_of(query), tuple(column[name] for name in row)))
        labels[place, list(rows[-1].routes or [-1])] = True
    # More folds find more, and each costs a fit.
    size = max(len(rows) / MOST_ROWS_FITTED, sum(map(len, queries)) / MOST_CHARACTERS_FITTED)
    count = max(2, int(1 / max(size, 1 / MOST_FOLDS)))
    folds, checked = np.array(deal(queries, named, range(count))), ~is_inferred(data)
    scorer = TfidfScorer() if embeddings is None else _with_embeddings(embeddings)
    scores = np.zeros(labels.shape, np.float32)
    for fold in np.unique(folds[checked]):
        held_out = folds == fold
        known = labels[~held_out].any(axis=0)  # a label with no other rows cannot be judged
        checked[held_out] &= labels[held_out][:, known].any(axis=1)
        if checked[held_out].any():
            kept = [*compress(rows, ~held_out), *hints]
            unseen = [row.text for row in compress(rows, held_out)]
            scores[held_out] = fitted(scorer, kept, len(names) - 1).score(unseen)
    others = np.where(labels | ~labels.any(axis=0), -np.inf, scores)
    ranked = np.sort(others, axis=1)
    odds = (
        _WEIGHT["label"] * np.where(labels, scores, -np.inf).max(axis=1)
        + _WEIGHT["rival"] * ranked[:, -1]
        + _WEIGHT["next rival"] * ranked[:, -2:][:, 0].clip(0)
        + _WEIGHT["not one route"] * np.array([len(row) != 1 for row in named])
        + _WEIGHT["bias"]
    )
    predicted = pd.Series([[names[place]] for place in others.argmax(axis=1)], data.index)
    found = data[["query", "routes"]].assign(predicted=predicted, confidence=expit(odds))
    checked &= odds > 0
    return found[checked].sort_values("confidence", ascending=False, kind="stable")


def _with_embeddings(embeddings: Embeddings) -> Scorer:
    encoder = Encoder(embeddings)
    encoder.memory = {}  # each text is embedded once, however many folds it is in
    return EmbeddingScorer(encoder, TfidfScorer())
