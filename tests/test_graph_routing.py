"""Routing, branching, the kinds of specialist, the handoff and synthesis."""

import json
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from graph_parts import (
    PATIENCE,
    ROUTES,
    FixedRouter,
    NamedRouter,
    ScriptedModel,
    both_ways,
    broken,
    calling,
    desk,
    echo,
    saying,
    thread,
)
from langchain.agents import AgentState, create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel
from typing_extensions import TypedDict

from routing_lib import Decision, Handoff, InputError, KeywordRouter, Rule, build_graph
from routing_lib.graph import find_entities


def nodes_run(graph, query):
    return [name for update in graph.stream({"query": query}) for name in update]


def test_one_route_ends_at_its_specialist():
    graph = desk(synthesizer=saying("merged"))
    assert isinstance(graph, CompiledStateGraph)
    assert nodes_run(graph, "billing") == ["router", "billing"]
    assert graph.invoke({"query": "billing"})["answer"] == "billing got billing"


def test_several_routes_join_exactly_once():
    first, *branches, last = nodes_run(desk(), "faq billing")
    assert (first, sorted(branches), last) == ("router", ["billing", "faq"], "join")


@both_ways
def test_more_branches_than_a_thread_pool_holds_run_at_once(run):
    routes = [f"route{number}" for number in range(40)]
    everyone = threading.Barrier(len(routes), timeout=PATIENCE)
    graph = build_graph(NamedRouter(routes), dict.fromkeys(routes, lambda _: str(everyone.wait())))
    assert list(run(graph, {"query": " ".join(routes)})["responses"]) == routes


@both_ways
def test_the_output_splits_usage_between_routing_and_answering(run):
    decision = Decision(["faq", "billing"], llm_calls=1, input_tokens=7, output_tokens=1, cost=0.5)
    essay = "word " * 5000
    graph = desk(
        {"faq": saying(essay), "billing": lambda handoff: saying("Done.").invoke("?").text},
        FixedRouter(ROUTES, decision),
        prices={"scripted": (1000, 5000)},
    )
    output = run(graph, {"query": "anything"})
    assert output["routes"] == output["decision"]["routes"] == ["faq", "billing"]
    assert output["responses"] == {"faq": essay, "billing": "Done."}
    assert output["answer"] == f"Faq: {essay}\n\nBilling: Done."
    assert [each["event"] for each in output["events"]] == [
        "routed",
        "answered",
        "answered",
        "joined",
    ]
    routing, answering = output["usage"]["routing"], output["usage"]["answering"]
    assert min(routing.pop("seconds"), answering.pop("seconds")) > 0
    assert routing == {"llm_calls": 1, "input_tokens": 7, "output_tokens": 1, "cost": 0.5}
    assert answering == {"llm_calls": 2, "input_tokens": 20, "output_tokens": 4, "cost": 0.04}
    del output["messages"]
    assert json.loads(json.dumps(output)) == output


@pytest.mark.parametrize(
    ("prices", "cost"), [(None, None), ({"other": (1, 1)}, None), ((1e5, 0), 1)]
)
def test_a_cost_without_a_price_is_unknown(prices, cost):
    output = desk({"faq": saying("Yes.")}, prices=prices).invoke({"query": "faq"})
    assert output["usage"]["answering"]["cost"] == cost


def test_context_reaches_the_metadata_rules():
    router = KeywordRouter(ROUTES, rules=[Rule("faq", lambda context: context.get("vip"))])
    assert desk(router=router).invoke({"query": "hi", "context": {"vip": True}})["routes"] == [
        "faq"
    ]


@dataclass(slots=True)
class Caller:
    vip: object


class CallerModel(BaseModel):
    vip: object


@both_ways
@pytest.mark.parametrize("kind", [dict, Caller, CallerModel])
def test_langgraphs_own_context_reaches_rules_and_handoffs_and_is_not_checkpointed(run, kind):
    connection, seen = threading.Lock(), []
    router = KeywordRouter(ROUTES, rules=[Rule("faq", lambda context: context.get("vip"))])
    graph = desk(
        {"faq": create_agent(saying("Yes."))},
        router,
        before_route=lambda handoff: seen.append(handoff.context),
        checkpointer=InMemorySaver(),
    )
    question = {"query": "hi", "context": {"plan": "Plus"}}
    assert run(graph, question, thread(), context=kind(vip=connection))["answer"] == "Yes."
    assert seen == [{"plan": "Plus", "vip": connection}]


@both_ways
def test_numpy_numbers_in_the_context_survive_a_checkpoint(run):
    class WithContext(AgentState):
        context: dict

    graph = desk(
        {"faq": create_agent(saying("Yes."), state_schema=WithContext), "billing": repr},
        before_route=lambda handoff: handoff.context.update(risk=np.float64(0.1)),
        checkpointer=InMemorySaver(),
    )
    context = {"spent": np.float64(9.5), "orders": [{"count": np.int64(2)}]}
    output = run(graph, {"query": "faq billing", "context": context}, thread())
    assert output["errors"] == {}
    assert "'spent': 9.5, 'orders': [{'count': 2}]" in output["responses"]["billing"]


def test_numpy_scores_survive_a_checkpoint():
    decision = Decision(["faq"], confidence=np.float64(0.5), scores={"faq": np.float32(0.5)})
    graph = desk(router=FixedRouter(ROUTES, decision), checkpointer=InMemorySaver())
    assert graph.invoke({"query": "?"}, thread())["decision"]["scores"] == {"faq": 0.5}


@pytest.mark.parametrize("default", ["general", None])
@pytest.mark.parametrize("query", ["the weather", " "])
def test_a_query_that_fits_nothing_gets_a_polite_reply(default, query):
    output = desk(router=NamedRouter(ROUTES, default=default)).invoke({"query": query})
    assert output["routes"] == ([default] if default else [])
    assert [message.text for message in output["messages"]] == [query, output["answer"]]
    assert "Could you tell me more?" in output["answer"]


def test_any_string_can_name_a_route():
    routes = ["router", "join", "person", "__end__", "__start__", "a:b", "a|b", "a b", "a%20b"]
    routes += ["route router", "answer", "messages", "configurable", "checkpoint_id", "退款"]
    specialists = dict.fromkeys(routes, lambda handoff: handoff.route)
    for chosen in [routes, *([route] for route in routes)]:
        graph = build_graph(FixedRouter(routes, Decision(chosen)), specialists)
        assert graph.invoke({"query": "?"})["responses"] == {route: route for route in chosen}


@pytest.mark.parametrize(
    ("build", "culprit"),
    [
        (lambda: build_graph(NamedRouter(ROUTES), {"billing": echo}), "'tech_support', 'faq'"),
        (lambda: desk({"biling": echo}), "'biling' has no route"),
        (lambda: desk({"faq": "text"}), "'faq' must be an agent"),
        (lambda: build_graph(NamedRouter(ROUTES), [echo]), "must be a dict"),
        (lambda: build_graph(echo, {}), "must be a Router"),
        (lambda: desk(timeout=0), "timeout"),
        (lambda: desk(synthesizer="gpt"), "synthesizer"),
        (lambda: desk(before_route=3), "before_route"),
        (lambda: desk(prices={"model": 3}), "prices"),
    ],
)
def test_a_mistake_is_named_when_the_graph_is_built(build, culprit):
    with pytest.raises(InputError, match=culprit):
        build()


def test_a_route_gained_later_is_not_dropped_silently():
    router = NamedRouter(ROUTES)
    graph = desk(router=router)
    router.table = NamedRouter([*ROUTES, "sales"]).table
    with pytest.raises(InputError, match="sales"):
        graph.invoke({"query": "faq sales"})


@both_ways
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"question": "faq"}, "Pass a 'query'"),
        ({"messages": [AIMessage("faq")]}, "Pass a 'query'"),
        ({"query": 3}, "must be a string"),
        ({"query": "x" * 100_001}, "limit"),
        ({"query": "faq", "context": "vip"}, "must be a dict"),
    ],
)
def test_bad_input_is_named(run, given, cause):
    with pytest.raises(InputError, match=cause):
        run(desk(), given)


class Question(TypedDict):
    part: str
    answer: str


async def async_function(handoff):
    return handoff.query


class AsyncCallable:
    async def __call__(self, handoff):
        return handoff.query


def repeat_query():
    """Repeat the query."""
    return "faq"


def subgraph():
    builder = StateGraph(Question).add_node("copy", lambda state: {"answer": state["part"]})
    return builder.add_edge(START, "copy").compile()


parrot = ScriptedModel(script=lambda messages: messages[-1].text)
KINDS = {
    "function": lambda handoff: handoff.query,
    "async function": async_function,
    "async callable": AsyncCallable(),
    "function that returns a coroutine": lambda handoff: async_function(handoff),
    "RunnableLambda": RunnableLambda(lambda handoff: handoff.query),
    "chat model": parrot,
    "wrapped model": parrot.with_retry().with_fallbacks([parrot]) | StrOutputParser(),
    "prompt chain": ChatPromptTemplate([("user", "{query}")]) | parrot,
    "agent": create_agent(calling("repeat_query"), [repeat_query]),
    "subgraph": subgraph(),
}


@both_ways
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_specialist_answers(run, kind):
    output = run(desk({"faq": KINDS[kind]}), {"query": "faq"})
    assert (output["answer"], output["errors"]) == ("faq", {})


def test_an_agent_shows_as_a_subgraph_and_its_tools_in_the_trace():
    graph = desk({"faq": KINDS["agent"]})
    assert [name for name, _ in graph.get_subgraphs()] == ["faq"]
    assert graph.invoke({"query": "faq"})["events"][-1]["tools"] == ["repeat_query"]


def handoffs_for(given, router=None, **options):
    seen = {}

    def keep(handoff):
        seen[handoff.route] = handoff
        return "Done."

    desk(dict.fromkeys(ROUTES, keep), router, **options).invoke(given)
    return seen


def test_the_handoff():
    query = "A-3391 cost $12.50 twice, and it crashes"
    decision = Decision(["billing", "tech_support"], parts={"billing": "A-3391 cost $12.50 twice"})
    history = [HumanMessage("Hello", id="1"), AIMessage("Hi", id="2")]
    given = {"messages": [*history, ("user", query)], "context": {"tier": "plus"}}
    seen = handoffs_for(given, FixedRouter(ROUTES, decision))
    entities = {"order_numbers": ["A-3391"], "amounts": ["$12.50"], "emails": []}
    part = decision.parts["billing"]
    assert seen["billing"] == Handoff("billing", query, part, entities, {"tier": "plus"}, history)
    request, background = seen["billing"].messages[-1].text.split("\n\n")
    assert request == part and query in background
    assert seen["tech_support"].part == seen["tech_support"].messages[-1].text == query


def test_a_picture_reaches_the_specialist():
    content = [{"type": "text", "text": "faq"}, {"type": "image", "base64": "AA=="}]
    assert (
        handoffs_for({"messages": [HumanMessage(content)]})["faq"].messages[-1].content == content
    )


def enrich_in_place(handoff):
    handoff.context[handoff.route] = True


async def enrich_by_copy(handoff):
    return Handoff(**{**vars(handoff), "context": {handoff.route: True}})


@both_ways
@pytest.mark.parametrize("hook", [enrich_in_place, enrich_by_copy])
def test_a_hook_and_an_extractor_change_each_handoff_apart(run, hook):
    graph = desk(
        dict.fromkeys(ROUTES, lambda handoff: f"{[*handoff.context]} {handoff.entities['words']}"),
        before_route=hook,
        extract_entities=lambda query: {"words": query.split()[:1]},
    )
    responses = run(graph, {"query": "billing faq"})["responses"]
    assert responses == {"billing": "['billing'] ['billing']", "faq": "['faq'] ['billing']"}


@pytest.mark.parametrize(
    ("text", "kind", "found"),
    [
        ("it's A-3391, yes A-3391.", "order_numbers", ["A-3391"]),
        (
            "#48213, order 55012, order number is 77001",
            "order_numbers",
            ["48213", "55012", "77001"],
        ),
        ("订单A-3391到了吗", "order_numbers", ["A-3391"]),
        ("order 3 bulbs on 2026-03-14, call 555-0100, jo-1234@example.com", "order_numbers", []),
        ("$1,299.00, then €5 and £ 3.5.", "amounts", ["$1,299.00", "€5", "£ 3.5"]),
        ("12,50 € or 20 dollars or USD 7", "amounts", ["12,50 €", "20 dollars", "USD 7"]),
        ("version 4.2 on A-3391 $20", "amounts", ["$20"]),
        ("Write to <a.b+c@mail.example.com>.", "emails", ["a.b+c@mail.example.com"]),
        ("1" * 50_000 + "a." * 25_000, "emails", []),
    ],
    ids=lambda value: str(value)[:20],
)
def test_entities(text, kind, found):
    assert find_entities(text)[kind] == found


def test_the_join_keeps_route_order_whoever_finishes_first():
    second_done = threading.Event()
    specialists = {
        "tech_support": lambda _: second_done.wait(PATIENCE) and "Restart it.",
        "billing": lambda _: second_done.set() or "Refunded.",
    }
    answer = desk(specialists).invoke({"query": "tech_support billing"})["answer"]
    assert answer == "Tech support: Restart it.\n\nBilling: Refunded."


@both_ways
def test_a_synthesizer_merges_and_a_missing_part_is_still_owned_up_to(run):
    graph = desk({"faq": broken}, synthesizer=saying("BILLING GOT it and TECH_SUPPORT GOT it."))
    output = run(graph, {"query": "billing faq tech_support"})
    merged, apology = output["answer"].rsplit("\n\n", 1)
    assert "BILLING GOT" in merged and "TECH_SUPPORT GOT" in merged
    assert "the faq part" in apology
    assert output["usage"]["answering"]["llm_calls"] == 1


@both_ways
@pytest.mark.parametrize(
    "synthesizer",
    [
        ScriptedModel(script=broken),
        saying(""),
        saying("All done."),
    ],
    ids=["raises", "empty", "says nothing"],
)
def test_the_join_stands_in_for_a_failed_synthesizer(run, synthesizer):
    output = run(desk(synthesizer=synthesizer), {"query": "billing faq"})
    assert output["answer"] == desk().invoke({"query": "billing faq"})["answer"]
    assert list(output["errors"]) == ["synthesizer"]


ANSWERS = {
    "billing": "We have refunded $1,240.00 on order A-3391. A receipt goes to ada@example.com.",
    "faq": "Returns take two days from Friday. See https://example.com/returns.",
}
MERGED = " ".join(ANSWERS.values())


def merging(synthesizer, answers=ANSWERS):
    specialists = dict.fromkeys(answers, lambda handoff: answers[handoff.route])
    graph = desk(specialists, synthesizer=synthesizer)
    return graph.invoke({"query": "billing faq : I want $900 for B-1207"})


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("$1,240.00", "$1,24", "lacks $1240"),
        ("$1,240.00", "€1,240.00", "lacks $1240"),
        ("$1,240.00", "the money", "lacks $1240"),
        ("A-3391", "B-3391", "lacks a-3391"),
        ("ada@", "eda@", "lacks ada@example.com"),
        ("/returns", "/refunds", "lacks https://example.com/returns"),
        ("two", "three", "lacks 2"),
        ("Friday", "Monday", "lacks Friday"),
        ("See", "Call 555-0100 or see", "adds 555-0100"),
        ("See", "Write to us@example.com or see", "adds us@example.com"),
        ("See", "You also get $900. See", "adds $900"),
    ],
)
def test_a_merge_that_changes_a_fact_gives_way_to_the_join(old, new, why):
    output = merging(saying(MERGED.replace(old, new)))
    assert output["answer"] == merging(None)["answer"]
    assert why in output["errors"]["synthesizer"]


def test_a_merge_may_not_drop_an_answer_that_has_no_figure():
    answers = {"billing": "Your charge is refunded.", "faq": "Please update your app."}
    output = merging(saying("Good news: your charge is refunded."), answers)
    assert "leaves out answer 2" in output["errors"]["synthesizer"]


@pytest.mark.parametrize(
    "text",
    [
        MERGED.replace("$1,240.00", "**$1240**").replace("two days", "a 2-day wait"),
        f"About B-1207:\n1. {ANSWERS['faq']}\n2. {ANSWERS['billing']}",
        "Order A-3391 has had a refund of $1,240.00 (receipt: ada@example.com), and from Friday "
        "a return takes two days: [details](https://example.com/returns)",
    ],
)
def test_a_merge_in_other_words_stands(text):
    output = merging(saying(text))
    assert (output["answer"], output["errors"]) == (text, {})


@pytest.mark.parametrize(
    "ending",
    [
        {"finish_reason": "length"},
        {"finish_reason": "MAX_TOKENS", "normalized_finish_reason": "length"},
        {"done_reason": "length"},
        {"finish_reason": "incomplete", "normalized_finish_reason": "length"},
        {"finish_reason": "content_filter"},
    ],
    ids=str,
)
def test_a_reply_that_is_cut_off_or_filtered_never_goes_out(ending):
    model = saying(AIMessage(MERGED, response_metadata=ending))
    for synthesizer in (model, model | StrOutputParser()):
        assert "not whole" in merging(synthesizer)["errors"]["synthesizer"]
    for specialist in (model, create_agent(model)):
        output = desk({"faq": specialist}).invoke({"query": "faq"})
        assert "not whole" in output["errors"]["faq"] and "refunded" not in output["answer"]


def test_the_graph_describes_its_input_and_output():
    assert set(desk().get_input_jsonschema()["properties"]) == {"query", "context", "messages"}
    assert "answer" in desk().get_output_jsonschema()["properties"]
