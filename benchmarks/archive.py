"""Route an archive of distinct queries in one process, then on a local Dask cluster.

python benchmarks/archive.py [--queries 200000] [--workers 2]
"""

import argparse
import os
import random
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import dask
import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client

from routing_lib import TfidfRouter, read_queries

SUPPORT = Path(__file__).parent.parent / "datasets" / "support.csv"
PARTITION_ROWS = 25_000


def write_archive(folder, texts, count):
    """Each query has a typing slip and a number of its own, so new words keep arriving."""
    rng = random.Random(0)

    def ticket(number):
        text = rng.choice(texts)
        slip = rng.randrange(len(text))
        return f"{text[:slip]}{rng.choice('aeinorst')}{text[slip + 1 :]} (ticket {number})"

    folder.mkdir()
    for start in range(0, count, PARTITION_ROWS):
        numbers = range(start, min(start + PARTITION_ROWS, count))
        tickets = pd.DataFrame({"query": map(ticket, numbers)}, index=list(numbers))
        tickets.to_parquet(folder / f"{start:012}.parquet", index=True)


def route(tickets, router):
    routes = router.classify_batch(tickets["query"])
    return tickets.assign(routed_to=["|".join(names) for names in routes])


def seconds_to_route(archive, router, output, scheduler):
    started = perf_counter()
    tickets = dd.read_parquet(archive)
    columns = {"query": str, "routed_to": str}
    routed = tickets.map_partitions(route, dask.delayed(router), meta=columns)
    routed.to_parquet(output, compute_kwargs={"scheduler": scheduler})
    return perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=200_000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()

    data = read_queries(SUPPORT)
    train, unseen = (data[data["split"] == split] for split in ("train", "validation"))
    router = TfidfRouter().fit(train["query"], train["routes"])
    with TemporaryDirectory() as name:
        archive, alone, shared = (Path(name, part) for part in ("archive", "alone", "shared"))
        write_archive(archive, list(unseen["query"]), options.queries)
        with Client(
            n_workers=options.workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
        ) as client:
            on_cluster = seconds_to_route(archive, router, shared, client)
        in_process = seconds_to_route(archive, router, alone, "synchronous")
        routed = pd.read_parquet(shared).sort_index()
        assert routed.equals(pd.read_parquet(alone).sort_index()), "The routes differ."

    assert routed["query"].nunique() == options.queries
    print(f"{len(routed):,} distinct queries of {routed['query'].str.len().mean():.0f} characters")
    print("| run | seconds | queries a second | speed-up |\n|---|---|---|---|")
    for run, seconds in [("one process", in_process), (f"{options.workers} workers", on_cluster)]:
        rate = options.queries / seconds
        print(f"| {run} | {seconds:.1f} | {rate:,.0f} | {in_process / seconds:.2f}× |")


if __name__ == "__main__":
    main()
