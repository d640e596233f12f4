"""Labels that are probably wrong."""

import numpy as np
import pandas as pd

import routing_lib
from routing_lib.evaluation.comparison import compare
from routing_lib.folds import deal
from routing_lib.routes import RouteTable

FOLDS = ("first", "second", "third")
MIN_CONFIDENCE = 0.7
"""Wrong labels lower every calibrated confidence, so a higher bar hides most of them."""


def suspect_labels(data: pd.DataFrame, routes: RouteTable) -> pd.DataFrame:
    """The rows whose label a TF-IDF router that never saw them rejects, the surest first."""
    rows, folds = data[["query", "routes"]], np.array(deal(data["query"], data["routes"], FOLDS))
    mistakes = []
    for fold in np.unique(folds):
        others = rows[folds != fold]
        router = routing_lib.TfidfRouter(routes).fit(others["query"], others["routes"])
        mistakes.append(compare({"tfidf": router}, rows[folds == fold]).mistakes("tfidf"))
    found = pd.concat(mistakes).sort_values("confidence", ascending=False, kind="stable")
    # "Out of scope" only says that the wording is new to the router.
    found = found[(found["confidence"] >= MIN_CONFIDENCE) & (found["outcome"] == "matched")]
    # One route too many or too few is more often the router's slip than the label's.
    apart = [set(a).isdisjoint(b) for a, b in zip(found["routes"], found["predicted"], strict=True)]
    return found.loc[apart, ["query", "routes", "predicted", "confidence"]]
