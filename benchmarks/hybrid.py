"""Is the hybrid as accurate as the better of its parts? Replays recordings/, or goes live.

Run it from the repository: python benchmarks/hybrid.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "notebooks"))

import lineup
import pandas as pd
import recorded

from routing_lib import compare
from routing_lib.public_sets import DataUnavailableError, clinc150

FEW = 10
BUDGET_WITH_FEW = 0.5


def report(title, hybrid, llm, rows):
    result = compare({"tfidf": hybrid.stages[1], "llm": llm, "hybrid": hybrid}, rows)
    table = result.scores[["exact", "low", "high"]] * 100
    table["LLM share"] = result.usage["llm_calls"] / 10
    print(f"\n== {title}: {len(rows)} test rows, LLM {result.models['llm']}")
    print(hybrid.report, table.round(1), sep="\n")
    for part in ("tfidf", "llm"):
        print(result.paired_test("hybrid", part))


def curve(hybrid, rows):
    """Exact match against the LLM's share, as the threshold rises."""
    points = {}
    for hybrid.threshold in (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1):
        result = compare({"hybrid": hybrid}, rows)
        points[hybrid.threshold] = {
            "LLM share": result.usage["llm_calls"]["hybrid"] / 10,
            "exact": result.scores["exact"]["hybrid"] * 100,
        }
    print(pd.DataFrame(points).rename_axis(columns="threshold").round(1))


def run(name, routers, routes, data, rows):
    report(f"{name}, all training rows", routers["hybrid"], routers["llm"], rows)
    few = recorded.few_examples(data, FEW)
    hybrid = lineup.unhinted_hybrid(routes, data, few, name, budget=BUDGET_WITH_FEW)
    report(f"{name}, {FEW} examples a route, no hints", hybrid, routers["llm"], rows)
    curve(hybrid, rows)


def main():
    routes, data = lineup.support()
    print("The support set is model-written and model-labelled.")
    run("support", lineup.support_routers(), routes, data, data[data["split"] == "test"])
    try:
        data = clinc150(by="domain")
    except DataUnavailableError as error:
        print(f"\nSkipped CLINC150. {error}")
    else:
        run("clinc", lineup.clinc_routers(), recorded.clinc_routes(), data, recorded.clinc_sample())


if __name__ == "__main__":
    main()
