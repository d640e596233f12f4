"""Each provider's real client, against a scripted server on loopback."""

import asyncio
import json

import pytest
from fake_provider import FakeProvider, Reply, error, routes
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama

from routing_lib import LLMRouter, SetupError, chat_model

NAMES, SALES, KEY = ["billing", "sales"], routes("sales"), "fake-key"


@pytest.fixture(autouse=True)
def no_search_for_credentials(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def responses(url, **options):
    return chat_model("fake", base_url=url, api_key=KEY, use_responses_api=True, **options)


def anthropic(url, model="claude-haiku-4-5", **options):
    return ChatAnthropic(model=model, base_url=url, api_key=KEY, max_retries=0, **options)


def gemini(url, model="gemini-2.5-flash-lite"):
    return ChatGoogleGenerativeAI(
        model=model, base_url=url, api_key=KEY, max_retries=1, vertexai=False
    )


def ollama(url):
    return ChatOllama(model="fake", base_url=url)


def bedrock(url, **options):
    return ChatBedrockConverse(
        model="us.anthropic.claude-haiku-4-5-20251001-v1:0",
        endpoint_url=url,
        region_name="us-east-1",
        aws_access_key_id="fake-id",
        aws_secret_access_key=KEY,
        **options,
    )


def reply(client, ending=None, text=SALES, **more):
    """A reply in the client's own protocol, of 100 tokens read and 10 written."""
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    message = {"id": "1", "type": "message", "role": "assistant"}
    bodies = {
        responses: {
            "id": "1",
            "status": "incomplete" if ending else "completed",
            "incomplete_details": ending and {"reason": ending},
            "output": [{**message, "content": [{"type": "output_text", "text": text}]}],
            "usage": usage,
        },
        anthropic: {
            **message,
            "content": [{"type": "text", "text": text}],
            "stop_reason": ending or "end_turn",
            "usage": usage,
        },
        gemini: {
            "candidates": [
                {"content": {"parts": [{"text": text}]}, "finishReason": ending or "STOP"}
            ],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10},
        },
        ollama: {
            "message": {"role": "assistant", "content": text},
            "done": True,
            "done_reason": ending or "stop",
            "prompt_eval_count": 100,
            "eval_count": 10,
        },
        bedrock: {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": ending or "end_turn",
            "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
            "metrics": {"latencyMs": 1},
        },
    }
    return Reply({"model": "fake", **bodies[client], **more})


def aws_error(status, kind, message):
    return Reply({"message": message}, status, {"x-amzn-errortype": kind})


def ask(client, *script, **options):
    """The decision, and the last request as text."""
    with FakeProvider(*script) as provider:
        decision = LLMRouter(NAMES, client(provider.url, **options)).decide("hi")
    return decision, json.dumps(provider.requests[-1])


CLIENTS = [responses, anthropic, gemini, ollama, bedrock]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_gets_the_schema_and_temperature_0(client):
    decision, request = ask(client, reply(client))
    assert (decision.routes, decision.tokens) == (["sales"], 110)
    assert '"enum": ["billing", "sales", "general"]' in request.replace("\\", "")
    assert '"temperature": 0' in request


@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_is_a_fallback_in_one_event_loop_after_another(client):
    with FakeProvider(error(503, "down")) as down, FakeProvider(reply(client)) as provider:
        first = down.model(max_retries=0, extra_body={"private": True})
        router = LLMRouter(NAMES, first.with_fallbacks([client(provider.url)]))
        found = [router.classify("hi"), *(asyncio.run(router.aclassify("hi")) for _ in range(2))]
    assert found == [["sales"]] * 3
    assert not [word for word in ["private", "response_format"] if word in str(provider.requests)]


@pytest.mark.parametrize(
    ("client", "model"), [(anthropic, "claude-sonnet-5-5"), (gemini, "gemini-3.8-flash")]
)
def test_a_model_that_wants_no_temperature_gets_none(client, model):
    decision, request = ask(client, reply(client), model=model)
    assert decision.routes == ["sales"]
    assert "temperature" not in request


def test_bedrock_with_thinking_is_asked_again_without_a_temperature():
    refusal = aws_error(400, "ValidationException", "`temperature` may only be set to 1")
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    decision, request = ask(
        bedrock, refusal, reply(bedrock), additional_model_request_fields=thinking
    )
    assert decision.routes == ["sales"]
    assert ("temperature" in request, "thinking" in request) == (False, True)


def test_ollamas_own_client_gives_a_confidence():
    decision, _ = ask(ollama, reply(ollama, logprobs=[{"token": SALES, "logprob": -0.1}]))
    assert decision.confidence == pytest.approx(0.905, abs=0.001)


@pytest.mark.parametrize(
    ("client", "answer", "cause"),
    [
        (responses, reply(responses, "max_output_tokens", '{"rou'), "cut off"),
        (responses, reply(responses, "content_filter"), "filter"),
        (responses, reply(responses, text="Sales, I think."), "no JSON"),
        (anthropic, reply(anthropic, "max_tokens"), "cut off"),
        (anthropic, reply(anthropic, "model_context_window_exceeded"), "cut off"),
        (anthropic, reply(anthropic, "refusal"), "refused"),
        (anthropic, error(529, "Overloaded"), "Overloaded"),
        (gemini, reply(gemini, "MAX_TOKENS"), "cut off"),
        (gemini, reply(gemini, "SAFETY"), "refused"),
        (gemini, Reply({"promptFeedback": {"blockReason": "SAFETY"}}), "refused"),
        (gemini, error(429, "You exceeded your current quota"), "quota"),
        (ollama, reply(ollama, "length"), "cut off"),
        (bedrock, reply(bedrock, "max_tokens"), "cut off"),
        (bedrock, reply(bedrock, "guardrail_intervened"), "filter"),
    ],
)
def test_an_incomplete_reply_fails_with_its_cause(client, answer, cause):
    decision, _ = ask(client, answer)
    assert decision.outcome == "failed"
    assert cause in decision.error


@pytest.mark.parametrize(
    ("client", "status", "kind", "words"),
    [
        (responses, 401, None, "Incorrect API key provided"),
        (anthropic, 401, None, "invalid x-api-key"),
        (anthropic, 404, None, "model: claude-2"),
        (anthropic, 400, None, "Your credit balance is too low"),
        (gemini, 400, None, "API key not valid"),
        (gemini, 403, None, "The caller does not have permission"),
        (gemini, 404, None, "This model is no longer available"),
        (gemini, 429, None, "Your prepayment credits are depleted"),
        (ollama, 404, None, "model not found"),
        (bedrock, 403, "UnrecognizedClientException", "The security token is invalid"),
        (bedrock, 403, "AccessDeniedException", "You have no access to the model"),
        (bedrock, 400, "ValidationException", "The provided model identifier is invalid"),
        (bedrock, 404, "ResourceNotFoundException", "This model has reached the end of its life"),
    ],
)
def test_a_setup_mistake_is_raised_in_the_providers_words(client, status, kind, words):
    echo = f"{words} {KEY}" if client is not ollama else words
    with pytest.raises(SetupError, match=words) as raised:
        ask(client, aws_error(status, kind, echo) if kind else error(status, echo))
    assert KEY not in str(raised.value)
