"""Failure stays in its branch, also under load."""

import asyncio
import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from graph_parts import (
    PATIENCE,
    ROUTES,
    FixedRouter,
    ScriptedModel,
    both_ways,
    broken,
    calling,
    desk,
    saying,
    thread,
)
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from routing_lib import Decision, DecisionLog, SetupError


@pytest.fixture
def release():
    """What hung specialists wait for."""
    event = threading.Event()
    yield event
    event.set()


async def cancels_itself(_):
    raise asyncio.CancelledError


@both_ways
@pytest.mark.parametrize(
    ("specialist", "error"),
    [
        (broken, "KeyError: 'secret_table'"),
        (lambda _: None, "TypeError"),
        (lambda _: " ", "ValueError: The answer is empty."),
        (lambda _: next(iter([])), "RuntimeError: StopIteration"),
        (cancels_itself, "RuntimeError"),
    ],
)
def test_a_specialist_that_fails_costs_only_its_part(run, specialist, error):
    output = run(desk({"tech_support": specialist}), {"query": "tech_support faq"})
    assert output["answer"] == (
        "Faq: faq got tech_support faq\n\n"
        "Sorry, we couldn't answer the tech support part of your message. Please try again."
    )
    assert output["errors"]["tech_support"].startswith(error)
    assert list(output["responses"]) == ["faq"]


def test_the_traceback_goes_to_the_log_and_not_to_the_customer(caplog):
    assert "secret_table" not in desk({"faq": broken}).invoke({"query": "faq"})["answer"]
    assert "in broken" in caplog.text


def test_a_refused_key_is_not_repeated(caplog):
    class RefusedError(Exception):
        status_code = 401

    def refused(_):
        raise RefusedError("Bad key: sk-123")

    errors = desk({"faq": refused}).invoke({"query": "faq"})["errors"]
    assert "refused the key" in errors["faq"]
    assert "sk-123" not in errors["faq"] + caplog.text


@both_ways
@pytest.mark.parametrize("options", [{}, {"escalate": False}, {"checkpointer": InMemorySaver()}])
def test_the_cause_of_a_routing_failure_is_in_errors(run, options):
    raised = run(desk(**options), {"query": "boom"}, thread())
    assert raised["errors"] == {"router": "ConnectionError: the router is down"}
    fell_back = FixedRouter(ROUTES, Decision(["faq", "billing"], "unsure", error="no LLM"))
    output = run(desk(router=fell_back, **options), {"query": "?"}, thread())
    assert output["errors"] == {"router": "no LLM"}


@both_ways
def test_a_log_that_cannot_be_written_costs_no_answer(run, tmp_path):
    log = DecisionLog(tmp_path / "log.jsonl")
    log.path.unlink()
    log.path.mkdir()  # permissions would not stop a root user
    graph = desk(log=log, checkpointer=InMemorySaver())
    answered = run(graph, {"query": "billing faq"}, thread())
    run(graph, {"query": "hmm"}, thread())
    resumed = run(graph, Command(resume=["billing", "faq"]), thread())
    for output in answered, resumed:
        assert (list(output["responses"]), list(output["errors"])) == (["billing", "faq"], ["log"])


def test_a_failing_hook_stays_in_its_branch():
    graph = desk(before_route=lambda handoff: broken(handoff) if handoff.route == "faq" else None)
    output = graph.invoke({"query": "billing faq"})
    assert (list(output["responses"]), list(output["errors"])) == (["billing"], ["faq"])


@both_ways
def test_a_mistake_in_the_set_up_is_loud(run):
    def unrecorded(_):
        raise SetupError("no recorded reply")

    with pytest.raises(SetupError):
        run(desk({"faq": unrecorded}), {"query": "billing faq"})


@both_ways
def test_hung_specialists_are_given_up_on_and_async_ones_cancelled(run, release):
    cancelled = threading.Event()

    async def hang(_):
        try:
            await asyncio.sleep(PATIENCE)
        finally:
            cancelled.set()

    graph = desk({"billing": lambda _: release.wait(PATIENCE), "tech_support": hang}, timeout=0.3)
    output = run(graph, {"query": "billing tech_support faq"})
    assert output["errors"] == dict.fromkeys(ROUTES[:2], "TimeoutError: No answer within 0.3 s.")
    assert list(output["responses"]) == ["faq"]
    assert output["answer"].count("taking longer") == 2 and "again" not in output["answer"]
    assert cancelled.wait(PATIENCE / 2)


def test_a_hung_synthesizer_gives_way_to_the_join(release):
    graph = desk(
        synthesizer=ScriptedModel(script=lambda _: str(release.wait(PATIENCE))), timeout=0.3
    )
    assert graph.invoke({"query": "billing faq"})["answer"].startswith("Billing: billing got")


def test_a_late_agent_calls_no_more_tools(release):
    refunds, ended = [], threading.Event()

    def refund():
        """Refund the order."""
        refunds.append(1)

    slow = ScriptedModel(script=lambda m: release.wait(PATIENCE) and calling("refund").script(m))
    agent = create_agent(slow, [refund])

    def specialist(handoff):
        try:
            return agent.invoke({"messages": handoff.messages})
        finally:
            ended.set()

    assert desk({"billing": specialist}, timeout=0.2).invoke({"query": "billing"})["errors"]
    release.set()
    assert ended.wait(PATIENCE)
    assert refunds == []


def test_hung_threads_are_bounded_for_each_specialist(release, monkeypatch):
    monkeypatch.setattr("routing_lib.graph.attempt.MAX_THREADS", 1)
    graph = desk({"billing": lambda _: release.wait(PATIENCE)}, timeout=0.3)
    graph.invoke({"query": "billing"})
    output = graph.invoke({"query": "billing faq"})
    assert "have not returned" in output["errors"]["billing"]
    assert list(output["responses"]) == ["faq"]


def test_a_hung_specialist_does_not_keep_the_process_alive():
    program = """
import time
from graph_parts import ainvoke, desk, invoke
graph = desk({"faq": lambda _: time.sleep(3600)}, timeout=0.05)
assert all(run(graph, {"query": "faq billing"})["errors"] for run in (invoke, ainvoke))
"""
    subprocess.run(
        [sys.executable, "-c", program], cwd=Path(__file__).parent, check=True, timeout=120
    )


def test_async_specialists_keep_their_event_loop_between_sync_calls():
    loops = set()

    async def specialist(handoff):
        loops.add(asyncio.get_running_loop())
        return await saying("Yes.").ainvoke(handoff.messages)

    graph = desk({"faq": specialist})

    async def as_in_a_notebook():
        return graph.invoke({"query": "faq"})

    for output in graph.invoke({"query": "faq"}), asyncio.run(as_in_a_notebook()):
        assert output["usage"]["answering"]["input_tokens"] == 10
    assert len(loops) == 1


def all_in_threads(graph, inputs, configs):
    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(graph.invoke, inputs, configs))


def all_in_one_loop(graph, inputs, configs):
    async def gather():
        return await asyncio.gather(*map(graph.ainvoke, inputs, configs))

    return asyncio.run(gather())


@pytest.mark.parametrize("run_all", [all_in_threads, all_in_one_loop])
def test_200_conversations_with_a_tenth_of_the_calls_going_wrong(run_all, release, caplog):
    caplog.set_level("ERROR", "routing_lib.graph")  # a captured traceback would hold its handoff
    handoffs = []

    def specialist(handoff):
        handoffs.append(weakref.ref(handoff))
        number = handoff.context["number"]
        if (handoff.route, number % 10) == ("billing", 0):
            raise ConnectionError
        if (handoff.route, number % 10) == ("faq", 5):
            release.wait()
        return " ".join(message.text for message in handoff.messages if message.type == "human")

    graph = desk(dict.fromkeys(ROUTES, specialist), checkpointer=InMemorySaver(), timeout=2)
    threads_before, numbers = set(threading.enumerate()), range(200)
    inputs = [{"query": f"billing faq {n}", "context": {"number": n}} for n in numbers]
    for turns in (1, 2):
        release.clear()
        outputs = run_all(graph, inputs, [thread(str(number)) for number in numbers])
        release.set()
        for number, output in enumerate(outputs):
            working = {0: ["faq"], 5: ["billing"]}.get(number % 10, ["billing", "faq"])
            own = " ".join([f"billing faq {number}"] * turns)
            assert output["responses"] == dict.fromkeys(working, own)
        for left in set(threading.enumerate()) - threads_before:
            left.join(PATIENCE)
        assert set(threading.enumerate()) <= threads_before
        gc.collect()
        assert not any(handoff() for handoff in handoffs)
