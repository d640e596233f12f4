"""Time every feature through every interface, on small and large made-up inputs.

Queries are drawn from an invented language with Zipf's law, so nothing was tuned to them.
"""

import asyncio
import csv
import random
import subprocess
import sys
from functools import partial
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from langchain_core.language_models import FakeListChatModel
from measures import cpu_seconds, median_seconds, print_table

from routing_lib import (
    HybridRouter,
    KeywordRouter,
    LLMRouter,
    Route,
    TfidfRouter,
    build_graph,
    compare,
    load_router,
    read_queries,
)
from routing_lib.evaluation import format_seconds

SIZES = [(3, 30), (3, 20_000), (500, 5_000)]
COMMAND = Path(sys.executable).with_name("routing-lib")
GENERATOR = random.Random(0)
WORDS = ["".join(GENERATOR.choices("aeioubcdfgklmnprstv", k=3 + i % 6)) for i in range(30_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def topic(route):
    return WORDS[1_000 + 20 * route : 1_030 + 20 * route]  # neighbours share a third


def query(route, length):
    words = GENERATOR.choices(WORDS, cum_weights=ZIPF, k=length - 3)
    words += GENERATOR.choices(topic(route), k=3)
    return " ".join(GENERATOR.sample(words, length))


def email(characters):
    sentences = [query(0, 12) for _ in range(characters // 50)]
    return ". ".join(sentences)[:characters]


def rows(routes, count):
    numbers = [number % routes for number in range(count)]
    return [query(n, GENERATOR.randint(5, 15)) for n in numbers], [f"route{n}" for n in numbers]


def timed(job):
    return format_seconds(cpu_seconds(job)[1])


def through_each_interface(name, router, fit_time, folder):
    routes = len(router.specialists)
    short = [query(number % routes, 5) for number in range(40 if name == "llm" else 2_000)]
    graph = build_graph(router, dict.fromkeys(router.specialists, lambda _: "done"))
    router.save(folder / name)
    router.classify_batch([query(0, 5) for _ in range(50)])  # the first batch builds an index

    async def one_by_one():
        for text in short:
            await router.aclassify(text)

    def each(job):
        return format_seconds(cpu_seconds(job)[1] / len(short))

    return {
        "router": name,
        "fit": format_seconds(fit_time),
        "classify": format_seconds(median_seconds(router.classify, short)),
        "decide": format_seconds(median_seconds(router.decide, short)),
        "batch, each": each(lambda: router.classify_batch(short)),
        "async, each": each(lambda: asyncio.run(one_by_one())),
        "2,000 characters": format_seconds(median_seconds(router.classify, [email(2_000)] * 3)),
        "20,000": format_seconds(median_seconds(router.classify, [email(20_000)] * 3)),
        "graph": format_seconds(median_seconds(lambda q: graph.invoke({"query": q}), short[:20])),
        "load": timed(lambda: load_router(folder / name, model=getattr(router, "model", None))),
    }


def library(route_count, row_count, folder):
    routes = [Route(f"route{n}", keywords=topic(n)[10:20]) for n in range(route_count)]
    model = FakeListChatModel(responses=['{"routes": ["route0"]}'])  # so the time is all ours
    routers = {
        "keyword": KeywordRouter(routes),
        "tfidf": TfidfRouter(routes),
        "llm": LLMRouter(routes, model),
        "hybrid": HybridRouter([KeywordRouter(routes), TfidfRouter(routes)]),
    }
    training, table = rows(route_count, row_count), []
    for name, router in routers.items():
        _, fit_time = cpu_seconds(partial(router.fit, *training))
        table.append(through_each_interface(name, router, fit_time, folder))
    queries, labels = rows(route_count, 2_000)
    test = pd.DataFrame({"query": queries, "routes": [[label] for label in labels]})
    del routers["llm"]
    print_table(f"{route_count} routes, {row_count:,} training rows", table)
    print(f"\n`compare` on 2,000 rows: {timed(lambda: str(compare(routers, test)))}")


def largest_fit():
    router, training = TfidfRouter(), rows(20, 200_000)
    print(f"\nFitting TF-IDF on 20 routes and 200,000 rows: {timed(lambda: router.fit(*training))}")


def keyword_counts():
    queries, row = [query(0, 10) for _ in range(2_000)], {"keywords": "`classify`"}
    for count in (20, 500, 5_000):
        words = WORDS[-count:]
        router = KeywordRouter([Route(f"route{n}", keywords=words[n::10]) for n in range(10)])
        row[f"{count:,}"] = format_seconds(median_seconds(router.classify, queries))
    print_table("Keywords", [row])


def command(*arguments):
    run = partial(subprocess.run, check=True, capture_output=True)
    return format_seconds(median_seconds(run, [[COMMAND, *arguments]]))


def commands(route_count, row_count, folder):
    file, model = folder / "rows.csv", folder / "model"
    with file.open("w", newline="") as text:
        csv.writer(text).writerows(
            [("query", "label"), *zip(*rows(route_count, row_count), strict=True)]
        )
    return {
        "routes": route_count,
        "rows": f"{row_count:,}",
        "read_queries": timed(lambda: read_queries(file)),
        "train": command("train", file, "-o", model),
        "classify one": command("classify", model, query(0, 5)),
        "classify the file": command("classify", model, "--file", file),
        "compare with report": command("compare", file, "--report", folder / "report.html"),
    }


def main():
    run = partial(subprocess.run, check=True)
    start = median_seconds(run, [[sys.executable, "-c", "import routing_lib"]] * 5)
    print(f"Starting Python and importing routing_lib: {format_seconds(start)}")
    keyword_counts()
    with TemporaryDirectory() as name:
        for size in SIZES:
            library(*size, Path(name))
        sizes = [(3, 30), (3, 20_000), (500, 5_000)]
        print_table("The commands", [commands(*size, Path(name)) for size in sizes])
    largest_fit()


if __name__ == "__main__":
    main()
