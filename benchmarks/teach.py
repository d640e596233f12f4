"""`teach` on inboxes whose labels are hidden, beside scikit-learn on random labels.

`--large` measures time and memory on an inbox of 200,000 instead, which takes several minutes.
"""

import random
import sys
from pathlib import Path
from time import process_time

import numpy as np
from embeddings import Remembering
from measures import cpu_seconds, print_table, rightness, tuned_scikit_learn
from sklearn.pipeline import make_pipeline

from routing_lib import public_sets, read_queries, read_routes, teach
from routing_lib.teaching import Labeller

ROOT = Path(__file__).parent.parent
INBOX = 5_000


def in_scope(rows):
    return rows[rows["routes"].str[0] != "general"]


def names_in(rows):
    return sorted(set(in_scope(rows)["routes"].str[0]))


def draw(data, seed):
    train = data[data["split"] == "train"]
    return train.sample(min(INBOX, len(train)), random_state=seed)


def scored(result, test):
    decisions = result.router.decide_batch(test["query"])
    inside = [(d, r) for d, r in zip(decisions, test["routes"], strict=True) if r != ["general"]]
    return {
        "top-1": np.mean([max(d.scores, key=d.scores.get) in routes for d, routes in inside]),
        "exact": rightness([d.routes for d in decisions], test["routes"]).mean(),
        "its own estimate": result.score,
        "mean confidence": np.mean([d.confidence for d in decisions]),
        "turned away": np.mean([d.routes == ["general"] for d, _ in inside]),
    }


def by_a_person(data, seed, budget, embeddings, wrong=0.0):
    inbox, dice, names = draw(data, seed), random.Random(seed), names_in(data)
    truth = dict(zip(inbox["query"], inbox["routes"], strict=True))

    def ask(query):
        others = [name for name in names if name not in truth[query]]
        return dice.choice(others) if dice.random() < wrong else truth[query]

    result = teach(names, inbox["query"], ask, budget, embeddings=embeddings)
    return scored(result, data[data["split"] == "test"])


def by_the_recorded_llm(embeddings):
    sys.path.append(str(ROOT / "notebooks"))
    import recorded

    data, routes = (
        read_queries(ROOT / "datasets/support.csv"),
        read_routes(ROOT / "datasets/support.toml"),
    )
    llm = recorded.llm_router(routes, "inbox")
    result = teach(routes, recorded.inbox(data)["query"], llm, embeddings=embeddings)
    return scored(result, data[data["split"] == "test"])


def scikit_learn_curve(data, sizes):
    """Its top-1 for each number of random labels."""
    model = make_pipeline(*tuned_scikit_learn())
    rows, test = draw(data, 0), data[data["split"] == "test"]
    for size in sizes:
        model.fit(rows["query"][:size], rows["routes"].str[0][:size])
        yield model.score(test["query"], test["routes"].str[0])


def percentages(draws):
    return {name: f"{100 * np.mean([each[name] for each in draws]):.1f}" for name in draws[0]}


def main():
    model, clinc, banking = Remembering(), in_scope(public_sets.clinc150()), public_sets.banking77()
    # CLINC150 has too few out-of-scope training rows, so two of its ten domains stand in.
    hidden = clinc["routes"].map(lambda r: ["general"] if r[0] in ("travel", "work") else r)
    table = []
    for title, data, budget, draws, options in [
        ("CLINC150 by domain", clinc, 200, 3, {}),
        ("BANKING77", banking, 400, 3, {}),
        ("corefx", public_sets.corefx(), 200, 1, {}),
        ("CLINC150, a fifth out of scope", clinc.assign(routes=hidden), 200, 1, {}),
        ("CLINC150, a tenth of the answers wrong", clinc, 200, 1, {"wrong": 0.1}),
        ("CLINC150, without embeddings", clinc, 200, 1, {"embeddings": False}),
    ]:
        options = {"embeddings": model} | options
        results = [by_a_person(data, seed, budget, **options) for seed in range(draws)]
        row = {"inbox": title, "answers": budget, "draws": draws} | percentages(results)
        if draws > 1:
            sizes = [budget, 1_000, 2_000, 3_000, INBOX]
            curve = 100 * np.array(list(scikit_learn_curve(data, sizes)))
            needed = float(np.exp(np.interp(float(row["top-1"]), curve, np.log(sizes))))
            row["scikit-learn, as many random labels"] = f"{curve[0]:.1f}"
            row["random labels to match"] = (
                f"{'over ' * (needed > INBOX - 1)}{round(needed, -2):,.0f}"
            )
        table.append(row)
    row = {"inbox": "400 support rows, the recorded LLM answering", "answers": 200, "draws": 1}
    print_table("teach, in %", [*table, row | percentages([by_the_recorded_llm(model)])])


def large(size=200_000):
    from resource import RUSAGE_SELF, getrusage

    data, dice = in_scope(public_sets.clinc150()), random.Random(0)
    rows = data.sample(size, replace=True, random_state=0)
    truth = {f"{q} (ticket {dice.randrange(10**6)})": r for q, r, _ in rows.to_numpy()}
    labeller, start = cpu_seconds(lambda: Labeller(names_in(data), list(truth)))
    waits = []
    for _ in range(200):
        questions, seconds = cpu_seconds(labeller.questions)
        labeller.answer(questions[0], truth[questions[0]])
        waits.append(seconds)
    labeller.result()
    row = {
        "to the first question": f"{start:.0f} s",
        "longest wait for another": f"{max(waits):.2f} s",
        "in all": f"{process_time():.0f} s",
        "peak memory": f"{getrusage(RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB",  # Linux counts in kB
    }
    print_table(f"teach on {size:,} made-up messages, in processor time", [row])


if __name__ == "__main__":
    large() if "--large" in sys.argv else main()
