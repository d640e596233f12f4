"""Labels that are probably wrong."""

import numpy as np
import pandas as pd

import routing_lib
from routing_lib.evaluation.comparison import compare
from routing_lib.evaluation.splits import deal
from routing_lib.routes import RouteTable

FOLDS = ("first", "second", "third")
SURE = 0.9


def suspect_labels(data: pd.DataFrame, routes: RouteTable) -> pd.DataFrame:
    """The rows whose label a TF-IDF router that never saw them is sure is wrong, surest first."""
    rows, folds = data[["query", "routes"]], np.array(deal(data, FOLDS))
    mistakes = []
    for fold in np.unique(folds):
        others = rows[folds != fold]
        router = routing_lib.TfidfRouter(routes).fit(others["query"], others["routes"])
        mistakes.append(compare({"tfidf": router}, rows[folds == fold]).mistakes("tfidf"))
    found = pd.concat(mistakes).sort_values("confidence", ascending=False, kind="stable")
    # "Out of scope" only says that the wording is new to the router.
    sure = (found["confidence"] >= SURE) & (found["outcome"] == "matched")
    return found[sure][["query", "routes", "predicted", "confidence"]]
