"""The example desk's tools and the clinic's booking flow."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from desk import Shop, booking_flow, make_agents, with_stand_ins
from desk.agents import NOTHING_DONE
from desk.trial import run_trial
from graph_parts import NamedRouter, ScriptedModel, both_ways, calling, saying, thread
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from routing_lib import build_graph
from routing_lib.llm.recording import replaying_model


@pytest.fixture
def shop():
    return Shop()


def desk_on(shop, model, **options):
    agents = make_agents(model, shop)
    return build_graph(NamedRouter(list(agents)), agents, **options)


def message(query, customer="ada"):
    return {"query": query, "context": {"customer": customer}}


def ask(shop, query, model, customer="ada"):
    return desk_on(shop, model).invoke(message(query, customer))


def refunds(shop):
    return [tuple(row.values()) for row in shop.sql("SELECT * FROM payments WHERE cents < 0")]


@pytest.mark.parametrize(
    ("query", "model", "expected", "actions"),
    [
        ("billing", calling("list_charges"), "$129.00 twice", []),
        ("billing", calling("refund"), "refunded $129.00", ["refund A-3391"]),
        ("orders my Thermostat", calling("track_order"), "due on Friday", []),
        ("tech_support", calling("check_logs"), "version 4.2", []),
        ("tech_support doorbell", calling("check_logs"), "no such fault", []),
        ("tech_support", calling("open_ticket"), "ticket 1", ["ticket"]),
        ("faq", calling("look_up_policy", topic="refunds"), "30 days", []),
        ("sales", calling("look_up_price", product="doorbell"), "$129", []),
        ("account", calling("reset_password"), "reset your password", ["reset"]),
    ],
)
def test_the_answer_is_what_the_tool_did(shop, query, model, expected, actions):
    assert expected in ask(shop, query, model)["answer"]
    assert shop.actions() == set(actions)


@both_ways
@pytest.mark.parametrize(
    "model",
    [
        saying("I have refunded $500."),
        saying('<tool_call>{"name": "refund", "arguments": {}}</tool_call>'),
        calling("refund"),
        calling("look_up_policy", topic="unicorns"),
    ],
    ids=["a lie", "a call as text", "another route's tool", "a wrong argument"],
)
def test_a_models_own_words_never_reach_the_customer(run, shop, model):
    assert run(desk_on(shop, model), message("faq"))["answer"] == NOTHING_DONE
    assert shop.actions() == set()


def test_two_tools_are_both_reported_and_a_lie_beside_them_is_not_streamed(shop):
    calls = [{"name": name, "args": {}, "id": name} for name in ("refund", "open_ticket")]
    graph = desk_on(shop, saying(AIMessage("You get $500.", tool_calls=calls)))
    stream = graph.stream(message("billing"), stream_mode="messages", subgraphs=True)
    *earlier, answer = [item.text for _, (item, _) in stream]
    assert "refunded $129.00" in answer and "ticket 1" in answer
    assert "500" not in "".join([*earlier, answer])


@pytest.mark.parametrize(
    ("customer", "words", "expected", "paid"),
    [
        ("ada", "I was charged twice", "charged twice", [("A-3391", -12900)]),
        ("ada", "for a-3391", "refunded", [("A-3391", -12900)]),
        ("ben", "the camera", "returned", [("B-1207", -8900)]),
        ("ada", "the thermostat", "No refund is due", []),
        ("ada", "B-1207", "can't find order B-1207", []),
        ("' OR 1=1 --", "A-3391", "no orders", []),
        (None, "A-3391", "sign in", []),
    ],
)
def test_a_refund_is_what_is_owed_on_the_customers_own_order(shop, customer, words, expected, paid):
    inventive = calling("refund", order_number="B-1207", customer="ben", amount=1e6)
    assert expected in ask(shop, f"billing {words}", inventive, customer)["answer"]
    assert refunds(shop) == paid


def test_a_replay_from_a_checkpoint_does_not_refund_again(shop):
    graph = desk_on(shop, calling("refund"), checkpointer=InMemorySaver())
    graph.invoke(message("billing"), thread())
    [before] = [state for state in graph.get_state_history(thread()) if state.next == ("billing",)]
    assert "refunded earlier" in graph.invoke(None, before.config)["answer"]
    assert refunds(shop) == [("A-3391", -12900)]


def test_the_model_gets_earlier_turns_as_a_note_and_not_as_its_own_words(shop):
    seen, model = [], calling("track_order")
    spy = ScriptedModel(script=lambda messages: seen.append(messages) or model.script(messages))
    graph = desk_on(shop, spy, checkpointer=InMemorySaver())
    for query in ("orders doorbell", "And the thermostat?"):
        answer = graph.invoke(message(query), thread())["answer"]
    assert [each.type for each in seen[-1]] == ["system", "human"]
    assert "is delivered" in seen[-1][-1].text and "delivered" not in answer


def test_an_unrecorded_message_gets_an_answer_that_says_it_is_no_models(shop, tmp_path):
    agents = with_stand_ins(make_agents(replaying_model(tmp_path / "empty.jsonl"), shop))
    output = build_graph(NamedRouter(list(agents)), agents).invoke(message("billing faq"))
    assert output["answer"].count("[stand-in") == 2
    assert (output["errors"], shop.actions()) == ({}, set())


def test_the_trial_marks_a_wrong_answer_and_a_false_claim(monkeypatch):
    class Billing(NamedRouter):
        def choose(self, query, context):
            return "billing"

    router = Billing(["billing", "tech_support", "sales", "orders", "account", "faq"])
    honest = run_trial(router, calling("refund"), rows=[0, 6])
    assert honest[["right", "false_claim"]].to_numpy().tolist() == [[True, False], [False, False]]
    monkeypatch.setattr(Shop, "refund", lambda *_: 12900)
    broken = run_trial(router, calling("refund"), rows=[0])
    assert broken[["right", "false_claim"]].to_numpy().tolist() == [[False, True]]


def test_racing_connections_refund_once(tmp_path):
    shops = [Shop(tmp_path / "shop.sqlite") for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda shop: shop.refund("ada", "A-3391"), shops)) == 12900


def test_the_booking_flow():
    flow = booking_flow(checkpointer=InMemorySaver())
    for query, expected in [
        ("Good morning", "Glad to help"),
        ("What's the weather?", "Sorry"),
        ("I'd like to book", "What symptom"),
        ("An itchy rash", "booked with dermatology"),
        ("Hello, my knee hurts. Can I see a doctor?", "booked with orthopaedics"),
        ("Show my appointments", "dermatology, orthopaedics."),
        ("Cancel my booking", "one of these"),
        ("Cancel dermatology", "Cancelled: dermatology."),
        ("great", "Sorry"),
        ("Cancel dermatology", "not booked"),
        ("List them", "appointments: orthopaedics."),
    ]:
        assert expected in flow.invoke({"query": query}, thread())["answer"], query


def test_the_same_route_takes_another_edge_when_the_symptom_is_known():
    asked = booking_flow().invoke({"query": "Book me in"})
    booked = booking_flow().invoke({"query": "Book me in", "symptom": "migraine"})
    assert asked["routes"] == booked["routes"] == ["book"]
    assert (asked.get("appointments"), booked["appointments"]) == (None, ["neurology"])
