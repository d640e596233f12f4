"""The start of a turn: what is being asked, and whether a person must route it."""

from dataclasses import replace
from typing import Annotated, Any, Literal, cast

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import Overwrite, interrupt
from pydantic import Field

from routing_lib.checks import MAX_QUERY_LENGTH
from routing_lib.decision import Decision
from routing_lib.errors import InputError
from routing_lib.graph.node import Node
from routing_lib.graph.reply import HOLDING_REPLY, NO_ROUTE_REPLY, reply
from routing_lib.graph.routing import Request, RouterNode, read_request
from routing_lib.graph.state import State, Turn, Update, event, total


def is_waiting(state: State) -> bool:
    escalation = state.get("escalation")
    return escalation is not None and escalation["status"] == "waiting"


class OpenTurn(Node):
    """Routes the customer's unanswered messages, and clears what the last turn left."""

    def __init__(self, routing: RouterNode, escalate: bool) -> None:
        self.routing, self.escalate = routing, escalate

    def run(self, state: State) -> Update:
        try:
            request, opening = _read_turn(state)
        except InputError as error:
            return _refuse(state, error)
        return self._open(state, opening | self.routing.decide(request))

    async def arun(self, state: State) -> Update:
        try:
            request, opening = _read_turn(state)
        except InputError as error:
            return _refuse(state, error)
        return self._open(state, opening | await self.routing.adecide(request))

    def _open(self, state: State, update: Update) -> Update:
        decision = Decision(**update["decision"])
        nothing = total([], 0.0)
        routing = {key: update["decision"][key] for key in nothing}
        update |= {
            "answer": "",
            "responses": {},
            "errors": {},
            "escalation": None,
            "results": Overwrite({}),
            "usage": {"routing": routing, "answering": nothing},
        }
        if is_waiting(state) or (self.escalate and decision.outcome in ("unsure", "failed")):
            update |= self._escalate(state, update, decision)
        return _without_routes(cast(State, {**state, **update}), update)

    def _escalate(self, state: State, update: Update, decision: Decision) -> Update:
        escalation = {
            "status": "waiting",
            "query": update["turn"]["query"],
            "candidates": decision.candidates(),
            "why": f"Routing failed: {decision.error}"
            if decision.error
            else "The router is unsure.",
        }
        if not get_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER):
            why = f"{escalation['why']} With no checkpointer the graph cannot wait for a person."
            return {
                "routes": self.routing.default_routes(),
                "escalation": escalation | {"status": "unavailable", "why": why},
                "events": [*update["events"], event("not_escalated", why=why)],
            }
        earlier = []
        if is_waiting(state) and (first := state["escalation"]):
            # LangGraph dropped the interrupt when the new message came, so it is raised again.
            candidates = list(dict.fromkeys(first["candidates"] + decision.candidates()))
            escalation |= {"why": first["why"], "candidates": candidates}
            earlier = state["events"]
        return {
            "answer": HOLDING_REPLY,
            "routes": [],
            "escalation": escalation,
            "events": [*earlier, *update["events"], event("escalated", why=escalation["why"])],
        }


class AskPerson(Node):
    """Waits for a person's choice. A resume reruns a node, so routing is kept out of this one."""

    def __init__(self, routing: RouterNode) -> None:
        self.routing = routing
        self.names = [*routing.router.specialists, *routing.default_routes()]

    def run(self, state: State) -> Update:
        escalation = state["escalation"] or {}
        name: Any = Literal[tuple(self.names)]
        names: Any = Annotated[list[name], Field(min_length=1)]
        choice: str | list[str] = interrupt(escalation, response_schema=name | names)
        chosen = dict.fromkeys([choice] if isinstance(choice, str) else choice)
        routes = [route for route in chosen if route != self.routing.router.default]
        routes = routes or self.routing.default_routes()
        if self.routing.log is not None:
            self.routing.log.correct(state["turn"]["query"], routes)
        return {
            "routes": routes,
            "escalation": escalation | {"status": "resolved"},
            "events": [*state["events"], event("resolved", routes=routes)],
        }


def _read_turn(state: State) -> tuple[Request, Update]:
    """Everything since the last reply is one request, so that no message goes unanswered."""
    request, messages = read_request(state), state["messages"]
    texts, start, room = [request.query], len(messages), MAX_QUERY_LENGTH - len(request.query)
    while start and isinstance(message := messages[start - 1], HumanMessage):
        if (text := str(message.text)) not in texts:
            room -= len(text) + 1
            if room < 0:
                break
            texts.append(text)
        start -= 1
    context = state["turn"]["context"] | request.context if is_waiting(state) else request.context
    request = replace(request, query="\n".join(reversed(texts)), context=context)
    opening: Update = {"turn": Turn(query=request.query, context=context, history_length=start)}
    if not _ends_with(messages, texts[0]):
        # As a dict, because LangGraph would stream a message object back to the customer.
        opening["messages"] = [{"role": "user", "content": texts[0]}]
    return request, opening


def _ends_with(messages: list[AnyMessage], query: str) -> bool:
    return any(isinstance(last, HumanMessage) and last.text == query for last in messages[-1:])


def _refuse(state: State, error: InputError) -> Update:
    """Raise, unless that would lose a waiting escalation."""
    if not is_waiting(state):
        raise error
    return {"errors": {"input": str(error)}}


def _without_routes(state: State, update: Update) -> Update:
    """With `default=None` there may be no route, and so no specialist to reply."""
    if update["routes"] or is_waiting(state):
        return update
    closing = reply(state, NO_ROUTE_REPLY)
    return update | closing | {"messages": update.get("messages", []) + closing["messages"]}
