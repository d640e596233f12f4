"""What every router promises, whatever its strategy."""

import asyncio
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from fake_provider import FakeProvider, routes
from hypothesis import given, settings
from hypothesis import strategies as st

from routing_lib import (
    Decision,
    HybridRouter,
    InputError,
    KeywordRouter,
    LLMRouter,
    NoRouteError,
    Route,
    Router,
    RoutingFailedError,
    TfidfRouter,
)

ROUTES = [
    Route("billing", keywords=["refund"], examples=["I need a refund", "Send me my invoice"]),
    Route("tech", keywords=["crash"], examples=["The app crashes", "I get an error message"]),
]
QUERIES = ["I need a refund", "", "The app crashes", "שלום עולם"]
EXPECTED = [["billing"], ["general"], ["tech"], ["general"]]


def by_substring(text):
    return [route.name for route in ROUTES if route.keywords[0] in text]


class SubstringRouter(Router):
    def choose(self, query, context):
        return by_substring(query)


@pytest.fixture(scope="module")
def provider():
    def reply(body):
        return routes(*by_substring(body["messages"][-1]["content"]) or ["general"])

    with FakeProvider(reply) as provider:
        yield provider


@pytest.fixture(scope="module", params=["keyword", "tfidf", "llm", "hybrid", "custom"])
def make(request, provider):
    def make(table=ROUTES, kind=request.param, **options):
        if kind == "hybrid":
            stages = [make(table, stage, **options) for stage in ("keyword", "tfidf", "llm")]
            return HybridRouter(stages)
        if kind == "llm":
            return LLMRouter(table, provider.model(), **options)
        kinds = {"keyword": KeywordRouter, "tfidf": TfidfRouter, "custom": SubstringRouter}
        return kinds[kind](table, **options)

    return make


@pytest.fixture(scope="module")
def router(make):
    return make()


def test_every_interface_gives_the_same_routes(router):
    async def asynchronously():
        return [
            [await router.aclassify(query) for query in QUERIES],
            await router.aclassify_batch(QUERIES),
            [(await router.adecide(query)).routes for query in QUERIES],
            [decision.routes for decision in await router.adecide_batch(QUERIES)],
            [router.classify(query) for query in QUERIES],  # inside a running loop, as in Jupyter
        ]

    answers = [
        router.classify_batch(iter(QUERIES)),
        router.classify_batch(pd.Series(QUERIES, index=[9, 7, 5, 3])),
        router.classify_batch(np.array(QUERIES)),
        [decision.routes for decision in router.decide_batch(QUERIES)],
        router.as_runnable().batch(QUERIES),
        *asyncio.run(asynchronously()),
    ]
    assert answers == [EXPECTED] * len(answers)
    assert router.classify_batch([]) == []


def test_a_decision_is_plain_data(router):
    decision = router.decide("I need a refund")
    assert (decision.routes, decision.outcome, decision.error) == (["billing"], "matched", None)
    assert decision.stage and decision.seconds > 0
    assert Decision(**json.loads(json.dumps(decision.to_dict(), allow_nan=False))) == decision


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(["refund", "crash", "and", "?", "."])).map(" ".join))
def test_any_text_gets_known_unique_routes(router, query):
    names = router.classify(query)
    assert names and len(set(names)) == len(names)
    assert all(type(name) is str for name in names)
    assert names == ["general"] or set(names) <= {"billing", "tech"}


def test_a_blank_query_costs_no_model_call(router, provider):
    calls = len(provider.requests)
    for query in ("", " \n\t", "\u3000"):
        decision = router.decide(query)
        assert (decision.routes, decision.outcome) == (["general"], "out_of_scope")
    assert len(provider.requests) == calls


@pytest.mark.parametrize(
    ("query", "cause"),
    [(None, "NoneType"), (float("nan"), "float"), (b"hi", "bytes"), ("a" * 100_001, "100,000")],
    ids=["none", "nan", "bytes", "long"],
)
def test_a_bad_query_is_refused(router, query, cause):
    with pytest.raises(InputError, match=cause):
        router.classify(query)
    with pytest.raises(InputError, match=f"Query 1 .*{cause}"):
        router.classify_batch(["fine", query])


def test_one_string_is_not_a_batch(router):
    with pytest.raises(InputError, match="must be a list"):
        router.classify_batch("I need a refund")


def test_the_default_route_can_be_renamed_or_removed(make):
    assert make(default="other").classify("") == ["other"]
    strict = make(default=None)
    assert strict.classify("I need a refund") == ["billing"]
    assert strict.decide(" ").routes == []
    with pytest.raises(NoRouteError, match="default=None"):
        strict.classify(" ")
    with pytest.raises(NoRouteError):
        strict.classify_batch(["I need a refund", " "])


def test_errors_name_the_culprit(make):
    with pytest.raises(InputError, match="'billing' is used 2 times"):
        make([*ROUTES, Route("billing")])
    with pytest.raises(InputError, match="'biling' of row 1"):
        make().fit(["a", "b"], ["tech", ["biling"]])
    with pytest.raises(InputError, match="2 queries but 1 labels"):
        make().fit(["a", "b"], ["tech"])


def test_a_router_can_be_shared_between_threads(make):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(make().classify, QUERIES * 10)) == EXPECTED * 10


def test_changing_an_answer_changes_no_other(router):
    first, second = router.classify_batch(["שלום", "שלום"])
    first.append("changed")
    assert second == router.classify("שלום") == ["general"]


def test_a_custom_router_is_held_to_the_contract():
    class Echo(Router):
        def choose(self, query, context):
            return np.array(query.split())

    router = Echo(["a", "b"])
    assert router.classify("b general a b") == ["b", "a"]
    with pytest.raises(InputError, match="Echo chose 'c'"):
        router.classify("c")


class Flaky(SubstringRouter):
    def choose(self, query, context):
        if "crash" in query:
            return Decision([], "failed", error="no route to host")
        return super().choose(query, context)


@pytest.mark.parametrize("default", ["general", None])
def test_a_failure_is_raised_by_every_call_that_returns_only_routes(default):
    router = Flaky(ROUTES, default=default)
    for call in [
        router.classify,
        router.as_runnable().invoke,
        lambda query: router.classify_batch([query]),
        lambda query: asyncio.run(router.aclassify(query)),
        lambda query: asyncio.run(router.aclassify_batch([query])),
        lambda query: asyncio.run(router.as_runnable().ainvoke(query)),
    ]:
        with pytest.raises(RoutingFailedError, match="no route to host"):
            call("a crash")
    assert router.decide("a crash").outcome == "failed"


def test_a_failed_batch_keeps_its_answers_even_across_processes():
    with pytest.raises(RoutingFailedError, match="1 of 3") as raised:
        Flaky(ROUTES).classify_batch(["a refund", "a crash", "hello"])
    decisions = pickle.loads(pickle.dumps(raised.value)).decisions
    assert [decision.outcome for decision in decisions] == ["matched", "failed", "out_of_scope"]
    assert decisions[0].routes == ["billing"]


def test_a_bare_string_of_keywords_is_refused():
    with pytest.raises(InputError, match="keywords of route 'billing'"):
        Route("billing", keywords="refund")


def test_displays_escape_text():
    hostile = Decision(["<b>"], parts={"<b>": "<script>"})._repr_html_()
    assert "&lt;script&gt;" in hostile and "<b>" not in hostile
    assert "<i>" not in KeywordRouter([Route("a", description="<i>")])._repr_html_()


def test_importing_loads_no_heavy_library():
    program = (
        "import sys\n"
        "from routing_lib import HybridRouter, KeywordRouter, LLMRouter, TfidfRouter\n"
        "print(*sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    heavy = {"langchain", "langchain_core", "langgraph", "sklearn", "pandas", "matplotlib"}
    assert not heavy & set(output.stdout.decode().split())
