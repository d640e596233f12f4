"""TF-IDF with embeddings behind it on the public sets: accuracy, and what the embeddings cost."""

from functools import cache

import numpy as np
from measures import calibration_error, cpu_seconds, print_table, rightness, with_interval

from routing_lib import EmbeddingRouter, HybridRouter, TfidfRouter, public_sets
from routing_lib.embeddings import LocalEmbeddings
from routing_lib.evaluation import format_seconds


class Remembering:
    """The local model. It embeds a text only once, unless `timed`, to keep the benchmarks short."""

    def __init__(self):
        self.embed = LocalEmbeddings().embed_query
        self.remembered = cache(lambda text: np.array(self.embed(text), np.float32))
        self.timed, self.calls = False, 0

    def embed_documents(self, texts):
        self.calls += 1
        return list(map(self.embed if self.timed else self.remembered, texts))


def sets():
    for by in "domain", "intent":
        yield f"CLINC150 by {by}", public_sets.clinc150(by), "exact"
    data = public_sets.banking77()
    yield "BANKING77", data, "top-1"
    train = data[data["split"] == "train"].sample(frac=1, random_state=0)
    surplus = train.groupby(train["routes"].str[0]).tail(-10)
    yield "BANKING77, 10 a route", data.drop(surplus.index), "top-1"


def measured(router, test, measure, model):
    decisions = router.decide_batch(test["query"])
    right = rightness([decision.routes for decision in decisions], test["routes"])
    sample = list(test["query"].sample(1_000, random_state=0))
    model.timed, calls = True, []

    def route_each():
        for query in sample:
            model.calls = 0
            router.classify(query)
            calls.append(model.calls)

    _, seconds = cpu_seconds(route_each)
    model.timed = False
    return {
        measure: with_interval(right),
        "calibration error": f"{calibration_error([d.confidence for d in decisions], right):.3f}",
        "queries embedded": f"{sum(map(bool, calls)) / len(sample):.0%}",
        "mean time for a query": format_seconds(seconds / len(sample)),
    }


def main():
    model = Remembering()
    for title, data, measure in sets():
        rows, test = data[data["split"] != "test"], data[data["split"] == "test"]
        settings = {"out_of_scope_share": 0, "max_routes": 1} if measure == "top-1" else {}
        hybrid = HybridRouter([TfidfRouter(**settings), EmbeddingRouter(embeddings=model)])
        hybrid.fit(rows["query"], rows["routes"])
        words, added = hybrid.stages
        routers = {"TF-IDF": words, "scores added for every query": added, "the hybrid": hybrid}
        table = [
            {"router": name} | measured(r, test, measure, model) for name, r in routers.items()
        ]
        print_table(title, table)


if __name__ == "__main__":
    main()
