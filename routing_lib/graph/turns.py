"""The start of a turn: what is being asked, and whether a person must route it."""

from dataclasses import replace
from typing import Annotated, Any, Literal, cast

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.types import Overwrite, interrupt
from pydantic import Field

from routing_lib.checks import MAX_QUERY_LENGTH
from routing_lib.decision import Decision
from routing_lib.errors import InputError
from routing_lib.graph.node import Node
from routing_lib.graph.reply import HOLDING_REPLY, reply
from routing_lib.graph.routing import Request, RouterNode, read_request
from routing_lib.graph.runs import finished_results, running_checkpointer
from routing_lib.graph.state import Result, State, Turn, Update, event, total


def is_waiting(state: State) -> bool:
    escalation = state.get("escalation")
    return escalation is not None and escalation["status"] == "waiting"


class OpenTurn(Node):
    """Routes the customer's unanswered messages, and clears what the last turn left."""

    def __init__(self, routing: RouterNode, escalate: bool) -> None:
        self.routing, self.escalate = routing, escalate

    async def run(self, state: State, blocking: bool) -> Update:
        try:
            request, update = _read_turn(state)
        except InputError as error:
            if not is_waiting(state):  # if it is, raising would lose the escalation
                raise
            return {"errors": {"input": str(error)}}
        update |= await self.routing.route(request, blocking)
        kept = await self._already_answered(state, request, blocking)
        decision = Decision(**update["decision"])
        nothing = total([], 0.0)
        routing = {key: update["decision"][key] for key in nothing}
        update |= {
            "answer": "",
            "responses": {},
            "escalation": None,
            "results": Overwrite(kept),
            "routes": _with_kept(update["routes"], kept, self.routing.router.default),
            "usage": {"routing": routing, "answering": nothing},
        }
        if is_waiting(state) or (self.escalate and decision.outcome in ("unsure", "failed")):
            update |= self._escalate(state, update, decision)
        opened = cast(State, {**state, **update})
        if opened["routes"] or is_waiting(opened):
            return update
        closing = reply(opened)  # with `default=None` there may be no specialist to reply
        return update | closing | {"messages": update.get("messages", []) + closing["messages"]}

    async def _already_answered(
        self, state: State, request: Request, blocking: bool
    ) -> dict[str, Result]:
        """The answers of a turn that was cut short, unless the new message asks more of them."""
        if "turn" not in state or state["answer"] not in ("", HOLDING_REPLY):
            return {}
        finished = await finished_results(state, blocking)
        new = request.query.removeprefix(state["turn"]["query"])
        if not finished or new == request.query:
            return {}
        asked = (await self.routing.decide(new, request.context, blocking)).routes
        return {route: result for route, result in finished.items() if route not in asked}

    def _escalate(self, state: State, update: Update, decision: Decision) -> Update:
        escalation = {
            "status": "waiting",
            "query": update["turn"]["query"],
            "candidates": decision.candidates(),
            "why": f"Routing failed: {decision.error}"
            if decision.error
            else "The router is unsure.",
        }
        if running_checkpointer() is None:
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

    async def run(self, state: State, blocking: bool) -> Update:
        escalation = state["escalation"] or {}
        name: Any = Literal[tuple(self.names)]
        names: Any = Annotated[list[name], Field(min_length=1)]
        choice: str | list[str] = interrupt(escalation, response_schema=name | names)
        chosen = dict.fromkeys([choice] if isinstance(choice, str) else choice)
        default = self.routing.router.default
        routes = [route for route in chosen if route != default] or self.routing.default_routes()
        errors = {key: cause for key, cause in state["errors"].items() if key != "input"}
        errors |= self.routing.write_log(lambda log: log.correct(state["turn"]["query"], routes))
        return {
            "routes": _with_kept(routes, state["results"], default),
            "errors": errors,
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


def _with_kept(routes: list[str], kept: dict[str, Result], default: str | None) -> list[str]:
    """An answer that was kept must reach the customer, wherever the longer request now goes."""
    return [name for name in dict.fromkeys([*routes, *kept]) if name != default or not kept]
