import asyncio
import threading

import pytest
from scripted_stages import ROUTES, Down, Guesser, Oracle, traffic

from routing_lib import (
    Decision,
    HybridRouter,
    InputError,
    KeywordRouter,
    NoRouteError,
    Route,
    Router,
    Rule,
    SetupError,
)
from routing_lib.hint import HINT
from routing_lib.hybrid import breaker
from routing_lib.hybrid.examples import LONGEST_EXAMPLE, Examples

SURE, DOUBTFUL = "1 billing billing 0.95", "2 billing sales 0.4"
KEYWORDS = [Route("billing", keywords=["refund"]), Route("sales", keywords=["quote"]), "orders"]


def test_only_a_doubtful_query_reaches_the_costly_stage():
    oracle = Oracle()
    hybrid = HybridRouter([Guesser(), oracle])
    sure, doubtful = hybrid.decide(SURE), hybrid.decide(DOUBTFUL)
    assert (sure.stage, sure.llm_calls, sure.cost) == ("guesser", 0, 0)
    assert (doubtful.routes, doubtful.outcome, doubtful.stage) == (["billing"], "matched", "oracle")
    assert (doubtful.llm_calls, doubtful.tokens, doubtful.cost) == (1, 10, 0.5)
    assert [query for query, _ in oracle.asked] == [DOUBTFUL]


def test_doubt_that_nobody_settles_is_unsure_and_keeps_the_best_guess():
    decision = HybridRouter([Guesser()]).decide(DOUBTFUL)
    assert (decision.routes, decision.outcome) == (["sales"], "unsure")


def test_a_rule_is_final_even_after_its_stage_is_left_out():
    keyword = KeywordRouter(
        [Route("sales", keywords=["billing billing"]), "orders"],
        rules=[Rule("orders", {"tier": "enterprise"})],
    )
    oracle = Oracle()
    hybrid = HybridRouter([keyword, Guesser(), oracle]).fit(*traffic(500))
    assert hybrid.report.left_out == ["keyword"]
    oracle.asked.clear()
    context = {"tier": "enterprise"}
    for decision in [hybrid.decide(DOUBTFUL, context), *hybrid.decide_batch([SURE], context)]:
        assert (decision.routes, decision.stage) == (["orders"], "rule")
    assert not oracle.asked


def test_a_keyword_overturns_a_doubtful_answer_but_not_a_sure_one():
    hybrid = HybridRouter([KeywordRouter(KEYWORDS), Guesser()])
    overturned = hybrid.decide("1 billing sales 0.4 refund")
    assert (overturned.routes, overturned.stage) == (["billing"], "keyword")
    assert overturned.evidence == {"billing": ["refund"]}
    assert hybrid.classify("1 sales sales 0.95 refund") == ["sales"]


def test_a_keyword_hit_on_one_request_does_not_hide_the_other():
    both = "1 billing+orders billing+orders 0.4 refund"
    assert HybridRouter([KeywordRouter(KEYWORDS), Guesser()]).classify(both) == ROUTES[::2]

    class TornOverASecond(Guesser):
        def choose(self, query, context):
            scores = {"billing": 0.99, "orders": 0.45, "sales": 0.01}
            return Decision(["billing"], confidence=0.55, scores=scores)

    hybrid = HybridRouter([KeywordRouter(KEYWORDS), TornOverASecond(), Oracle()])
    assert hybrid.classify(both) == ["billing", "orders"]


def test_keywords_alone_settle_one_clause_and_pass_on_the_rest():
    oracle = Oracle()
    hybrid = HybridRouter([KeywordRouter(KEYWORDS), oracle])
    assert hybrid.decide("1 billing refund").stage == "keyword"
    assert hybrid.classify("1 billing+orders refund and where is it") == ["billing", "orders"]
    assert hybrid.classify("1 orders where is it") == ["orders"]
    assert [set(context[HINT].shortlist) >= set(ROUTES) for _, context in oracle.asked] == [1, 1]


def test_single_batch_and_async_calls_agree():
    hybrid = HybridRouter([KeywordRouter(KEYWORDS), Guesser(), Oracle()]).fit(*traffic(300))
    queries = [" ", *traffic(80, seed=1)[0], "", "3 billing sales 0.35 refund"]

    async def one_by_one():
        return await asyncio.gather(*map(hybrid.adecide, queries))

    runs = [map(hybrid.decide, queries), hybrid.decide_batch(queries), asyncio.run(one_by_one())]
    single, batch, awaited = ([d.to_dict() | {"seconds": 0} for d in run] for run in runs)
    assert single == batch == awaited
    assert {decision["stage"] for decision in single} >= {"guesser", "oracle"}
    assert single[-1]["evidence"] == {"billing": ["refund"]}


def test_a_batch_asks_each_local_stage_once_and_the_costly_one_concurrently():
    batches, meeting = [], threading.Barrier(4, timeout=20)

    class Batched(Guesser):
        def decide_batch(self, queries, context=None):
            batches.append(len(queries))
            return super().decide_batch(queries, context)

    class Concurrent(Oracle):
        concurrency = 4

        def answer(self, query):
            meeting.wait()
            return super().answer(query)

    routes = HybridRouter([Batched(), Concurrent()]).classify_batch([SURE, DOUBTFUL] * 8)
    assert (routes, batches) == ([["billing"]] * 16, [16])


def test_the_local_answer_stands_when_the_costly_stage_fails():
    hybrid = HybridRouter([Guesser(), Down()])
    for decision in [hybrid.decide(DOUBTFUL), asyncio.run(hybrid.adecide(DOUBTFUL))]:
        assert (decision.routes, decision.stage) == (["sales"], "guesser")
        assert decision.outcome == "unsure"
        assert "no route to host" in decision.error


def test_a_provider_that_is_down_is_left_alone_until_it_recovers(monkeypatch):
    down, now = Down(), [0.0]
    monkeypatch.setattr(breaker, "monotonic", lambda: now[0])
    hybrid = HybridRouter([Guesser(), down])
    assert "skipped" in hybrid.decide_batch([DOUBTFUL] * 50)[-1].error
    assert len(down.asked) == breaker.FAILURES_TO_OPEN
    now[0] += breaker.PAUSE_SECONDS
    hybrid.decide_batch([DOUBTFUL] * 50)
    assert len(down.asked) == breaker.FAILURES_TO_OPEN + 1
    down.error, now[0] = None, 2 * breaker.PAUSE_SECONDS
    assert hybrid.classify_batch([DOUBTFUL] * 5) == [["billing"]] * 5


def test_unusable_replies_are_not_taken_for_an_outage():
    class Rambling(Oracle):
        def choose(self, query, context):
            return Decision([], "failed", llm_calls=1, output_tokens=50, error="not JSON")

    decisions = HybridRouter([Guesser(), Rambling()]).decide_batch([DOUBTFUL] * 10)
    assert sum(decision.llm_calls for decision in decisions) == 10


def test_a_second_costly_stage_takes_over_from_the_first():
    assert HybridRouter([Guesser(), Down(), Oracle()]).decide(DOUBTFUL).stage == "oracle"


def test_a_set_up_mistake_is_never_hidden():
    down = Down()
    down.error = SetupError("wrong key")
    hybrid = HybridRouter([Guesser(), down])
    calls = [
        lambda: hybrid.classify(DOUBTFUL),
        lambda: hybrid.classify_batch([DOUBTFUL] * 9),
        lambda: asyncio.run(hybrid.aclassify(DOUBTFUL)),
        lambda: hybrid.fit(*traffic(100)),
    ]
    for call in calls * 2:
        with pytest.raises(SetupError, match="wrong key"):
            call()


def test_a_custom_last_stage_is_spared_unless_it_says_that_it_is_cheap():
    asked = []

    class Plain(Router):
        def choose(self, query, context):
            asked.append(query)

    class Cheap(Plain):
        costly = False

    HybridRouter([Guesser(), Plain(ROUTES)]).classify(SURE)
    assert asked == []
    HybridRouter([Guesser(), Cheap(ROUTES)]).classify(SURE)
    assert asked == [SURE]


def test_a_route_that_only_the_keywords_know_can_win():
    keyword = KeywordRouter([Route("legal", keywords=["lawyer"])])
    assert HybridRouter([keyword, Guesser()]).classify(SURE + " lawyer") == ["legal"]


def test_the_default_route_comes_from_the_stages():
    other, none = KeywordRouter(KEYWORDS, default="other"), KeywordRouter(KEYWORDS, default=None)
    assert HybridRouter([other, none]).classify("hello") == ["other"]
    with pytest.raises(NoRouteError):
        HybridRouter([none]).classify("hello")
    with pytest.raises(InputError, match="general, other"):
        HybridRouter([other, Guesser()])
    hybrid = HybridRouter([other, Guesser()], default="person")
    assert hybrid.classify("1 general general 0.9") == ["person"]


@pytest.mark.parametrize(
    "arguments",
    [{"stages": []}, {"stages": Guesser()}, {"stages": ["tfidf"]}, {"budget": 10}, {"target": "1"}],
)
def test_a_bad_setting_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        HybridRouter(**{"stages": [Guesser()], **arguments})


def test_a_hint_shows_the_nearest_example_of_each_likely_route_with_the_nearest_last():
    rows = [
        ("send the invoice", ["billing"]),
        ("refund the camera", ["billing"]),
        ("refund the camera please", ["legal"]),
        ("refund the camera " * 50, ["orders"]),
        ("where is the parcel", ["orders"]),
        ("camera quote " * 50, ["sales"]),
        ("hello", []),
    ]
    scores = {"legal": 0.1, "orders": 0.2, "sales": 0.3, "billing": 0.4}
    answer = Decision(["billing"], scores=scores)
    hint = Examples(rows, "general").hinted("Refund the camera", {}, answer)[HINT]
    assert hint.shortlist == ["billing", "sales", "orders", "general"]
    assert hint.examples[0] == ("hello", ["general"])
    assert hint.examples[-1] == ("refund the camera", ["billing"])
    assert sorted(hint.examples[1:3]) == [(rows[5][0][:LONGEST_EXAMPLE], ["sales"]), rows[4]]
