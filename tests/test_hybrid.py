import asyncio
import threading

import pytest
from scripted_stages import Down, Guesser, Oracle, traffic

from routing_lib import (
    Decision,
    HybridRouter,
    InputError,
    KeywordRouter,
    NoRouteError,
    Route,
    RoutingFailedError,
    Rule,
    SetupError,
)
from routing_lib.hybrid import calls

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
    assert HybridRouter([Guesser()]).decide("1 sales sales 0.55").outcome == "matched"


def test_the_surer_answer_stands_and_says_whether_it_is_costly():
    class Hesitant(Oracle):
        def choose(self, query, context):
            return Decision(self.answer(query), confidence=0.6, stage="mine")

    hybrid = HybridRouter([Guesser(), Hesitant()])
    queries = [DOUBTFUL, "1 billing sales 0.8", "1 billing billing 0.8", SURE, " "]
    decisions = hybrid.decide_batch(queries)
    assert [d.routes[0] for d in decisions] == ["billing", "sales", "billing", "billing", "general"]
    assert [d.costly for d in decisions] == [True, False, True, False, False]
    assert not hybrid.decide(" ").costly and not Oracle().decide(" ").costly
    assert decisions[1].confidence < 0.8 < decisions[2].confidence


def test_a_stage_gets_the_callers_context_and_nothing_more():
    oracle = Oracle()
    HybridRouter([Guesser(), oracle]).classify(DOUBTFUL, {"tier": "free"})
    assert oracle.asked == [(DOUBTFUL, {"tier": "free"})]


def test_a_rule_or_a_follow_up_is_final_wherever_it_stands():
    class Sticky(Guesser):
        def choose(self, query, context):
            return Decision(["orders"], stage="follow_up")

    oracle, rules = Oracle(), KeywordRouter(KEYWORDS, rules=[Rule("orders", {"tier": "gold"})])
    for stages in [Guesser(), rules, oracle], [Sticky(), oracle]:
        decision = HybridRouter(stages).decide(SURE, {"tier": "gold"})
        assert (decision.routes, decision.outcome, oracle.asked) == (["orders"], "matched", [])


def test_a_stage_can_build_on_those_before_it():
    class Builder(Guesser):
        def after(self, earlier):
            built = Guesser()
            built.earlier = earlier
            return built

    first = Guesser()
    hybrid = HybridRouter([first, Builder()])
    assert hybrid.stages[1].earlier == [first]
    assert hybrid.fit(*traffic(50)).stages[1].earlier == [first]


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


def test_single_batch_and_async_calls_agree():
    hybrid = HybridRouter([KeywordRouter(KEYWORDS), Guesser(), Oracle()]).fit(*traffic(300))
    queries = [" ", *traffic(80, seed=1)[0], "", "3 billing sales 0.35 refund"]

    async def one_by_one():
        return await asyncio.gather(*map(hybrid.adecide, queries))

    runs = [map(hybrid.decide, queries), hybrid.decide_batch(queries), asyncio.run(one_by_one())]
    single, batch, awaited = ([d.to_dict() | {"seconds": 0} for d in run] for run in runs)
    assert single == batch == awaited
    routes = [decision["routes"] for decision in single]
    assert hybrid.classify_batch(queries) == list(map(hybrid.classify, queries)) == routes
    assert {decision["stage"] for decision in single} >= {"guesser", "oracle"}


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


def test_a_costly_router_of_ones_own_keeps_the_answers_of_a_batch_that_stops():
    class Breaks(Oracle):
        def answer(self, query):
            if query == DOUBTFUL:
                raise KeyboardInterrupt
            return super().answer(query)

    with pytest.raises(KeyboardInterrupt) as stop:
        Breaks().decide_batch([SURE, DOUBTFUL, SURE])
    assert [each.outcome for each in stop.value.decisions] == ["matched", "failed", "failed"]


def test_the_local_answer_stands_when_the_costly_stage_fails():
    hybrid = HybridRouter([Guesser(), Down()])
    for decision in [hybrid.decide(DOUBTFUL), asyncio.run(hybrid.adecide(DOUBTFUL))]:
        assert (decision.routes, decision.stage) == (["sales"], "guesser")
        assert decision.outcome == "unsure"
        assert "no route to host" in decision.error


def test_a_fallback_is_logged(caplog):
    assert HybridRouter([Guesser(), Down()]).classify(DOUBTFUL) == ["sales"]
    [record] = caplog.records
    assert record.levelname == "WARNING" and "no route to host" in record.getMessage()


def test_a_failure_is_raised_where_nothing_else_has_answered():
    hybrid = HybridRouter([KeywordRouter(KEYWORDS), Down()])
    assert hybrid.classify("1 billing refund") == ["billing"]
    for failing in hybrid, HybridRouter([Down()]):
        with pytest.raises(RoutingFailedError, match="no route to host"):
            failing.classify("1 orders where is it")
        decision = failing.decide("1 orders where is it")
        assert (decision.outcome, decision.costly) == ("failed", False)
    assert HybridRouter([Down(), Guesser()]).classify(SURE) == ["billing"]


def test_a_costly_stage_with_a_batch_of_its_own_gets_one_call_and_may_fail():
    batches = []

    class Batched(Down):
        def decide_batch(self, queries, context=None):
            batches.append(len(queries))
            return super().decide_batch(queries, context)

    stage = Batched()
    hybrid = HybridRouter([Guesser(), stage])
    assert hybrid.classify_batch([SURE, DOUBTFUL] * 4) == [["billing"], ["sales"]] * 4
    stage.error = None
    assert hybrid.classify_batch([SURE, DOUBTFUL] * 4) == [["billing"]] * 8
    assert batches == [4, 4]


def test_a_provider_that_is_down_is_left_alone_until_it_recovers(monkeypatch):
    down, now = Down(), [0.0]
    monkeypatch.setattr(calls, "monotonic", lambda: now[0])
    hybrid = HybridRouter([Guesser(), down])
    assert "skipped" in hybrid.decide_batch([DOUBTFUL] * 50)[-1].error
    assert len(down.asked) == calls.FAILURES_TO_OPEN
    now[0] += calls.PAUSE_SECONDS
    hybrid.decide_batch([DOUBTFUL] * 50)
    assert len(down.asked) == calls.FAILURES_TO_OPEN + 1
    down.error, now[0] = None, 2 * calls.PAUSE_SECONDS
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
    uses = [
        lambda: hybrid.classify(DOUBTFUL),
        lambda: hybrid.classify_batch([DOUBTFUL] * 9),
        lambda: asyncio.run(hybrid.aclassify(DOUBTFUL)),
        lambda: hybrid.fit(*traffic(100)),
    ]
    for call in uses * 2:
        with pytest.raises(SetupError, match="wrong key"):
            call()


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


@pytest.mark.parametrize("stop", [SetupError("no credit"), KeyboardInterrupt()])
def test_a_stopped_batch_keeps_the_answers_that_were_paid_for(stop):
    class RunsOut(Oracle):
        def answer(self, query):
            if len(self.asked) > 1:
                raise stop
            return super().answer(query)

    queries = ["1 billing sales 0.4", "2 orders orders 0.99", "3 orders sales 0.4"]
    with pytest.raises(type(stop)) as raised:
        HybridRouter([Guesser(), RunsOut()]).classify_batch(queries)
    paid, sure, unreached = raised.value.decisions
    assert (paid.routes, sure.routes, unreached.routes) == (["billing"], ["orders"], ["sales"])
    assert unreached.outcome == "unsure" and "stopped" in unreached.error
