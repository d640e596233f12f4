"""Is the hybrid as accurate as the better of its parts? Replays recordings/, or goes live.

Run it from the repository: python benchmarks/hybrid.py
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "notebooks"))

import recorded

from routing_lib import HybridRouter, TfidfRouter, compare, public_sets, read_queries, read_routes


def run(name, routes, data):
    test = data[data["split"] == "test"]
    for title, rows in [
        ("all training rows", data[data["split"] == "train"]),
        ("ten examples a route", recorded.few_examples(data, 10)),
    ]:
        hybrid = HybridRouter([TfidfRouter(routes), recorded.llm_router(routes, name)])
        tfidf, llm = hybrid.fit(rows["query"], rows["routes"]).stages
        result = compare({"tfidf": tfidf, "llm": llm, "hybrid": hybrid}, test)
        table = result.scores[["exact", "low", "high"]] * 100
        table["LLM share"] = result.usage["llm_calls"] / 10
        print(f"\n## {name}, {title}: {len(test)} test rows, LLM {result.models['llm']}\n")
        print(hybrid.report, table.round(1), sep="\n")
        for part in ("tfidf", "llm"):
            print(result.paired_test("hybrid", part))


def main():
    print("The support set is model-written and model-labelled.")
    datasets = Path(__file__).parent.parent / "datasets"
    run("support", read_routes(datasets / "support.toml"), read_queries(datasets / "support.csv"))
    if public_sets.on_disk():
        run("clinc", *recorded.clinc())
    else:
        print(f"\nSkipped CLINC150. {public_sets.HOW_TO_GET}")


if __name__ == "__main__":
    main()
