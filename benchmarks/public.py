"""TfidfRouter beside its peers on the public sets: accuracy and speed, in one run.

The accuracies are also written to benchmarks/public.csv, which notebook 6 shows, and the README's
chart to docs/peers.png.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measures import cpu_seconds, median_seconds, micro_f1, print_table, rightness, with_interval
from peers import FastText, MiniLMLogistic, SemanticRouter, TunedScikitLearn

from routing_lib import EmbeddingRouter, HybridRouter, TfidfRouter, public_sets
from routing_lib.evaluation import COLOURS, add_split, format_seconds, new_chart


def banking77_with_ten():
    data = public_sets.banking77()
    train = data[data["split"] == "train"].sample(frac=1, random_state=0)
    return pd.concat(
        [train.groupby(train["routes"].str[0]).head(10), data.query("split == 'test'")]
    )


SETS = {
    "CLINC150 by domain": (partial(public_sets.clinc150, by="domain"), "exact"),
    "CLINC150 by intent": (partial(public_sets.clinc150, by="intent"), "exact"),
    "BANKING77": (public_sets.banking77, "top-1"),
    "BANKING77, 10 a route": (banking77_with_ten, "top-1"),
    "NLU++ banking": (public_sets.nlupp, "micro-F1"),
    "corefx tickets": (public_sets.corefx, "exact"),
}
TEST_SHARE_OUT_OF_SCOPE = 1_000 / 5_500  # the peers are told it; TfidfRouter is not
FIRST = next(iter(SETS))
OURS, ONE_ROUTE, ADDED = "TfidfRouter", "TfidfRouter, max_routes=1", "TF-IDF + embeddings"


def is_in_scope(rows):
    return rows["routes"].map(lambda routes: routes != ["general"]).to_numpy()


def fit(peer, rows):
    rows = rows[is_in_scope(rows)]
    return peer.fit(list(rows["query"]), list(rows["routes"]))


def answers(peer, scores, measure, threshold):
    names = np.array(peer.names, object)
    if measure == "micro-F1":
        return [list(names[row > threshold]) for row in scores]
    fits = scores.max(axis=1) >= threshold
    return [[name] for name in np.where(fits, names[scores.argmax(axis=1)], "general")]


def tune(kind, rows, measure):
    """The settings and the threshold that do best on validation rows."""
    if measure == "exact" and is_in_scope(rows).all():  # so a peer turns nothing away
        measure = "top-1"
    if measure == "top-1" and len(kind.settings) == 1:
        return kind.settings[0], -np.inf
    if "validation" not in set(rows["split"]):
        rows = add_split(rows.drop(columns="split"))
        rows.loc[rows["split"] == "test", "split"] = "train"
    held = (rows["split"] == "validation") | (~is_in_scope(rows) & (measure == "exact"))
    labels, inside = rows[held]["routes"], is_in_scope(rows[held])
    weights = np.where(inside, 1 - TEST_SHARE_OUT_OF_SCOPE, TEST_SHARE_OUT_OF_SCOPE)
    weights /= np.where(inside, inside.sum(), (~inside).sum())
    trials = []
    for settings in kind.settings:
        peer = fit(kind(**settings), rows[~held])
        scores = peer.scores(list(rows[held]["query"]))
        thresholds = {
            "exact": np.quantile(scores.max(axis=1), np.linspace(0, 0.3, 61)),
            "top-1": [-np.inf],
            "micro-F1": np.quantile(scores, np.linspace(0.93, 0.97, 41)),
        }
        for threshold in thresholds[measure]:
            given = answers(peer, scores, measure, threshold)
            several = measure == "micro-F1"
            merit = micro_f1(given, labels) if several else rightness(given, labels) @ weights
            trials.append((merit, settings, threshold))
    return max(trials, key=lambda trial: trial[0])[1:]


def run(title, data, measure):
    """For each router: its name, answers, fitting time, and its single and batch calls."""
    rows, queries = data[data["split"] != "test"], list(data[data["split"] == "test"]["query"])
    router, seconds = cpu_seconds(lambda: TfidfRouter().fit(rows["query"], rows["routes"]))
    decisions = router.decide_batch(queries)
    best = [[max(decision.scores, key=decision.scores.get)] for decision in decisions]
    given = best if measure == "top-1" else [decision.routes for decision in decisions]
    yield OURS, given, seconds, router.classify, router.classify_batch
    if title == FIRST:
        one = TfidfRouter(max_routes=1)
        _, seconds = cpu_seconds(lambda: one.fit(rows["query"], rows["routes"]))
        yield ONE_ROUTE, one.classify_batch(queries), seconds, one.classify, one.classify_batch
        both = HybridRouter([TfidfRouter(), EmbeddingRouter()]).fit(rows["query"], rows["routes"])
        yield ADDED, both.classify_batch(queries), None, both.classify, both.classify_batch

    for kind in TunedScikitLearn, FastText, SemanticRouter, MiniLMLogistic:
        if kind is SemanticRouter and measure == "micro-F1":
            continue  # an example belongs to one route there
        settings, threshold = tune(kind, rows, measure)
        peer, seconds = cpu_seconds(partial(fit, kind(**settings), rows))
        if kind is SemanticRouter:
            peer.check(queries[:: len(queries) // 100])
        print(f"{kind.name}: {settings or 'fixed settings'}, threshold {threshold:.3g}", flush=True)
        given = answers(peer, peer.scores(queries), measure, threshold)
        embeds = kind in (SemanticRouter, MiniLMLogistic)  # from a cache, so not a fair time
        yield kind.name, given, None if embeds else seconds, peer.one, peer.batch


def speeds(routers, queries):
    """Take turns, so that a busy moment slows every router alike. The best round counts."""
    queries = list(np.random.default_rng(0).permutation(np.array(queries, object)))
    single, mean, batch = {}, {}, {}
    for _ in range(3):
        for name, _, fit_seconds, one, many in routers:
            some = queries if fit_seconds else queries[: 30 if name == SemanticRouter.name else 200]
            times = [median_seconds(one, [query]) for query in some[:500]]
            single[name] = min(single.get(name, np.inf), np.median(times))
            mean[name] = min(mean.get(name, np.inf), np.mean(times))
            batch[name] = max(batch.get(name, 0), len(some) / cpu_seconds(partial(many, some))[1])
    return single, mean, batch


def draw(title, scores, seconds):
    leader, quickest = max(scores, key=scores.get), min(seconds, key=seconds.get)
    chart, axes = new_chart(
        f"{leader} scores highest, and {quickest} is quickest",
        "mean time for one query (log scale)",
        f"exact match on {title} (%)",
    )
    for name, score in scores.items():
        colour = COLOURS[{OURS: "tfidf", ADDED: "hybrid"}.get(name, "baseline")]
        axes.plot(seconds[name], score, "o", ms=9, color=colour)
        axes.annotate(name, (seconds[name], score), (0, 9), textcoords="offset points", ha="center")
    axes.set_xscale("log")
    axes.margins(0.15)
    axes.xaxis.set_major_formatter(
        lambda x, _: f"{x * 1e6:g} µs" if x < 1e-3 else f"{x * 1e3:g} ms"
    )
    chart.savefig(Path(__file__).parent.parent / "docs" / "peers.png")


def main():
    saved = []
    for title, (load, measure) in SETS.items():
        data = load()
        test = data[data["split"] == "test"]
        routers = list(run(title, data, measure))
        single, mean, batch = speeds(routers, test["query"])
        table = []
        for name, given, seconds, _, _ in routers:
            right = rightness(given, test["routes"])
            several = measure == "micro-F1"
            score = micro_f1(given, test["routes"]) if several else right.mean()
            saved.append((title, measure, name, round(100 * score, 1), len(test)))
            table.append(
                {
                    "router": name,
                    measure: f"{100 * score:.1f}" if several else with_interval(right),
                    "one query": format_seconds(single[name]),
                    "× our time": f"{single[name] / single[OURS]:,.1f}",
                    "mean": format_seconds(mean[name]),
                    "batch, a second": f"{batch[name]:,.0f}",
                    "× our batch time": f"{batch[OURS] / batch[name]:,.1f}",
                    "fit": format_seconds(seconds) if seconds else "",
                }
            )
        print_table(title, table)
        if title == FIRST:
            scores = {name: score for _, _, name, score, _ in saved if name != ONE_ROUTE}
            draw(title, scores, {name: mean[name] for name in scores})
    results = pd.DataFrame(saved, columns=["set", "measure", "router", "score", "rows"])
    results.to_csv(Path(__file__).with_suffix(".csv"), index=False)


if __name__ == "__main__":
    main()
