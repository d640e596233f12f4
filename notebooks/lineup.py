"""The fitted routers that the notebooks share. Their LLM requests are the recorded ones."""

from pathlib import Path

import recorded

from routing_lib import HybridRouter, KeywordRouter, Router, TfidfRouter, read_queries, read_routes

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


def unhinted_hybrid(routes, data, rows, name, **settings):
    """A hybrid that can be replayed at any threshold, since it asks what the LLM alone is asked."""
    llm = Unhinted(recorded.llm_router(routes, f"{name}-hybrid"))
    cascade = hybrid(routes, rows, llm, **settings)
    cascade.stages[-1].llm = recorded.fitted_llm(routes, data, name)
    return cascade


class Unhinted(Router):
    """An LLM router that is never shown the shortlist or the near examples."""

    costly, name = True, "llm"

    def __init__(self, llm):
        super().__init__(llm.table)
        self.llm, self.model, self.concurrency = llm, llm.model, llm.concurrency

    def fit(self, queries, labels):
        self.llm.fit(queries, labels)
        return self

    def choose(self, query, context):
        return self.llm.decide(query)


def _routers(routes, data, rows, name):
    cascade = hybrid(routes, rows, recorded.llm_router(routes, f"{name}-hybrid"))
    keyword, tfidf, _ = cascade.stages
    llm = recorded.fitted_llm(routes, data, name)
    return {"keyword": keyword, "tfidf": tfidf, "llm": llm, "hybrid": cascade}
