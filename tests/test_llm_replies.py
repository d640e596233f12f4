"""Whatever a provider does, the router gives the right routes or fails with the cause."""

import asyncio
import json
from math import log

import pytest
from fake_provider import HANG, FakeProvider, Reply, completion, error, routes
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.language_models import FakeListChatModel

from routing_lib import LLMRouter, SetupError

NAMES = ["billing", "sales", "tech_support"]
QUERY = "I was charged twice"
BILLING = routes("billing")
OPTIONS = {"response_format", "temperature", "logprobs"}
AT_ONCE = {"retry_after_ms": 1}


@pytest.fixture(params=["sync", "async"])
def decide(request):
    if request.param == "sync":
        return lambda router: router.decide(QUERY)
    return lambda router: asyncio.run(router.adecide(QUERY))


@pytest.mark.parametrize(
    "reply",
    [
        BILLING,
        f"<think>Money, so billing.</think>{BILLING}",
        f"<think>Perhaps {routes('sales')}? No.</think>\n{BILLING}",
        f"Perhaps {routes('sales')}? No.</think>\n{BILLING}",
        f"```json\n{BILLING}\n```",
        f"Sure {{thing}}! Here it is: {BILLING} Anything else?",
        f'You asked for {{"routes": ["name"]}}, so: {BILLING}',
        f'You asked for {{"routes": [...]}}, so: {BILLING}',
        '{"reason": "a charge", "routes": "billing"}',
        routes(" Billing", "refunds", "billing", "general"),
        completion([{"type": "text", "text": BILLING}]),
    ],
)
def test_routes_are_found_in_an_untidy_reply(reply, decide):
    with FakeProvider(reply) as provider:
        decision = decide(LLMRouter(NAMES, provider.model()))
    assert (decision.routes, decision.outcome, decision.error) == (["billing"], "matched", None)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(None), "empty"),
        (completion(BILLING, finish_reason="length"), "cut off"),
        ('{"routes": ["billing", "sa', "cut off"),
        (f'{BILLING} or rather {{"routes": ["sa', "cut off"),
        (f"<think>Perhaps {BILLING}", "no JSON"),
        ("I would say billing.", "no JSON"),
        (f"Either {BILLING} or {routes('sales')}", "disagree"),
        ('{"routes": null}', "not a list of names"),
        (routes("refunds"), "only unknown routes"),
        (completion(None, refusal="I cannot help with that."), "refused"),
        (completion("", finish_reason="content_filter"), "refused"),
        (Reply({"choices": []}), "no choices"),
        (Reply({"error": {"message": "upstream is down", "code": 502}}), "upstream is down"),
        (Reply("<html>Welcome to the hotel wifi</html>"), "Unexpected response"),
        (error(429, "Rate limit for this API key", **AT_ONCE), "429"),
        (error(500, "oops", **AT_ONCE), "500"),
        (error(400, "context_length_exceeded"), "context_length_exceeded"),
        (error(403, "Your input was flagged by moderation"), "flagged"),
    ],
)
def test_a_useless_reply_fails_with_its_cause(reply, cause, decide):
    with FakeProvider(reply) as provider:
        decision = decide(LLMRouter(NAMES, provider.model()))
    assert (decision.routes, decision.outcome, decision.llm_calls) == (["general"], "failed", 1)
    assert cause in decision.error


@pytest.mark.parametrize("reply", [routes("general"), routes()])
def test_out_of_scope_is_not_a_failure(reply):
    with FakeProvider(reply) as provider:
        assert LLMRouter(NAMES, provider.model()).decide(QUERY).outcome == "out_of_scope"


def test_a_rate_limit_is_retried(decide):
    with FakeProvider(error(429, "slow down", retry_after=0.01), BILLING) as provider:
        assert decide(LLMRouter(NAMES, provider.model())).routes == ["billing"]


def test_only_the_client_retries(decide):
    with FakeProvider(error(500, "oops", **AT_ONCE)) as provider:
        decide(LLMRouter(NAMES, provider.model(max_retries=2)))
    assert len(provider.requests) == 3


@pytest.mark.parametrize("reply", [HANG, error(429, "come back later", retry_after=30)])
def test_the_deadline_covers_hangs_and_waits(reply, decide):
    with FakeProvider(reply) as provider:
        decision = decide(LLMRouter(NAMES, provider.model(max_retries=1), deadline=0.1))
    assert decision.outcome == "failed"
    assert "deadline of 0.1 s" in decision.error


def rejecting(parameter, message, status=400):
    return lambda body: error(status, message) if parameter in body else BILLING


@pytest.mark.parametrize(
    ("parameter", "message", "status"),
    [
        ("response_format", "json_schema is not supported", 400),
        ("temperature", "Unsupported parameter: 'temperature'", 400),
        ("logprobs", "You are not allowed to request logprobs from this model", 403),
        *[(option, "Bad request", 400) for option in sorted(OPTIONS)],
    ],
)
def test_only_a_rejected_parameter_is_dropped(parameter, message, status, decide):
    with FakeProvider(rejecting(parameter, message, status)) as provider:
        router = LLMRouter(NAMES, provider.model(temperature=0.7))
        assert [decide(router).routes for _ in range(6)] == [["billing"]] * 6
    assert [OPTIONS - set(body) for body in provider.requests[-3:]] == [{parameter}] * 3


@pytest.mark.parametrize("message", ["Bad request", "Generated JSON does not match the schema"])
def test_a_passing_rejection_costs_later_queries_nothing(message, decide):
    with FakeProvider(error(400, message), BILLING) as provider:
        router = LLMRouter(NAMES, provider.model())
        assert decide(router).routes == decide(router).routes == ["billing"]
    assert set(provider.requests[-1]) > OPTIONS


def test_a_dropped_parameter_is_tried_again(monkeypatch):
    monkeypatch.setattr("routing_lib.llm.calls.CALLS_TO_TRY_AGAIN", 5)
    with FakeProvider(*[error(400, "No schema"), BILLING] * 3) as provider:
        LLMRouter(NAMES, provider.model(), concurrency=1).classify_batch([QUERY] * 7)
    assert ["response_format" in body for body in provider.requests[-4:]] == [0, 0, 1, 1]


def test_one_rejected_query_does_not_cost_later_ones_their_schema():
    with FakeProvider(*[error(400, "No")] * 4, BILLING) as provider:
        router = LLMRouter(NAMES, provider.model())
        assert [router.decide(QUERY).outcome for _ in range(2)] == ["failed", "matched"]
    assert "response_format" in provider.requests[-1]


@pytest.mark.parametrize(
    "reply",
    [
        error(401, "Incorrect key: fake-key"),
        error(403, "This project has no access"),
        error(404, "The model `fake` does not exist"),
        error(400, "fake is not a valid model ID"),
        Reply([{"error": {"code": 400, "message": "API key not valid"}}], 400),
        error(400, "It is no longer supported", {"code": "model_decommissioned"}),
        error(400, "Provider returned error", {"metadata": {"raw": "API key not valid"}}),
        error(429, "You exceeded your current quota", {"code": "insufficient_quota"}),
        error(402, "Insufficient credits"),
        Reply({"error": {"message": "Who?", "code": "invalid_api_key"}}),
        Reply({"error": {"message": "No auth credentials found", "code": 401}}),
    ],
)
def test_a_wrong_key_or_model_is_loud(reply, decide):
    with FakeProvider(reply) as provider, pytest.raises(SetupError, match="key, model") as raised:
        decide(LLMRouter(NAMES, provider.model(max_retries=0).with_config(tags=["wrapped"])))
    assert len(provider.requests) == 1
    body = reply.body[0] if isinstance(reply.body, list) else reply.body
    assert body["error"]["message"].replace("fake-key", "<key>") in str(raised.value)


def test_an_echo_of_the_key_and_query_is_neither_repeated_nor_believed():
    def echo(body):
        return error(400, f"fake-key cannot send {body['messages'][-1]}")

    with FakeProvider(echo) as provider:
        decision = LLMRouter(NAMES, provider.model()).decide("I'm Ana.\nMy API key is 4242")
    assert "400" in decision.error
    assert "fake-key" not in decision.error
    assert "4242" not in decision.error


@pytest.mark.parametrize("sentence", ["I was charged twice. ", "我被重复扣款了两次"])
def test_a_prompt_that_the_server_cut_short_is_no_answer(sentence):
    usage = {"prompt_tokens": 2050, "completion_tokens": 7, "total_tokens": 2057}
    with FakeProvider(completion(BILLING, usage=usage)) as provider:
        whole, cut = LLMRouter(NAMES, provider.model()).decide_batch(
            [sentence * 300, sentence * 1200]
        )
    assert (whole.outcome, cut.outcome, cut.tokens) == ("matched", "failed", 2057)
    assert "longer context" in cut.error


def test_tokens_and_cost_are_counted_even_for_a_bad_reply():
    with FakeProvider("Hello!", completion(BILLING, usage=None), BILLING) as provider:
        priced = LLMRouter(NAMES, provider.model(), prices=(2, 10))
        bad, unmetered = priced.decide(QUERY), priced.decide(QUERY)
        unpriced = LLMRouter(NAMES, provider.model()).decide(QUERY)
    assert (bad.input_tokens, bad.output_tokens, bad.cost) == (100, 10, pytest.approx(0.0003))
    assert (unmetered.tokens, unmetered.cost) == (None, None)
    assert (unpriced.tokens, unpriced.cost, unpriced.confidence) == (110, None, None)


def weighed(*positions):
    """The decision for a reply whose tokens are the first of each {token: probability}."""
    tokens = []
    for position in positions:
        chances = {position: 1.0} if isinstance(position, str) else position
        top = [{"token": token, "logprob": log(chance)} for token, chance in chances.items()]
        tokens.append({**top[0], "top_logprobs": top})
    text = "".join(token["token"] for token in tokens)
    with FakeProvider(completion(text, logprobs=tokens)) as provider:
        return LLMRouter(NAMES, provider.model()).decide(QUERY)


def test_confidence_is_shared_among_allowed_answers_only():
    name = {"bill": 0.3, "billing": 0.1, "sales": 0.1, "refund": 0.5}
    decision = weighed({'{"': 0.5, "Sure": 0.5}, 'routes": ["', name, "ing", '"]', "}")
    assert decision.confidence == pytest.approx(0.8)
    assert decision.scores == pytest.approx(
        {"billing": 0.8, "sales": 0.2, "tech_support": 0, "general": 0}
    )


def test_doubt_about_a_second_route_lowers_the_confidence_but_not_the_first_score():
    second = {"tech": 0.5, "sales": 0.5}
    decision = weighed('{"routes": ["billing', {'",': 0.6, '"]': 0.4}, ' "', second, '_support"]}')
    assert decision.confidence == pytest.approx(0.3)
    assert decision.scores == pytest.approx(
        {"billing": 1, "sales": 0.3, "tech_support": 0.3, "general": 0}
    )


@pytest.mark.parametrize(
    "tokens", [[{"token": None, "logprob": None}], [{"token": BILLING, "logprob": None}], [{}]]
)
def test_broken_log_probabilities_cost_only_the_confidence(tokens):
    with FakeProvider(completion(BILLING, logprobs=tokens)) as provider:
        decision = LLMRouter(NAMES, provider.model()).decide(QUERY)
    assert (decision.routes, decision.confidence) == (["billing"], None)


PIECES = st.sampled_from(['"routes":', "[", "]", "{", "}", ",", "<think>", "</think>", '"sales"'])


@settings(derandomize=True, deadline=None)
@given(st.lists(PIECES | st.text(max_size=5) | st.text(max_size=5).map(json.dumps)))
def test_any_reply_gives_known_routes(pieces):
    decision = LLMRouter(NAMES, FakeListChatModel(responses=["".join(pieces)])).decide(QUERY)
    assert decision.routes == (["sales"] if decision.outcome == "matched" else ["general"])
    assert (decision.outcome == "failed") == bool(decision.error)
