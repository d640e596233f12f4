"""The hybrid with the library's own routers as its stages, and the real client on loopback."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fake_provider import HANG, FakeProvider, error, routes

from routing_lib import (
    HybridRouter,
    KeywordRouter,
    LLMRouter,
    SetupError,
    TfidfRouter,
    load_router,
    read_queries,
    read_routes,
)
from routing_lib.hybrid.calls import FAILURES_TO_OPEN

DATASETS = Path(__file__).parent.parent / "datasets"
FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"
ROUTES = read_routes(DATASETS / "support.toml")
DATA = read_queries(DATASETS / "support.csv")
TRAIN = DATA[DATA["split"] == "train"].iloc[::15]
QUERIES = DATA[DATA["split"] == "validation"]["query"].tolist()[::6]


def timeless(decisions):
    return [decision.to_dict() | {"seconds": 0} for decision in decisions]


def always_asking(model, **options):
    stages = [KeywordRouter(ROUTES), TfidfRouter(ROUTES), LLMRouter(ROUTES, model, **options)]
    hybrid = HybridRouter(stages)
    hybrid.threshold = 1.1
    return hybrid


@pytest.fixture(scope="module")
def local():
    # TF-IDF takes its routes from the labels, so the keywords may know only some of them.
    keyword = KeywordRouter(ROUTES.routes[:2])
    return HybridRouter([keyword, TfidfRouter()]).fit(TRAIN["query"], TRAIN["routes"])


def test_fit_finds_the_routes_and_puts_the_least_sure_in_doubt(local):
    assert set(local.specialists) == {route.name for route in ROUTES} - {"general"}
    for decision in local.decide_batch(QUERIES):
        assert (decision.outcome == "unsure") == (decision.confidence < local.threshold)


def test_threads_batches_and_pickled_copies_decide_alike(local):
    with ThreadPoolExecutor(4) as pool:
        threaded = timeless(pool.map(local.decide, QUERIES))
    assert timeless(pickle.loads(pickle.dumps(local)).decide_batch(QUERIES)) == threaded


def test_a_saved_local_hybrid_decides_alike(local, tmp_path):
    local.save(tmp_path / "model")
    assert timeless(load_router(tmp_path / "model").decide_batch(QUERIES)) == timeless(
        local.decide_batch(QUERIES)
    )


def test_a_saved_hybrid_sends_the_same_prompts_and_decides_alike(tmp_path):
    with FakeProvider() as provider:
        hybrid = always_asking(provider.model(), concurrency=1)
        hybrid.fit(TRAIN["query"], TRAIN["routes"], max_llm_calls=0)
        hybrid.threshold = 0.5
        hybrid.save(tmp_path / "model")
        loaded = load_router(tmp_path / "model", model=provider.model())
        assert timeless(hybrid.decide_batch(QUERIES)) == timeless(loaded.decide_batch(QUERIES))
    half = len(provider.requests) // 2
    assert half
    assert provider.requests[:half] == provider.requests[half:]
    assert loaded.report == hybrid.report


def test_only_the_first_requests_wait_for_a_provider_that_hangs():
    with FakeProvider(HANG) as provider:
        hybrid = always_asking(provider.model(), deadline=0.1, concurrency=1)
        decisions = hybrid.decide_batch(["I was charged twice"] * 30)
    assert sum(decision.llm_calls for decision in decisions) == FAILURES_TO_OPEN
    assert all(d.routes == ["billing"] and d.outcome == "unsure" and d.error for d in decisions)


def test_a_follow_up_stays_with_its_specialist_at_no_cost():
    with FakeProvider() as provider:
        hybrid = always_asking(provider.model())
        decision = hybrid.decide("yes please", {"previous_routes": ["orders"]})
    assert (decision.routes, decision.outcome, provider.requests) == (["orders"], "matched", [])


def test_a_wrong_key_is_loud():
    with FakeProvider(error(401, "Incorrect API key")) as provider, pytest.raises(SetupError):
        always_asking(provider.model()).classify("I was charged twice")


def test_the_llm_gets_the_same_prompt_as_alone():
    with FakeProvider() as provider:
        decision = always_asking(provider.model()).decide("Please send me an invoice for March")
        LLMRouter(ROUTES, provider.model()).decide("Please send me an invoice for March")
    inside, alone = provider.requests
    assert inside == alone
    assert (decision.llm_calls, decision.tokens) == (1, 110)


def test_a_saved_hybrid_holds_no_query_but_the_llms_own_examples():
    with FakeProvider() as provider:
        hybrid = always_asking(provider.model()).fit(TRAIN["query"], TRAIN["routes"])
    saved = json.dumps(hybrid.to_state(), default=str, ensure_ascii=False)
    unseen = [query for query in TRAIN["query"] if not hybrid.stages[2].has_seen(query)]
    assert [query for query in unseen if len(query) > 40 and query in saved] == []


def test_fit_leaves_the_given_routers_as_they_were():
    tfidf = TfidfRouter(ROUTES)
    before = timeless(tfidf.decide_batch(QUERIES))
    HybridRouter([tfidf]).fit(TRAIN["query"][:60], TRAIN["routes"][:60])
    assert timeless(tfidf.decide_batch(QUERIES)) == before


@pytest.mark.parametrize("name", ["local-hybrid", "llm-hybrid"])
def test_a_hybrid_of_format_1_scores_as_it_did_and_drops_its_examples(name, tmp_path):
    rows = list(map(json.loads, (FORMAT_1 / "decisions.jsonl").read_text("utf-8").splitlines()))
    labels = {}

    def score(answers):
        right = [set(a) == set(row["label"]) for a, row in zip(answers, rows, strict=True)]
        return sum(right) / len(rows)

    with FakeProvider(lambda body: routes(*labels[body["messages"][-1]["content"]])) as provider:
        llm = LLMRouter(ROUTES, provider.model())
        labels |= {llm.messages(row["query"])[-1][1]: row["label"] for row in rows}
        load_router(FORMAT_1 / f"{name}.router", model=provider.model()).save(tmp_path / "again")
        hybrid = load_router(tmp_path / "again", model=provider.model())
        now = score(hybrid.classify_batch([row["query"] for row in rows]))
    assert now >= score([row[name][0] for row in rows]) - 0.01
    assert len(provider.requests) <= hybrid.budget * len(rows)
    assert "examples" not in hybrid.to_state()
