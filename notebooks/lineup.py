"""The fitted routers that the notebooks share. Their LLM requests are the recorded ones."""

from copy import copy
from pathlib import Path

import pandas as pd
import recorded

from routing_lib import HybridRouter, KeywordRouter, TfidfRouter, compare, read_queries, read_routes

DATASETS = Path(__file__).parent.parent / "datasets"


def support():
    """The support set's route table and its labelled rows."""
    return read_routes(DATASETS / "support.toml"), read_queries(DATASETS / "support.csv")


def support_routers():
    """Each strategy by name, fitted on the support set's training rows."""
    routes, data = support()
    return _routers(routes, data, data[data["split"] == "train"], "support")


def clinc_routers():
    """Each strategy by name, fitted on all but the test rows of CLINC150 by domain."""
    from routing_lib.public_sets import clinc150

    data = clinc150(by="domain")
    return _routers(recorded.clinc_routes(), data, data[data["split"] != "test"], "clinc")


def hybrid(routes, rows, llm, **settings):
    stages = [KeywordRouter(routes), TfidfRouter(routes), llm]
    return HybridRouter(stages, **settings).fit(rows["query"], rows["routes"])


def hybrid_with_few(routes, data, name):
    """The hybrid of a team that has labelled ten queries a route, and can afford half the calls."""
    llm = recorded.llm_router(routes, f"{name}-few")
    return hybrid(routes, recorded.few_examples(data, 10), llm, budget=0.5)


def curve(cascade, rows, thresholds):
    """The LLM's share of the queries, and exact match, at each threshold."""
    trial = copy(cascade)
    trial.threshold = 0
    local = compare({"hybrid": trial}, rows).trials["hybrid"]
    trial.threshold = max(thresholds)
    advised = compare({"hybrid": trial}, rows).trials["hybrid"]
    points = {}
    for threshold in thresholds:
        # A query's answer depends only on whether it is in doubt, so two runs give every point.
        in_doubt = local["confidence"] < threshold
        points[threshold] = {
            "LLM share": (advised["llm_calls"] * in_doubt).mean(),
            "exact": advised["right"].where(in_doubt, local["right"]).mean(),
        }
    return pd.DataFrame(points).T.rename_axis("threshold")


def _routers(routes, data, rows, name):
    cascade = hybrid(routes, rows, recorded.llm_router(routes, f"{name}-hybrid"))
    keyword, tfidf, _ = cascade.stages
    llm = recorded.fitted_llm(routes, data, name)
    return {"keyword": keyword, "tfidf": tfidf, "llm": llm, "hybrid": cascade}
