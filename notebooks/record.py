"""Record the LLM's routes for every row that the notebooks and benchmarks may ask about.

Whole samples are recorded, and not only the rows that a hybrid sends on today, so that changing
another router needs no new call. It asks only for what is missing. Run it with `make record`.
"""

import sys
from pathlib import Path

import recorded
from tqdm import tqdm

from routing_lib import read_queries, read_routes

DATASETS = Path(__file__).parent.parent / "datasets"
TRIED_IN_FIT = 44
"""A hybrid's `fit` tries the LLM on 40 rows. With a few to spare, some can be dropped."""


def record_fitted(name, routes, data):
    train = data[data["split"] == "train"]
    llm = recorded.llm_router(routes, name).fit(train["query"], train["routes"])
    ask(llm, data[data["split"] == "validation"])
    for rows in train, recorded.few_examples(data, 10):
        ask(llm, recorded.sample(rows[~rows["query"].map(llm.has_seen)], TRIED_IN_FIT))
    ask(llm, data[data["split"] == "test"])


def ask(llm, rows):
    for query in tqdm(rows["query"], leave=False):
        llm.classify(query)


def main(names):
    routes, data = read_routes(DATASETS / "support.toml"), read_queries(DATASETS / "support.csv")
    if "support" in names:
        record_fitted("support", routes, data)
    if "inbox" in names:
        ask(recorded.llm_router(routes, "inbox"), recorded.inbox(data))
    if "clinc" in names:
        record_fitted("clinc", *recorded.clinc())


if __name__ == "__main__":
    main(sys.argv[1:] or ["support", "inbox", "clinc"])
