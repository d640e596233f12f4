"""What the graph takes, keeps and gives. Messages apart, all of it is plain JSON data."""

import operator
from collections.abc import Mapping, Sequence
from time import time
from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.channels import EphemeralValue
from langgraph.graph import add_messages
from typing_extensions import TypedDict  # before Python 3.12, Pydantic reads only this one

from routing_lib.prices import add_up

Event = dict[str, Any]
Update = dict[str, Any]


class Usage(TypedDict):
    """`None` means unknown. The cost is in US dollars."""

    seconds: float
    llm_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class Turn(TypedDict):
    """What is being answered now."""

    query: str
    context: dict[str, Any]
    history_length: int
    """How many of the messages came before this turn."""


class Result(TypedDict):
    """What came of one specialist's or the synthesizer's work."""

    text: str
    error: str | None
    message_id: str | None
    """The id under which a model streamed this very text, if one did."""
    tools: list[str]
    started: float
    usage: Usage


class Input(TypedDict, total=False):
    # Ephemeral, or a checkpointer would carry one turn's query and context into the next.
    query: Annotated[str, EphemeralValue]
    context: Annotated[dict[str, Any], EphemeralValue]
    messages: Annotated[list[AnyMessage], add_messages]


class Output(TypedDict):
    answer: str
    routes: list[str]
    responses: dict[str, str]
    errors: dict[str, str]
    decision: dict[str, Any]
    escalation: dict[str, Any] | None
    events: list[Event]
    usage: dict[str, Usage]
    messages: Annotated[list[AnyMessage], add_messages]


class State(Input, Output):  # type: ignore[misc]  # both have `messages`
    turn: Turn
    results: Annotated[dict[str, Result], operator.or_]


def event(name: str, **details: Any) -> Event:
    return {"event": name, "at": time(), **details}


def total(usages: Sequence[Mapping[str, Any]], seconds: float) -> Usage:
    """Add up work that took `seconds` in all."""
    return Usage(
        seconds=seconds,
        llm_calls=sum(usage["llm_calls"] for usage in usages),
        input_tokens=add_up(*(usage["input_tokens"] for usage in usages)),
        output_tokens=add_up(*(usage["output_tokens"] for usage in usages)),
        cost=add_up(0.0, *(usage["cost"] for usage in usages)),
    )
