"""The four fitted routers that the notebooks share. Their LLM requests are the recorded ones."""

from pathlib import Path

import recorded

from routing_lib import HybridRouter, KeywordRouter, TfidfRouter, read_queries, read_routes

DATASETS = Path(__file__).parent.parent / "datasets"


def support():
    """The support set's route table and its labelled rows."""
    return read_routes(DATASETS / "support.toml"), read_queries(DATASETS / "support.csv")


def hybrid(routes, train, name, **settings):
    """Keywords, TF-IDF and the LLM, whose replies are those of recordings/<name>-hybrid.jsonl."""
    llm = recorded.llm_router(routes, f"{name}-hybrid")
    stages = [KeywordRouter(routes), TfidfRouter(routes), llm]
    return HybridRouter(stages, **settings).fit(train["query"], train["routes"])


def routers(routes, train, name, **settings):
    """Each strategy by name, fitted on `train`. The hybrid's local stages serve alone too."""
    cascade = hybrid(routes, train, name, **settings)
    keyword, tfidf, _ = cascade.stages
    llm = recorded.llm_router(routes, name).fit(train["query"], train["routes"])
    return {"keyword": keyword, "tfidf": tfidf, "llm": llm, "hybrid": cascade}


def support_routers():
    """`routers` on the support set's training split."""
    routes, data = support()
    return routers(routes, data[data["split"] == "train"], "support")


def clinc_routers():
    """`routers` on CLINC150 by domain, whose routes have no keywords."""
    from routing_lib.public_sets import clinc150

    data = clinc150(by="domain")
    return routers(recorded.clinc_routes(), data[data["split"] != "test"], "clinc")
