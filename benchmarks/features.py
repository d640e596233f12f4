"""Time every feature through every interface, on small and large inputs.

Queries are drawn from an invented language with Zipf's law, so nothing was tuned to them. The
emails are real corefx tickets, each in a made-up signature, footer and quoted history.
"""

import asyncio
import random
import subprocess
import sys
from functools import partial
from itertools import accumulate, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from langchain_core.language_models import FakeListChatModel
from measures import cpu_seconds, median_seconds, print_table
from wrappings import WRAPPINGS

from routing_lib import (
    Decision,
    DecisionLog,
    EmbeddingRouter,
    HybridRouter,
    KeywordRouter,
    LLMRouter,
    Route,
    TfidfRouter,
    build_graph,
    compare,
    load_router,
    public_sets,
    read_queries,
    teach,
)
from routing_lib.evaluation import format_seconds, suspect_labels
from routing_lib.routes import as_table

SIZES = [(3, 30), (3, 20_000), (500, 5_000)]
FORMATS = ["csv", "xlsx", "jsonl"]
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


def through_each_interface(name, router, training, queries, folder):
    fit = timed(partial(router.fit, *training))
    queries = queries[: 100 if "llm" in name or "embedding" in name else None]
    graph = build_graph(router, dict.fromkeys(router.specialists, lambda _: "done"))
    router.save(folder / name)
    router.classify_batch(queries[:100])  # the first batch builds an index

    async def one_by_one():
        for text in queries:
            await router.aclassify(text)

    def each(job):
        return format_seconds(cpu_seconds(job)[1] / len(queries))

    return {
        "router": name,
        "fit": fit,
        "classify": format_seconds(median_seconds(router.classify, queries)),
        "decide": format_seconds(median_seconds(router.decide, queries)),
        "classify_batch, each": each(lambda: router.classify_batch(queries)),
        "decide_batch, each": each(lambda: router.decide_batch(queries)),
        "async, each": each(lambda: asyncio.run(one_by_one())),
        "2,000 characters": format_seconds(median_seconds(router.classify, [email(2_000)] * 3)),
        "20,000": format_seconds(median_seconds(router.classify, [email(20_000)] * 3)),
        "graph": format_seconds(median_seconds(lambda q: graph.invoke({"query": q}), queries[:20])),
        "load": timed(lambda: load_router(folder / name, model=getattr(router, "model", None))),
    }


def library(title, routes, training, queries, folder):
    reply = f'{{"routes": ["{routes[0].name}"]}}'
    routers = {
        "keyword": KeywordRouter(routes),
        "tfidf": TfidfRouter(routes),
        "llm": LLMRouter(routes, FakeListChatModel(responses=[reply])),  # so the time is all ours
        "hybrid": HybridRouter([KeywordRouter(routes), TfidfRouter(routes)]),
    }
    if len(training[0]) < 1_000:
        routers["embedding"] = EmbeddingRouter(routes)
    table = [through_each_interface(*named, training, queries, folder) for named in routers.items()]
    print_table(title, table)


def invented(route_count, row_count, folder):
    routes = [Route(f"route{n}", keywords=topic(n)[10:20]) for n in range(route_count)]
    queries = [query(number % route_count, 5) for number in range(2_000)]
    title = f"{route_count} routes, {row_count:,} training rows"
    library(title, routes, rows(route_count, row_count), queries, folder)


def emails(folder):
    data, wrappers = public_sets.corefx(), cycle(WRAPPINGS["all together"])
    data["query"] = [next(wrappers)(text) for text in data["query"]]
    train, test = (data[data["split"] == split] for split in ("train", "test"))
    routes = [Route(name, keywords=[name]) for name in sorted(set(data["routes"].str[0]))]
    training = list(train["query"]), list(train["routes"])
    library("corefx tickets as emails", routes, training, list(test["query"]), folder)


def other_features(route_count, row_count, folder):
    queries, labels = rows(route_count, row_count)
    data = pd.DataFrame({"query": queries, "routes": [[label] for label in labels]})
    names, flat = sorted(set(labels)), data.assign(routes=labels)
    flat.to_csv(folder / "rows.csv", index=False)
    flat.to_excel(folder / "rows.xlsx", index=False)
    flat.to_json(folder / "rows.jsonl", orient="records", lines=True)
    log = DecisionLog(folder / f"{row_count}.jsonl", log_text=True)
    ask = dict(zip(queries, labels, strict=True)).get
    routers = {"keyword": KeywordRouter(names)}
    jobs = {
        **{f"read {kind}": partial(read_queries, folder / f"rows.{kind}") for kind in FORMATS},
        "log every row": lambda: [log.record(text, Decision(names[:1])) for text in queries],
        "the log's summary": log.summary,
        "compare, one router": lambda: str(compare(routers, data)),
        "suspect_labels": partial(suspect_labels, data, as_table(names)),
        "teach, by words": partial(teach, names, queries, ask, embeddings=False),
    }
    return {"routes, rows": f"{route_count}, {row_count:,}"} | {n: timed(jobs[n]) for n in jobs}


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
    queries, labels = rows(route_count, row_count)
    pd.DataFrame({"query": queries, "label": labels}).to_csv(file, index=False)
    return {
        "routes, rows": f"{route_count}, {row_count:,}",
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
        folder = Path(name)
        for size in SIZES:
            invented(*size, folder)
        emails(folder)
        print_table("Other features", [other_features(*size, folder) for size in SIZES])
        print_table("The commands", [commands(*size, folder) for size in SIZES])
    largest_fit()


if __name__ == "__main__":
    main()
