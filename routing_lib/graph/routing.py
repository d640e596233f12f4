"""The router as a node, for any graph."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp

from routing_lib.checks import check_context, check_query
from routing_lib.decision import Decision
from routing_lib.errors import InputError, InputTypeError, RoutingError
from routing_lib.graph.attempt import report
from routing_lib.graph.callbacks import muted
from routing_lib.graph.node import Node
from routing_lib.graph.state import Update, event
from routing_lib.router import Router

if TYPE_CHECKING:
    from routing_lib.decision_log import DecisionLog

LONGEST_FOLLOW_UP = 30  # characters


def router_node(router: Router, *, log: "DecisionLog | None" = None) -> Runnable[Any, Update]:
    """A node that routes the state's `query`, or else its last message.

    It reads `context` and the last turn's `routes` if the state has them, and writes whichever
    of `routes`, `decision` and `events` the state has.
    """
    return RouterNode(router, log)


@dataclass
class Request:
    query: str
    context: dict[str, Any]
    previous_routes: list[str]


class RouterNode(Node):
    name = "router"

    def __init__(self, router: Router, log: "DecisionLog | None") -> None:
        if not isinstance(router, Router):
            raise InputTypeError(f"The router must be a Router, not {type(router).__name__}.")
        self.router, self.log = router, log

    def run(self, state: Any) -> Update:
        return self.decide(read_request(state))

    async def arun(self, state: Any) -> Update:
        return await self.adecide(read_request(state))

    def decide(self, request: Request) -> Update:
        try:
            with muted():
                decision = self.router.decide(request.query, self._context(request))
        except Exception as error:
            decision = self._failed(error)
        return self._record(request, decision)

    async def adecide(self, request: Request) -> Update:
        try:
            with muted():
                decision = await self.router.adecide(request.query, self._context(request))
        except Exception as error:
            decision = self._failed(error)
        return self._record(request, decision)

    def default_routes(self) -> list[str]:
        return [] if self.router.default is None else [self.router.default]

    def _previous(self, request: Request) -> list[str]:
        return [route for route in request.previous_routes if route in self.router.specialists]

    def _context(self, request: Request) -> dict[str, Any]:
        previous = self._previous(request)
        return {"previous_routes": previous, **request.context} if previous else request.context

    def _failed(self, error: Exception) -> Decision:
        if isinstance(error, RoutingError | GraphBubbleUp):
            raise error
        cause = report("The router", error)
        return Decision(self.default_routes(), "failed", stage=self.router.name, error=cause)

    def _record(self, request: Request, decision: Decision) -> Update:
        # A router that gives a confidence has weighed the last turn itself. To one that only
        # matches words, "yes please" fits nothing, and should stay where it was.
        if (
            decision.outcome == "out_of_scope"
            and decision.confidence is None
            and 0 < len(request.query.strip()) <= LONGEST_FOLLOW_UP
            and (previous := self._previous(request))
        ):
            decision = replace(decision, routes=previous, outcome="matched", stage="follow_up")
        if self.log is not None:
            self.log.record(request.query, decision)
        plain = _as_json(decision)
        routed = event("routed", **{key: plain[key] for key in ("routes", "outcome", "stage")})
        return {"routes": list(plain["routes"]), "decision": plain, "events": [routed]}


def read_request(state: Any) -> Request:
    values = state if isinstance(state, Mapping) else vars(state)  # a model or a dataclass
    query, messages = values.get("query"), convert_to_messages(values.get("messages") or [])
    if query is None:
        if not messages or not isinstance(messages[-1], HumanMessage):
            raise InputError("Pass a 'query', or 'messages' that end with one from the user.")
        query = str(messages[-1].text)
    check_query(query)
    context = dict(check_context(values.get("context")))
    return Request(query, context, _routes_in(messages) or values.get("routes") or [])


def _routes_in(messages: Sequence[BaseMessage]) -> list[str]:
    """Each reply names its routes, so they survive wherever the conversation is kept."""
    last = next((message for message in reversed(messages) if isinstance(message, AIMessage)), None)
    return last.response_metadata.get("routes", []) if last else []


def _as_json(decision: Decision) -> dict[str, Any]:
    """A custom router's scores are often NumPy's numbers, which a checkpoint refuses."""
    values = {field.name: getattr(decision, field.name) for field in fields(decision)}
    plain: dict[str, Any] = json.loads(json.dumps(values, default=lambda value: value.tolist()))
    return plain
