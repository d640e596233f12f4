"""The router as a node, for any graph."""

from collections.abc import Callable, Mapping, Sequence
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
from routing_lib.graph.context import plain, run_context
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

    async def run(self, state: Any, blocking: bool) -> Update:
        update = await self.route(read_request(state), blocking)
        del update["errors"]  # another graph may have a key of that name for its own use
        return update

    async def route(self, request: Request, blocking: bool) -> Update:
        previous = [name for name in request.previous_routes if name in self.router.specialists]
        context = {"previous_routes": previous, **request.context} if previous else request.context
        decision = await self.decide(request.query, context, blocking)
        # A router that gives a confidence has weighed the last turn itself. To one that only
        # matches words, "yes please" fits nothing, and should stay where it was.
        if (
            previous
            and decision.outcome == "out_of_scope"
            and decision.confidence is None
            and 0 < len(request.query.strip()) <= LONGEST_FOLLOW_UP
        ):
            decision = replace(
                decision, routes=previous, outcome="matched", stage="follow_up", costly=False
            )
        errors = {"router": decision.error} if decision.error else {}
        data = plain({field.name: getattr(decision, field.name) for field in fields(decision)})
        routed = event("routed", **{key: data[key] for key in ("routes", "outcome", "stage")})
        return {
            "routes": list(data["routes"]),
            "decision": data,
            "events": [routed],
            "errors": errors | self.write_log(lambda log: log.record(request.query, decision)),
        }

    async def decide(self, query: str, context: dict[str, Any], blocking: bool) -> Decision:
        context = context | run_context()
        try:
            with muted():
                if blocking:
                    return self.router.decide(query, context)
                return await self.router.adecide(query, context)
        except (RoutingError, GraphBubbleUp):
            raise
        except Exception as error:
            cause = report("The router", error)
            return Decision(self.default_routes(), "failed", stage=self.router.name, error=cause)

    def write_log(self, write: Callable[["DecisionLog"], None]) -> dict[str, str]:
        """Give the errors. A log that cannot be written must not cost the customer an answer."""
        try:
            if self.log is not None:
                write(self.log)
        except OSError as error:
            return {"log": report("The decision log", error)}
        return {}

    def default_routes(self) -> list[str]:
        return [] if self.router.default is None else [self.router.default]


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
