"""Streaming, escalation, conversations, and life inside other graphs."""

import asyncio
import operator
import shutil
import subprocess
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import pytest
from graph_parts import (
    PATIENCE,
    ROUTES,
    FixedRouter,
    NamedRouter,
    ScriptedModel,
    both_ways,
    broken,
    desk,
    echo,
    saying,
    thread,
)
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel, ValidationError

from routing_lib import Decision, DecisionLog, InputError, router_node


class TalkativeRouter(NamedRouter):
    def choose(self, query, context):
        saying('{"routes": "JSON"}').invoke(query)
        return super().choose(query, context)


def stream(graph, query):
    return [
        item for _, item in graph.stream({"query": query}, stream_mode="messages", subgraphs=True)
    ]


def astream(graph, query):
    async def collect():
        items = graph.astream({"query": query}, stream_mode="messages", subgraphs=True)
        return [item async for _, item in items]

    return asyncio.run(collect())


def talkative_desk():
    return desk(
        {"billing": create_agent(saying("It is refunded.")), "faq": saying("Within 30 days.")},
        TalkativeRouter(ROUTES),
        before_route=lambda handoff: saying("JSON").invoke("?") and None,
    )


@pytest.mark.parametrize("collect", [stream, astream])
def test_tokens_stream_under_their_route_and_the_routers_never_do(collect):
    items, tokens = collect(talkative_desk(), "billing faq"), defaultdict(list)
    for message, metadata in items:
        if isinstance(message, AIMessageChunk) and message.text:
            tokens[metadata["route"]].append(message.text)
    assert tokens == {"billing": ["It ", "is ", "refunded."], "faq": ["Within ", "30 ", "days."]}
    assert not any("JSON" in message.text for message, _ in items)


def test_the_routers_tokens_stay_out_of_astream_events():
    async def collect():
        events = talkative_desk().astream_events({"query": "faq"})
        return [
            e["data"]["chunk"].text async for e in events if e["event"] == "on_chat_model_stream"
        ]

    assert "".join(asyncio.run(collect())) == "Within 30 days."


@pytest.mark.parametrize(
    ("query", "text"),
    [("billing", "It is refunded."), ("tech_support", "tech_support got tech_support")],
)
def test_a_lone_answer_streams_once(query, text):
    assert "".join(message.text for message, _ in stream(talkative_desk(), query)) == text


@pytest.mark.parametrize("collect", [stream, astream])
def test_a_merge_is_not_streamed_before_it_is_checked(collect):
    [(message, _)] = collect(desk(synthesizer=saying("You get $500.")), "billing faq")
    assert message.text.startswith("Billing: billing got")


def test_a_token_arrives_while_its_specialist_is_still_working():
    arrived = threading.Event()
    graph = desk({"faq": lambda _: saying("Early").invoke("?") and str(arrived.wait(PATIENCE))})
    texts = []
    for message, _ in graph.stream({"query": "faq"}, stream_mode="messages"):
        arrived.set()
        texts.append(message.text)
    assert "".join(texts) == "EarlyTrue"


@pytest.fixture
def graph():
    return desk(checkpointer=InMemorySaver())


@both_ways
@pytest.mark.parametrize(
    ("query", "why", "candidates"),
    [("hmm faq", "unsure", ["faq", "billing"]), ("boom", "the router is down", ["general"])],
)
def test_a_person_routes_what_the_router_cannot(run, query, why, candidates, tmp_path):
    log = DecisionLog(tmp_path / "log.jsonl", log_text=True)
    graph = desk(checkpointer=InMemorySaver(), log=log)
    paused = run(graph, {"query": query}, thread())
    [asked] = paused["__interrupt__"]
    assert (asked.value["query"], asked.value["candidates"]) == (query, candidates)
    assert why in asked.value["why"] and "colleague" in paused["answer"]
    output = run(graph, Command(resume=["tech_support", "faq", "faq"]), thread())
    assert list(output["responses"]) == output["routes"] == ["tech_support", "faq"]
    assert [each["event"] for each in output["events"]][:3] == ["routed", "escalated", "resolved"]
    assert len(log.read()) == 2
    assert log.labelled()["routes"].tolist() == [["tech_support", "faq"]]


@pytest.mark.parametrize("choice", ["biling", [], ["faq", "biling"], 3, {"route": "faq"}])
def test_a_wrong_choice_is_refused_and_can_be_made_again(graph, choice):
    graph.invoke({"query": "hmm"}, thread())
    with pytest.raises(ValidationError):
        graph.invoke(Command(resume=choice), thread())
    assert graph.get_state(thread()).interrupts
    assert graph.invoke(Command(resume="faq"), thread())["answer"] == "faq got hmm"


def test_a_repeated_resume_neither_answers_twice_nor_settles_the_next_escalation(graph):
    graph.invoke({"query": "hmm"}, thread())
    graph.invoke(Command(resume="faq"), thread())
    assert len(graph.invoke(Command(resume="billing"), thread())["messages"]) == 2
    assert "__interrupt__" in graph.invoke({"query": "hmm again"}, thread())


def test_a_late_resume_by_id_leaves_a_later_escalation_waiting(tmp_path):
    async def converse():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "threads.sqlite")) as saver:
            graph = desk(checkpointer=saver)
            [asked] = (await graph.ainvoke({"query": "hmm"}, thread()))["__interrupt__"]
            choice = Command(resume={asked.id: "faq"})
            assert (await graph.ainvoke(choice, thread()))["answer"] == "faq got hmm"
            await graph.ainvoke({"query": "hmm again"}, thread())
            assert "__interrupt__" in await graph.ainvoke(choice, thread())

    asyncio.run(converse())


def test_a_resume_in_a_new_process(tmp_path):
    path = str(tmp_path / "threads.sqlite")
    program = """
import sys
from graph_parts import desk, thread
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
with SqliteSaver.from_conn_string(sys.argv[1]) as saver:
    graph = desk({"faq": lambda h: f"{h.query} {h.context} {len(h.history)}"}, checkpointer=saver)
    print(graph.invoke(Command(resume="faq"), thread())["answer"])
"""
    with SqliteSaver.from_conn_string(path) as saver:
        graph = desk(checkpointer=saver)
        graph.invoke({"query": "billing"}, thread())
        graph.invoke({"query": "hmm", "context": {"customer": "ada"}}, thread())
    resumed = subprocess.run(
        [sys.executable, "-c", program, path],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert (resumed.stdout, resumed.stderr) == ("hmm {'customer': 'ada'} 2\n", "")


@both_ways
@pytest.mark.parametrize(
    "more", [{"query": "tech_support"}, {"messages": [("user", "tech_support")]}]
)
def test_a_message_on_a_paused_thread_joins_the_escalation(run, more):
    router = FixedRouter(ROUTES, Decision(["billing"], "unsure"))
    specialist = {"faq": lambda handoff: f"{handoff.query} {handoff.context}"}
    graph = desk(specialist, router, checkpointer=InMemorySaver())
    run(graph, {"query": "hmm", "context": {"vip": 1}}, thread())
    router.decision = Decision(["tech_support"])
    [asked] = run(graph, more, thread())["__interrupt__"]
    assert asked.value["query"] == "hmm\ntech_support"
    assert asked.value["candidates"] == ["billing", "tech_support"]
    output = run(graph, Command(resume="faq"), thread())
    texts = [message.text for message in output["messages"]]
    assert texts == ["hmm", "tech_support", "hmm\ntech_support {'vip': 1}"]


def test_bad_input_on_a_paused_thread_keeps_the_escalation(graph):
    graph.invoke({"query": "hmm"}, thread())
    assert "limit" in graph.invoke({"query": "x" * 100_001}, thread())["errors"]["input"]
    assert graph.invoke(Command(resume="faq"), thread())["answer"] == "faq got hmm"


@both_ways
@pytest.mark.parametrize("query", ["hmm faq", "boom"])
def test_with_no_checkpointer_the_default_route_answers_and_says_why(run, query):
    output = run(desk({"general": lambda _: "Front desk."}), {"query": query}, thread())
    assert (output["answer"], output["routes"]) == ("Front desk.", ["general"])
    assert "no checkpointer" in output["escalation"]["why"]


def test_without_escalation_the_best_guess_stands():
    graph = desk(checkpointer=InMemorySaver(), escalate=False)
    assert graph.invoke({"query": "hmm faq"}, thread())["answer"] == "faq got hmm faq"


@both_ways
def test_a_specialist_can_interrupt_without_its_sibling_running_twice(run):
    calls = []
    specialists = {
        "billing": lambda _: interrupt("Approve?"),
        "faq": lambda _: calls.append(1) or "Yes.",
    }
    graph = desk(specialists, checkpointer=InMemorySaver())
    assert run(graph, {"query": "billing faq"}, thread())["__interrupt__"][0].value == "Approve?"
    output = run(graph, Command(resume="Approved."), thread())
    assert (output["answer"], calls) == ("Billing: Approved.\n\nFaq: Yes.", [1])


@both_ways
def test_each_turn_starts_clean(run):
    specialists = {"billing": broken, "tech_support": lambda handoff: f"{handoff.context}"}
    graph = desk(specialists, checkpointer=InMemorySaver())
    run(graph, {"query": "billing faq", "context": {"priority": "urgent"}}, thread())
    output = run(graph, {"messages": [("user", "tech_support")]}, thread())
    assert (output["responses"], output["errors"]) == ({"tech_support": "{}"}, {})
    assert [each["event"] for each in output["events"]] == ["routed", "answered"]


def test_specialists_see_the_history_even_when_a_cached_reply_repeats():
    seen, cached = [], AIMessage("Yes.", id="same")
    model = ScriptedModel(script=lambda messages: seen.append([m.text for m in messages]) or cached)
    graph = desk({"faq": model}, checkpointer=InMemorySaver())
    for query in ("faq", "faq", "faq 3"):
        graph.invoke({"query": query}, thread())
    assert seen[-1] == ["faq", "Yes.", "faq", "Yes.", "faq 3"]


def test_a_refused_message_does_not_spoil_the_thread(graph):
    with pytest.raises(InputError):
        graph.invoke({"messages": [("user", "x" * 100_001)]}, thread())
    assert graph.invoke({"query": "faq"}, thread())["answer"] == "faq got faq"


def test_follow_ups_stay_and_a_change_of_topic_moves(graph):
    queries = [
        "billing",
        "yes please",
        "it's A-3391",
        "faq",
        "Who won the football last night, then?",
    ]
    routes = [graph.invoke({"query": query}, thread())["routes"] for query in queries]
    assert routes == [["billing"], ["billing"], ["billing"], ["faq"], ["general"]]


def test_a_router_with_a_confidence_is_told_the_last_routes_and_has_the_last_word():
    router = FixedRouter(ROUTES, Decision(["billing"]))
    graph = desk(router=router)
    messages = graph.invoke({"query": "a refund"})["messages"]
    router.decision = Decision([], confidence=0.9)
    assert graph.invoke({"messages": [*messages, ("user", "a joke")]})["routes"] == ["general"]
    assert router.contexts == [{}, {"previous_routes": ["billing"]}]


class Outer(MessagesState):
    answer: str
    events: Annotated[list, operator.add]


def around(inner):
    builder = StateGraph(Outer).add_node("greet", lambda _: {"events": [{"event": "greeted"}]})
    builder.add_node("desk", inner).add_edge(START, "greet").add_edge("greet", "desk")
    return builder.compile(InMemorySaver())


@both_ways
def test_as_a_subgraph_it_doubles_nothing_and_keeps_follow_ups(run):
    outer = around(desk())
    for text in ("billing", "yes"):
        output = run(outer, {"messages": [("user", text)]}, thread())
    assert [m.text for m in output["messages"]] == [
        "billing",
        "billing got billing",
        "yes",
        "billing got yes",
    ]
    assert [each["event"] for each in output["events"]] == ["greeted", "routed", "answered"] * 2


def test_as_a_subgraph_it_escalates_through_its_parents_checkpointer():
    outer = around(desk())
    assert "__interrupt__" in outer.invoke({"messages": [("user", "hmm")]}, thread())
    with pytest.raises(ValidationError):
        outer.invoke(Command(resume="biling"), thread())
    assert outer.invoke(Command(resume="faq"), thread())["answer"] == "faq got hmm"


def test_a_subgraph_with_its_own_memory_keeps_an_escalation_past_a_new_message():
    router = FixedRouter(ROUTES, Decision([], "unsure"))
    outer = around(desk(router=router, checkpointer=True))
    outer.invoke({"messages": [("user", "hmm")]}, thread())
    router.decision = Decision(["billing"])
    assert "__interrupt__" in outer.invoke({"messages": [("user", "hello?")]}, thread())
    assert outer.invoke(Command(resume="faq"), thread())["answer"] == "faq got hmm\nhello?"


def test_a_new_message_does_not_lose_a_request_that_awaits_approval():
    graph = desk({"billing": lambda _: interrupt("Approve?")}, checkpointer=InMemorySaver())
    graph.invoke({"query": "billing"}, thread())
    assert graph.invoke({"query": "faq"}, thread())["__interrupt__"][0].value == "Approve?"
    assert graph.invoke(Command(resume="Approved."), thread())["routes"] == ["billing", "faq"]


def approving_desk(calls, **options):
    specialists = {
        "billing": lambda handoff: calls.append(handoff.query) or "Refunded.",
        "faq": lambda _: interrupt("approve?"),
    }
    return desk(specialists, **options)


@both_ways
@pytest.mark.parametrize("nested", [False, True])
def test_messages_during_an_approval_do_not_repeat_a_siblings_work(run, nested):
    calls = []
    graph = approving_desk(calls, checkpointer=nested or InMemorySaver())
    graph = around(graph) if nested else graph
    for text in ("billing faq", "thanks!", "hello?"):
        assert "__interrupt__" in run(graph, {"messages": [("user", text)]}, thread())
    output = run(graph, Command(resume="Approved."), thread())
    assert (output["answer"], calls) == ("Billing: Refunded.\n\nFaq: Approved.", ["billing faq"])
    run(graph, {"messages": [("user", "billing")]}, thread())
    assert calls == ["billing faq", "billing"]


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_message_sent_again_and_again_during_an_approval_is_acted_on_once(durability):
    calls = []
    graph = approving_desk(calls, checkpointer=InMemorySaver())
    for _ in range(5):
        graph.invoke({"query": "billing faq"}, thread(), durability=durability)
    assert (graph.invoke(Command(resume="Yes."), thread())["errors"], len(calls)) == ({}, 1)


def test_a_kept_answer_outlasts_an_escalation_and_gives_way_to_a_new_request():
    calls = []
    graph = approving_desk(calls, checkpointer=InMemorySaver())
    for text in ("billing faq", "more billing", "hmm"):
        graph.invoke({"query": text}, thread())
    output = graph.invoke(Command(resume="tech_support"), thread())
    assert list(output["responses"]) == ["tech_support", "billing"]
    assert calls == ["billing faq", "billing faq\nmore billing"]


def overlap_in_threads(graph, working, release):
    with ThreadPoolExecutor() as pool:
        pool.submit(graph.invoke, {"query": "billing"}, thread())
        assert working.wait(PATIENCE)
        second = pool.submit(lambda: list(graph.stream({"query": "thanks!"}, thread())))
        graph.invoke({"query": "faq"}, thread("another customer"))
        release.set()
        second.result()


def overlap_in_one_loop(graph, working, release):
    async def converse():
        first = asyncio.create_task(graph.ainvoke({"query": "billing"}, thread()))
        assert await asyncio.to_thread(working.wait, PATIENCE)
        given_up = asyncio.create_task(graph.ainvoke({"query": "never mind"}, thread()))
        second = asyncio.create_task(graph.ainvoke({"query": "thanks!"}, thread()))
        await graph.ainvoke({"query": "faq"}, thread("another customer"))
        given_up.cancel()
        await graph.ainvoke({"query": "faq"}, thread("another customer"))
        release.set()
        await asyncio.gather(first, second)

    asyncio.run(converse())


@pytest.mark.parametrize("overlap", [overlap_in_threads, overlap_in_one_loop])
def test_a_second_message_waits_for_the_first_reply(overlap):
    working, release = threading.Event(), threading.Event()

    def billing(handoff):
        working.set()
        return release.wait(PATIENCE) and echo(handoff)

    graph = desk({"billing": billing}, checkpointer=InMemorySaver())
    overlap(graph, working, release)
    texts = [message.text for message in graph.get_state(thread()).values["messages"]]
    assert texts == ["billing", "billing got billing", "thanks!", "billing got thanks!"]


def test_a_caller_can_resume_while_it_is_still_reading_the_stream(graph):
    answers = [
        graph.invoke(Command(resume="faq"), thread())["answer"]
        for update in graph.stream({"query": "hmm"}, thread(), durability="sync")
        if "__interrupt__" in update
    ]
    assert answers == ["faq got hmm"]


@pytest.fixture
def old_threads(tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures/format-1/threads.sqlite", tmp_path)
    with SqliteSaver.from_conn_string(path) as saver:
        yield saver


def test_threads_of_0_1_0_go_on(old_threads):
    graph = desk(checkpointer=old_threads)
    before = graph.get_state(thread("finished")).values
    output = graph.invoke({"query": "yes please"}, thread("finished"))
    assert (output["routes"], output["messages"][:-2]) == (before["routes"], before["messages"])
    [asked] = graph.get_state(thread("waiting")).interrupts
    output = graph.invoke(Command(resume="faq"), thread("waiting"))
    assert output["answer"] == f"faq got {asked.value['query']}"


@pytest.mark.parametrize("meanwhile", [[], ["thanks!"]])
def test_an_approval_of_0_1_0_resumes_without_repeating_its_sibling(old_threads, meanwhile):
    calls = []
    graph = approving_desk(calls, checkpointer=old_threads)
    for text in meanwhile:
        graph.invoke({"query": text}, thread("approval"))
    output = graph.invoke(Command(resume="Approved."), thread("approval"))
    assert (set(output["responses"]), calls) == ({"billing", "faq"}, [])
    assert output["responses"]["faq"] == "Approved."


@both_ways
def test_the_router_node_writes_only_what_the_state_has(run):
    class Ticket(BaseModel):
        query: str
        routes: list[str] = []

    builder = StateGraph(Ticket).add_node(router_node(NamedRouter(ROUTES)))
    output = run(builder.add_edge(START, "router").compile(), {"query": "faq"})
    assert output == {"query": "faq", "routes": ["faq"]}
