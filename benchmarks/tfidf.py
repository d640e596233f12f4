"""What TfidfRouter can do beyond one route for one query, on the public sets' test rows."""

import random
import resource
import sys

import numpy as np
from measures import calibration_error, cpu_seconds, print_table, rightness, with_interval

from routing_lib import TfidfRouter, public_sets

# Fitting joins rows with a space, a comma, a full stop, "and", "also", "so" and "please".
UNSEEN_JOINS = [
    "{}; {}",
    "{} - oh, by the way, {}",
    "{}, then {}",
    "{} plus {}",
    "{} / {}",
    "two things: {} as well as {}",
    "{}! while you're at it {}",
    "1) {}\n2) {}",
]


def fit(rows, **settings):
    return TfidfRouter(**settings).fit(rows["query"], rows["routes"])


def halves(data):
    return data[data["split"] != "test"], data[data["split"] == "test"]


def joined(test, parts):
    """2,000 synthetic messages, each of test queries from different routes."""
    singles = [
        (q, r[0]) for q, r in zip(test["query"], test["routes"], strict=True) if r != ["general"]
    ]
    generator, messages = random.Random(0), []
    while len(messages) < 2_000:
        texts, routes = zip(*generator.sample(singles, parts), strict=True)
        if len(set(routes)) == parts:
            text = texts[0]
            for more in texts[1:]:
                text = generator.choice(UNSEEN_JOINS).format(text, more)
            messages.append((text, routes))
    return zip(*messages, strict=True)


def whole_set(title, data, **settings):
    rows, test = halves(data)
    router, seconds = cpu_seconds(lambda: fit(rows, **settings))
    # The first set is the largest, so the process's peak so far is that fit's.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    decisions = router.decide_batch(test["query"])
    right = rightness([decision.routes for decision in decisions], test["routes"])
    row = {
        "set": title,
        "exact": with_interval(right),
        "calibration error": f"{calibration_error([d.confidence for d in decisions], right):.3f}",
        "fit": f"{seconds:.1f} s",
        "peak so far": f"{peak / 1e9:.2f} GB",
    }
    if (test["routes"].map(len) == 1).all():
        for parts in (2, 3):
            texts, labels = joined(test, parts)
            row[f"{parts} joined"] = with_interval(rightness(router.classify_batch(texts), labels))
    return row


def hidden_routes(title, data, share):
    """Keep a third of the routes, and every out-of-scope row, from training."""
    hidden = {"general", *sorted(set(data["routes"].str[0]) - {"general"})[1::3]}
    rows, test = halves(data[data["routes"].str[0] != "general"])
    router = fit(rows[~rows["routes"].str[0].isin(hidden)], out_of_scope_share=share)
    outside = test["routes"].str[0].isin(hidden).to_numpy()
    labels = [["general"] if out else r for out, r in zip(outside, test["routes"], strict=True)]
    right = rightness(router.classify_batch(test["query"]), labels)
    return {
        "set": title,
        "out_of_scope_share": share,
        "exact": with_interval(right),
        "in scope": f"{100 * right[~outside].mean():.1f}",
        "hidden routes caught": f"{100 * right[outside].mean():.1f}",
    }


def learning_curve(title, data):
    """Top-1 on the in-scope test rows, as the mean of three draws of examples."""
    rows, test = halves(data[data["routes"].str[0] != "general"])
    row = {"set": title}
    for count in (1, 5, 10, 20, 50):
        scores = []
        for seed in range(3):
            drawn = (
                rows.sample(frac=1, random_state=seed).groupby(rows["routes"].str[0]).head(count)
            )
            sample = test.sample(1_000, random_state=seed)
            decisions = fit(drawn).decide_batch(sample["query"])
            best = [[max(d.scores, key=d.scores.get)] for d in decisions]
            scores.append(rightness(best, sample["routes"]).mean())
        row[f"{count} a route"] = f"{100 * np.mean(scores):.1f}"
    return row


def main():
    sets = {
        "CLINC150 by intent": public_sets.clinc150(by="intent"),
        "CLINC150 by domain": public_sets.clinc150(by="domain"),
        "BANKING77": public_sets.banking77(),
    }
    rows = [whole_set(*item) for item in sets.items()]
    rows.append(whole_set("BANKING77, share 0", sets["BANKING77"], out_of_scope_share=0))
    rows.append(whole_set("NLU++ banking", public_sets.nlupp()))
    print_table("Calibration, fitting and joined requests", rows)
    rows = [hidden_routes(*item, share) for item in sets.items() for share in (0.2, 0.5)]
    print_table("A third of the routes kept from training", rows)
    print_table("Learning curve", [learning_curve(*item) for item in sets.items()])


if __name__ == "__main__":
    main()
