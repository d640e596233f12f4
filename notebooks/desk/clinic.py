"""A clinic's booking flow: `router_node` in a graph whose edges also read other state."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from routing_lib import KeywordRouter, Route, Router, router_node

INTENTS = [
    Route("book", keywords=["book", "schedule", "see a doctor", "make an appointment"]),
    Route("list", keywords=["list", "my appointments", "my bookings", "when is"]),
    Route("cancel", keywords=["cancel", "call off"]),
    Route("small_talk", keywords=["hello", "hi", "thanks", "thank you", "good morning"]),
]
SPECIALTIES = [
    Route("dermatology", keywords=["rash", "itch", "mole", "acne"]),
    Route("orthopaedics", keywords=["knee", "back pain", "sprain", "shoulder"]),
    Route("neurology", keywords=["migraine", "headache"]),
    Route("general practice", keywords=["cough", "fever", "sore throat", "check-up"]),
]
# "Hello, cancel my booking" names three intents. The first of them in this order is acted on.
PRIORITY = ["cancel", "list", "book", "small_talk"]

specialties = KeywordRouter(SPECIALTIES, default=None)


class Visit(TypedDict, total=False):
    query: str
    routes: list[str]
    symptom: str | None
    """The message in which the patient described a symptom, until it is booked for."""
    asked_for_symptom: bool
    appointments: list[str]
    answer: str


def booking_flow(
    router: Router | None = None, checkpointer: Checkpointer = None
) -> CompiledStateGraph:
    """With a checkpointer, the symptom and the appointments are kept from turn to turn."""
    steps = [match_specialty, ask_symptom, list_appointments, cancel, small_talk, unknown]
    builder = StateGraph(Visit)
    builder.add_node(note_symptom)
    builder.add_node("router", router_node(router or KeywordRouter(INTENTS, default="unknown")))
    builder.add_edge(START, "note_symptom").add_edge("note_symptom", "router")
    builder.add_conditional_edges("router", next_step, [step.__name__ for step in steps])
    for step in steps:
        builder.add_node(step).add_edge(step.__name__, END)
    return builder.compile(checkpointer)


def next_step(state: Visit) -> str:
    intent = next((name for name in PRIORITY if name in state["routes"]), "unknown")
    is_reply = state.get("asked_for_symptom") and intent in ("small_talk", "unknown")
    if intent == "book" or (is_reply and state.get("symptom")):
        return "match_specialty" if state.get("symptom") else "ask_symptom"
    return "list_appointments" if intent == "list" else intent


def note_symptom(state: Visit) -> Visit:
    # The flow keeps its own memory, so the router is not told of the last turn: "never mind"
    # must not follow up on a cancellation with another.
    noted: Visit = {"symptom": state["query"]} if specialties.decide(state["query"]).routes else {}
    return noted | {"routes": []}


def match_specialty(state: Visit) -> Visit:
    specialty = (specialties.decide(state["symptom"]).routes or ["general practice"])[0]
    return {
        "appointments": list(dict.fromkeys([*state.get("appointments", []), specialty])),
        "symptom": None,
        "asked_for_symptom": False,
        "answer": f"You are booked with {specialty}.",
    }


def ask_symptom(state: Visit) -> Visit:
    return {"asked_for_symptom": True, "answer": "What symptom would you like to be seen for?"}


def list_appointments(state: Visit) -> Visit:
    return {"answer": f"Your appointments: {', '.join(state.get('appointments', [])) or 'none'}."}


def cancel(state: Visit) -> Visit:
    booked = state.get("appointments", [])
    named = [route.name for route in SPECIALTIES if route.name in state["query"].lower()]
    chosen = [name for name in booked if name in named] if named else booked
    if len(chosen) > 1:
        return {"answer": f"Please say 'cancel' and one of these: {', '.join(booked)}."}
    return {
        "appointments": [name for name in booked if name not in chosen],
        "asked_for_symptom": False,
        "answer": f"Cancelled: {chosen[0]}." if chosen else "That is not booked.",
    }


def small_talk(state: Visit) -> Visit:
    return {"answer": "Glad to help. Would you like to book, list or cancel an appointment?"}


def unknown(state: Visit) -> Visit:
    return {"answer": "Sorry, I can only book, list or cancel appointments."}
