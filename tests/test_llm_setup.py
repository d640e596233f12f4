"""Going live is a choice, a key goes only to its provider, and recordings replay exactly."""

import asyncio
import json
import os

import pytest
import recorded
from fake_provider import FakeProvider, Reply, completion, error, routes, tool_call

from routing_lib import LLMRouter, SetupError, chat_model, read_queries, read_routes
from routing_lib.llm import model_is_set_up
from routing_lib.llm.recording import NotRecordedError, recording_model, replaying_model

NAMES = ["billing", "sales"]
DATASETS = recorded.RECORDINGS.parent / "datasets"


@pytest.fixture(autouse=True)
def nothing_set_up(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("ROUTING_LIB_", "OPENAI_", "OPENROUTER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", "openai-secret")
    monkeypatch.chdir(tmp_path)


def write_env(folder, url):
    text = f"ROUTING_LIB_BASE_URL={url}\nROUTING_LIB_MODEL=small\nROUTING_LIB_API_KEY=env-secret\n"
    (folder / ".env").write_text(text)


def test_a_key_that_happens_to_be_set_does_not_go_live():
    assert not model_is_set_up()
    with pytest.raises(SetupError, match="ROUTING_LIB_MODEL"):
        chat_model()
    with pytest.raises(SetupError, match="To go live"):
        recorded.model("absent").invoke("hi")


def test_the_example_env_file_does_not_go_live(tmp_path):
    (tmp_path / ".env").write_text((DATASETS.parent / ".env.example").read_text())
    assert not model_is_set_up()


def test_dotenv_is_found_from_a_subfolder_and_can_be_blanked(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    with FakeProvider() as provider:
        write_env(tmp_path, provider.url)
        recorded.model("absent").invoke("hi")
        chat_model("strong").invoke("hi")
    assert [body["model"] for body in provider.requests] == ["small", "strong"]
    assert {headers["authorization"] for headers in provider.headers} == {"Bearer env-secret"}
    monkeypatch.setenv("ROUTING_LIB_MODEL", "")
    assert not model_is_set_up()


def test_no_key_follows_a_changed_url(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "openrouter-secret")
    with FakeProvider() as owner, FakeProvider() as other:
        write_env(tmp_path, owner.url)
        chat_model(base_url=other.url).invoke("hi")
        monkeypatch.setenv("ROUTING_LIB_BASE_URL", other.url)
        chat_model().invoke("hi")
    assert ["secret" in str(headers) for headers in other.headers] == [False, False]


def test_a_providers_usual_key_is_used_for_that_provider(monkeypatch):
    with FakeProvider() as provider:
        usual = {provider.url.removesuffix("/v1"): "OPENAI_API_KEY"}
        monkeypatch.setattr("routing_lib.llm.providers._USUAL_KEYS", usual)
        chat_model("small", base_url=provider.url).invoke("hi")
        monkeypatch.delenv("OPENAI_API_KEY")
        with pytest.raises(SetupError, match="needs a key"):
            chat_model("small", base_url=provider.url)
    assert provider.headers[0]["authorization"] == "Bearer openai-secret"


def test_headers_meant_for_openai_go_nowhere_else(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret")
    with FakeProvider() as provider, pytest.raises(SetupError, match="OPENAI_CUSTOM_HEADERS"):
        provider.model()


def test_a_url_with_no_scheme_is_named():
    with pytest.raises(SetupError, match="http://"):
        chat_model("small", base_url="127.0.0.1/v1")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "replies.jsonl"


def recorder(path, provider, model="small", **options):
    return recording_model(path, model=model, base_url=provider.url, api_key="secret", **options)


def test_a_replay_gives_the_recorded_decision_and_latency(path):
    tokens = [{"token": routes("sales"), "logprob": -0.12345, "bytes": [1], "top_logprobs": []}]
    with FakeProvider(completion(routes("sales"), logprobs=tokens)) as provider:
        live = LLMRouter(NAMES, recorder(path, provider)).decide("a private question")
    replay = LLMRouter(NAMES, replaying_model(path))
    assert replay.decide("a private question") == live
    assert asyncio.run(replay.adecide("a private question")) == live
    assert live.seconds == json.loads(path.read_text())["seconds"]
    assert live.confidence == pytest.approx(0.884, abs=0.001)
    assert not [word for word in ["private", "secret", "127.0.0.1"] if word in path.read_text()]


def test_another_query_or_prompt_is_a_loud_miss(path):
    with FakeProvider() as provider:
        LLMRouter(NAMES, recorder(path, provider)).decide("hi")
    with pytest.raises(NotRecordedError):
        LLMRouter(NAMES, replaying_model(path)).decide("ho")
    with pytest.raises(NotRecordedError):
        asyncio.run(LLMRouter([*NAMES, "faq"], replaying_model(path)).adecide("hi"))


def test_streams_and_tool_calls_replay(path):
    async def pieces(model):
        return [chunk.text async for chunk in model.astream("talk") if chunk.text]

    tool = {"name": "refund", "parameters": {"type": "object", "properties": {}}}
    with FakeProvider("one two", tool_call("refund", order="A-1")) as provider:
        model = recorder(path, provider)
        asyncio.run(pieces(model))
        model.bind_tools([tool]).invoke("act")
    replay = replaying_model(path)
    assert asyncio.run(pieces(replay)) == ["one", " two"]
    assert [chunk.text for chunk in replay.stream("talk") if chunk.text] == ["one", " two"]
    [call] = replay.bind_tools([tool]).invoke("act").tool_calls
    assert (call["id"], call["args"]) == ("call_refund", {"order": "A-1"})


@pytest.mark.parametrize("failure", [error(500, "oops"), Reply({"error": {"message": "oops"}})])
def test_recording_resumes_and_asks_again_after_a_failure(path, failure):
    with FakeProvider(routes("sales"), failure, routes("billing")) as provider:
        for outcome in ["failed", "matched"]:
            router = LLMRouter(NAMES, recorder(path, provider, max_retries=0), concurrency=1)
            decisions = asyncio.run(router.adecide_batch(["one", "two"]))
            assert [decision.outcome for decision in decisions] == ["matched", outcome]
    assert len(provider.requests) == 3


def test_a_new_model_is_recorded_afresh_and_never_mixed_with_the_old(path):
    with FakeProvider("old", "old", "new") as provider:
        recorder(path, provider).batch(["one", "two"])
        recorder(path, provider, model="large").invoke("one")
    replay = replaying_model(path)
    assert (replay.model_name, replay.invoke("one").text) == ("large", "new")
    with pytest.raises(SetupError):
        replay.invoke("two")


def test_a_server_that_rejects_a_parameter_can_be_replayed(path):
    def answer(body):
        return error(400, "no temperature here") if "temperature" in body else routes("sales")

    with FakeProvider(answer) as provider:
        LLMRouter(NAMES, recorder(path, provider)).decide("hi")
    assert LLMRouter(NAMES, replaying_model(path)).classify("hi") == ["sales"]


def test_two_recorders_share_a_file(path):
    with FakeProvider(lambda body: body["messages"][0]["content"]) as provider:
        first, second = recorder(path, provider), recorder(path, provider)
        first.invoke("one"), second.invoke("two"), first.invoke("three")
    words = ["one", "two", "three"]
    assert [reply.text for reply in replaying_model(path).batch(words)] == words


def test_a_proxy_variable_brings_no_warning(path, monkeypatch, caplog):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(
        "langchain_openai.chat_models._client_utils._proxy_env_warning_emitted", False
    )
    with FakeProvider() as provider:
        provider.model(), recorder(path, provider), replaying_model(path)
    assert not caplog.records


def test_a_damaged_recording_is_named(path):
    path.write_text("<<<<<<< HEAD\n")
    with pytest.raises(SetupError, match="Line 1"):
        replaying_model(path)


def test_ten_examples_a_route_give_the_prompt_of_the_whole_training_split():
    table, data = read_routes(DATASETS / "support.toml"), read_queries(DATASETS / "support.csv")
    few = recorded.few_examples(data, 10)
    assert set(few["routes"].str[0].value_counts()) == {10}
    assert set(few["split"]) == {"train"}
    small, whole = (
        recorded.llm_router(table, "absent").fit(rows["query"], rows["routes"])
        for rows in (few, data[data["split"] == "train"])
    )
    assert small.messages("hi") == whole.messages("hi")
