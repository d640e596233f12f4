"""Write the built-in weights of the decision path, routing_lib/scored/prior.json.

They are fitted, from zero, to how TF-IDF scorers trained on 1 to 200 rows a route do on the other
training rows of the support set.
"""

import json
import random
from itertools import product
from pathlib import Path

from routing_lib import read_queries, read_routes
from routing_lib.scored.calibration import observe
from routing_lib.scored.path import DecisionPath
from routing_lib.scored.prior import USUAL_SHARE, prior_models
from routing_lib.scored.router import request_of
from routing_lib.scored.training import LONG_FROM, fit_models, fitted, hints_of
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
    for size, count, described in product([1, 2, 5, 10, 30, 200], [2, 4, route_count], [0, 1]):
        # The last of the routes that are drawn may be kept from training.
        routes = dice.sample(range(route_count), count + (count < route_count))
        taught, hidden = set(routes[:count]), set(routes[count:])
        dice.shuffle(rows)
        own = [row for row in rows if taught.issuperset(row.routes)]
        cut = min(size * (count + 1), len(own) * 3 // 4)
        kept = own[:cut] + [hint for hint in hints * described if taught.issuperset(hint.routes)]
        # A keyword stands for the shortest kind of query, which the support set lacks.
        brief = [
            hint for hint in hints * (1 - described) if hint.routes and hint.routes[0] in taught
        ]
        held_out = own[cut:][:200] + dice.sample(brief, len(brief) // 2)
        held_out += [row for row in rows if hidden and set(row.routes) == hidden][:30]
        scorer = fitted(TfidfScorer(), kept, route_count)
        path = DecisionPath(scorer, route_count, models, several_by, LONG_FROM)
        seen += observe(path, list(make_trials(held_out, hidden, inside, dice)))
    zero = {name: dict.fromkeys(weights, 0.0) for name, weights in prior_models().items()}
    fit_models(path, seen, Traffic(USUAL_SHARE, inside), zero)
    return models


def main():
    models = fit("cuts") | {"label": fit("labels")["label"]}
    models = {name: {f: round(w, 1) for f, w in each.items()} for name, each in models.items()}
    saved = prior_models()
    FILE.write_text(json.dumps(models, indent=2) + "\n")
    gap = max(abs(weight - saved[name][f]) for name in models for f, weight in models[name].items())
    print(f"Wrote {FILE.name}. The largest change in a weight was {gap:.1f}.")


if __name__ == "__main__":
    main()
