"""Is the hybrid as accurate as the better of its parts? Replays recordings/, or goes live.

Run it from the repository: python benchmarks/hybrid.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "notebooks"))

import lineup
import recorded

from routing_lib import compare, public_sets


def report(title, hybrid, llm, rows):
    result = compare({"tfidf": hybrid.stages[1], "llm": llm, "hybrid": hybrid}, rows)
    table = result.scores[["exact", "low", "high"]] * 100
    table["LLM share"] = result.usage["llm_calls"] / 10
    print(f"\n## {title}: {len(rows)} test rows, LLM {result.models['llm']}\n")
    print(hybrid.report, table.round(1), sep="\n")
    for part in ("tfidf", "llm"):
        print(result.paired_test("hybrid", part))


def run(name, routers, routes, data, rows):
    report(f"{name}, all training rows", routers["hybrid"], routers["llm"], rows)
    few = lineup.hybrid_with_few(routes, data, name)
    report(f"{name}, ten examples a route", few, routers["llm"], rows)
    print((100 * lineup.curve(few, rows, [0, 0.3, 0.4, 0.5, 0.6, 0.8, 1])).round(1))


def main():
    routes, data = lineup.support()
    print("The support set is model-written and model-labelled.")
    run("support", lineup.support_routers(), routes, data, data[data["split"] == "test"])
    if not public_sets.on_disk():
        print(f"\nSkipped CLINC150. {public_sets.HOW_TO_GET}")
        return
    data = public_sets.clinc150(by="domain")
    run("clinc", lineup.clinc_routers(), recorded.clinc_routes(), data, recorded.clinc_sample())


if __name__ == "__main__":
    main()
