"""What `build_graph` costs beside a bare Send graph, and how it holds up under load.

Run `python benchmarks/graph.py`. It exits with 1 if a conversation goes wrong or memory grows.
"""

import asyncio
import gc
import logging
import operator
import statistics
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from routing_lib import Handoff, Router, build_graph

ROUTES = ["billing", "orders", "tech_support"]
MAX_OVERHEAD = 1.5


class NamedRoutes(Router):
    """Costs next to nothing, so that the graph alone is measured."""

    def choose(self, query: str, context: Any) -> list[str]:
        return [word for word in query.split() if word in self.specialists]


class BareState(TypedDict):
    query: str
    routes: list[str]
    answers: Annotated[list[str], operator.add]
    answer: str


def bare_graph(router: Router, is_async: bool) -> Any:
    """The same shape by hand, with no deadline, handoff, history, trace or usage."""

    def route(state: BareState) -> dict[str, Any]:
        return {"routes": router.classify(state["query"])}

    def branch(state: BareState) -> str | list[Send]:
        routes = state["routes"]
        return routes[0] if len(routes) == 1 else [Send(name, state) for name in routes]

    def answer(state: BareState) -> dict[str, Any]:
        return {"answers": ["Done."]} if len(state["routes"]) > 1 else {"answer": "Done."}

    def after_answer(state: BareState) -> str:
        return "join" if len(state["routes"]) > 1 else END

    def join(state: BareState) -> dict[str, Any]:
        return {"answer": "\n\n".join(state["answers"])}

    fitted = as_async if is_async else lambda function: function
    builder = StateGraph(BareState)
    builder.add_node("router", fitted(route)).add_node("join", fitted(join))
    builder.add_edge(START, "router").add_conditional_edges("router", fitted(branch), ROUTES)
    for name in ROUTES:
        builder.add_node(name, fitted(answer))
        builder.add_conditional_edges(name, fitted(after_answer), ["join", END])
    return builder.compile()


def as_async(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    async def wrapper(argument: Any) -> Any:
        return function(argument)

    return wrapper


async def seconds_for(graph: Any, query: str, is_async: bool) -> float:
    started = time.perf_counter()
    await graph.ainvoke({"query": query}) if is_async else graph.invoke({"query": query})
    return time.perf_counter() - started


async def overhead(is_async: bool, count: int, rounds: int = 500) -> bool:
    router, query = NamedRoutes(ROUTES), " ".join(ROUTES[:count])
    specialist = as_async(lambda _: "Done.") if is_async else lambda _: "Done."
    graphs = bare_graph(router, is_async), build_graph(router, dict.fromkeys(ROUTES, specialist))
    # In turns, and the first decile of each, because other processes can only add time.
    times = [[await seconds_for(graph, query, is_async) for graph in graphs] for _ in range(rounds)]
    bare, ours = (
        statistics.quantiles(column, n=10)[0] * 1000 for column in zip(*times, strict=True)
    )
    print(
        f"| {call_name(is_async)} | {count} | {bare:.2f} ms | {ours:.2f} ms | {ours / bare:.2f} |"
    )
    return ours / bare <= MAX_OVERHEAD


async def three_sleepers(is_async: bool) -> bool:
    def sleeper(handoff: Handoff) -> str:
        time.sleep(1)
        return "Done."

    graph = build_graph(NamedRoutes(ROUTES), dict.fromkeys(ROUTES, sleeper))
    seconds = await seconds_for(graph, " ".join(ROUTES), is_async)
    print(f"Three one-second specialists, {call_name(is_async)}: {seconds:.2f} s")
    return seconds < 1.2


async def load(is_async: bool, conversations: int = 200, rounds: int = 4) -> bool:
    """A tenth of the calls go wrong: half of those raise, and half hang until the round ends."""
    round_over = threading.Event()

    def specialist(handoff: Handoff) -> str:
        number = int(handoff.query.split()[-1])
        if handoff.route == "billing" and number % 10 == 0:
            raise ConnectionError
        if handoff.route == "orders" and number % 10 == 5:
            round_over.wait()
        return f"<{number}>"

    graph = build_graph(NamedRoutes(ROUTES), dict.fromkeys(ROUTES, specialist), timeout=3)
    inputs = [{"query": f"billing orders {number}"} for number in range(conversations)]
    readings = []
    tracemalloc.start()
    for _ in range(rounds):
        round_over.clear()
        if is_async:
            outputs = await asyncio.gather(*map(graph.ainvoke, inputs))
        else:
            with ThreadPoolExecutor(conversations) as pool:
                outputs = list(pool.map(graph.invoke, inputs))
        round_over.set()
        right = sum(
            list(output["responses"].values()) == [f"<{number}>"] * (2 if number % 5 else 1)
            for number, output in enumerate(outputs)
        )
        del outputs
        await asyncio.sleep(0.5)
        gc.collect()
        megabytes = tracemalloc.get_traced_memory()[0] / 1e6
        readings.append((right, threading.active_count(), round(megabytes, 2)))
    tracemalloc.stop()
    rights, threads, memory = zip(*readings, strict=True)
    print(f"| {call_name(is_async)} | {rights} | {threads} | {memory} |")
    return (
        min(rights) == conversations and threads[-1] <= threads[1] and memory[-1] < memory[1] + 0.5
    )


def call_name(is_async: bool) -> str:
    return "ainvoke" if is_async else "invoke"


async def main() -> bool:
    logging.getLogger("routing_lib.graph").disabled = True
    modes = (False, True)
    print("| call | routes | bare graph | build_graph | ratio |\n|---|---|---|---|---|")
    met = [await overhead(is_async, count) for is_async in modes for count in (1, 3)]
    print()
    met += [await three_sleepers(is_async) for is_async in modes]
    print("\n| 200 at once | right, by round | threads | MB held |\n|---|---|---|---|")
    sound = [await load(is_async) for is_async in modes]
    if not all(met):  # on a busy machine, that must not stop the other benchmarks
        print("\nA timing target was missed.")
    return all(sound)


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else "The graph failed under load.")
