"""Write the built-in weights of the decision path, routing_lib/scored/prior.json.

They are fitted, from zero, to how TF-IDF scorers trained on 0 to 200 rows a route do on the other
training rows of the support set. With --check, compare them with the file instead.
"""

import json
import random
import sys
from pathlib import Path

from routing_lib import read_queries, read_routes
from routing_lib.scored.path import DecisionPath
from routing_lib.scored.prior import USUAL_SHARE, prior_models
from routing_lib.scored.router import request_of
from routing_lib.scored.training import LONG_FROM, fit_models, fitted, hints_of, observe
from routing_lib.scored.trials import Kind, Row, Traffic, expected_of_examples, make_trials
from routing_lib.tfidf import TfidfScorer

ROOT = Path(__file__).parent.parent
FILE = ROOT / "routing_lib" / "scored" / "prior.json"


def support_rows():
    table = read_routes(ROOT / "datasets" / "support.toml")
    data = read_queries(ROOT / "datasets" / "support.csv").query("split == 'train'")
    names = [route.name for route in table if route.name != table.default]
    rows = [
        Row(request_of(query), tuple(names.index(name) for name in routes if name in names))
        for query, routes in zip(data["query"], data["routes"], strict=True)
    ]
    return rows, hints_of(table), len(names)


def fit(several_by):
    rows, hints, route_count = support_rows()
    dice, models, seen = random.Random(0), {}, []
    inside = expected_of_examples(rows, joined=True) | {Kind.NOVEL: 0.02}
    for turn, size in enumerate([0, 1, 2, 3, 5, 10, 20, 50, 100, 200, 200, 200]):
        dice.shuffle(rows)
        cut, hidden = size * (route_count + 1), {turn % route_count} if turn % 2 else set()
        kept = [row for row in rows[:cut] + hints if hidden.isdisjoint(row.routes)]
        held_out = [
            row for row in rows[cut:] if {*row.routes} == hidden or not hidden & {*row.routes}
        ]
        path = DecisionPath(fitted(TfidfScorer(), kept, route_count), models, several_by, LONG_FROM)
        seen += observe(path, list(make_trials(held_out[:700], hidden, inside, dice)))
    zero = {name: dict.fromkeys(weights, 0.0) for name, weights in prior_models().items()}
    fit_models(path, seen, Traffic(USUAL_SHARE, inside), zero)
    return models


def main():
    models = fit("cuts") | {"label": fit("labels")["label"]}
    models = {name: {f: round(w, 1) for f, w in each.items()} for name, each in models.items()}
    if "--check" not in sys.argv:
        FILE.write_text(json.dumps(models, indent=2) + "\n")
    saved = prior_models()
    gap = max(abs(weight - saved[name][f]) for name in models for f, weight in models[name].items())
    print(f"The largest difference from {FILE.name} is {gap:.1f}.")


if __name__ == "__main__":
    main()
