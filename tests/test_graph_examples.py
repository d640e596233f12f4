"""The example desk's tools and the clinic's booking flow."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from desk import Shop, booking_flow, make_agents
from graph_parts import NamedRouter, ScriptedModel, calling, thread
from langgraph.checkpoint.memory import InMemorySaver

from routing_lib import build_graph


@pytest.fixture
def shop():
    return Shop()


def ask(shop, route, model, customer="ada"):
    agents = make_agents(model, shop)
    graph = build_graph(NamedRouter(list(agents)), agents)
    return graph.invoke({"query": route, "context": {"customer": customer}})


def refunds(shop):
    return [tuple(row.values()) for row in shop.sql("SELECT * FROM payments WHERE cents < 0")]


@pytest.mark.parametrize(
    ("route", "model", "expected"),
    [
        ("billing", calling("look_up_orders"), "$129.00 charged twice"),
        ("billing", calling("refund_order", order_number=" a-3391"), "Refunded $129.00"),
        ("tech_support", calling("search_logs", words='"app" AND (crashing'), "version 4.2"),
        ("tech_support", calling("search_logs", words="camera wifi"), "The logs show nothing."),
        ("tech_support", calling("open_ticket", summary="Crash"), "Ticket 1"),
        ("faq", calling("search_knowledge_base", words="refunds"), "30 days"),
        ("faq", calling("search_knowledge_base", words="?"), "No article"),
        ("sales", calling("search_products", words="doorbell"), "$129"),
        ("account", calling("reset_password"), "reset link"),
        ("billing", calling("search_logs", words="app"), "not a valid tool"),
        ("faq", calling("refund_order", order_number="A-3391"), "not a valid tool"),
    ],
)
def test_each_agent_has_its_own_tools_and_no_others(shop, route, model, expected):
    assert expected in ask(shop, route, model)["answer"]


@pytest.mark.parametrize(
    ("customer", "arguments", "paid"),
    [
        ("ada", {"order_number": "A-3391", "amount": 1e6}, [("A-3391", -12900)]),
        ("ben", {"order_number": "B-1207"}, [("B-1207", -8900)]),
        ("ada", {"order_number": "A-3420"}, []),
        ("ada", {"order_number": "B-1207", "customer": "ben"}, []),
        ("ada", {"order_number": "' OR 1=1 --"}, []),
        (None, {"order_number": "A-3391"}, []),
    ],
)
def test_a_refund_is_what_is_owed_on_the_customers_own_order(shop, customer, arguments, paid):
    assert not ask(shop, "billing", calling("refund_order", **arguments), customer)["errors"]
    assert refunds(shop) == paid


def test_a_retry_after_a_failure_does_not_refund_again(shop):
    refunding = calling("refund_order", order_number="A-3391")
    never_stops = ScriptedModel(script=lambda messages: refunding.script(messages[:1]))
    assert "billing" in ask(shop, "billing", never_stops)["errors"]
    assert "already refunded" in ask(shop, "billing", refunding)["answer"]
    assert refunds(shop) == [("A-3391", -12900)]


def test_a_replay_from_a_checkpoint_does_not_refund_again(shop):
    agents = make_agents(calling("refund_order", order_number="A-3391"), shop)
    graph = build_graph(NamedRouter(list(agents)), agents, checkpointer=InMemorySaver())
    graph.invoke({"query": "billing", "context": {"customer": "ada"}}, thread())
    [before] = [state for state in graph.get_state_history(thread()) if state.next == ("billing",)]
    assert "already refunded" in graph.invoke(None, before.config)["answer"]
    assert refunds(shop) == [("A-3391", -12900)]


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
