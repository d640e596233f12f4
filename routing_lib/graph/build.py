"""The shape of the graph: its nodes and edges."""

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from langchain_core.runnables import Runnable
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.types import Checkpointer, Send

from routing_lib.errors import InputError, InputTypeError
from routing_lib.graph.attempt import Guard
from routing_lib.graph.callbacks import Prices
from routing_lib.graph.handoff import Extractor
from routing_lib.graph.node import Node
from routing_lib.graph.reply import NO_ROUTE_REPLY, Join
from routing_lib.graph.routing import RouterNode
from routing_lib.graph.runs import OrderedGraph
from routing_lib.graph.specialists import Hook, Specialist, SpecialistNode
from routing_lib.graph.state import Input, Output, State
from routing_lib.graph.turns import AskPerson, OpenTurn, is_waiting
from routing_lib.prices import check_price
from routing_lib.router import Router

if TYPE_CHECKING:
    from routing_lib.decision_log import DecisionLog


def build_graph(
    router: Router,
    specialists: Mapping[str, Specialist],
    *,
    synthesizer: Runnable[Any, Any] | None = None,
    checkpointer: Checkpointer = None,
    timeout: float | None = 120.0,
    escalate: bool = True,
    before_route: Hook | None = None,
    extract_entities: Extractor | None = None,
    log: "DecisionLog | None" = None,
    prices: Prices = None,
) -> CompiledStateGraph[State, None, Input, Output]:
    """Route a `query` or `messages`, run the chosen specialists at once, and give one `answer`.

    Args:
        specialists: An agent, runnable or function for each route. The default route may be
            left out, and then has a polite built-in reply.
        synthesizer: A chat model that merges several answers. Without one they are labelled.
        checkpointer: Keeps conversations, and lets the graph wait for a person.
        timeout: The seconds allowed to each specialist, and to the synthesizer.
        escalate: Whether an unsure or failed decision goes to a person, or stands as it is.
        before_route: Changes each `Handoff`, or returns another, before its specialist gets it.
        extract_entities: A function of the query, in place of `find_entities`.
        log: Gets each decision, and each person's choice as a correction.
        prices: US dollars for a million (input, output) tokens of the answering model, or a dict
            of such pairs by model name.
    """
    routing = RouterNode(router, log)
    specialists = _one_for_each_route(router, specialists)
    _check_options(timeout, before_route=before_route, extract_entities=extract_entities)
    for price in prices.values() if isinstance(prices, Mapping) else [prices]:
        check_price(price)
    nodes = {route: _node_name(route) for route in specialists}

    builder = StateGraph(State, input_schema=Input, output_schema=Output)
    builder.add_node("router", OpenTurn(routing, escalate))
    builder.add_edge(START, "router")
    branches = list(nodes.values())
    after_router = [*branches, *["person"] * escalate, *[END] * (router.default is None)]
    builder.add_conditional_edges("router", ToSpecialists(nodes), after_router)
    if escalate:
        builder.add_node("person", AskPerson(routing))
        builder.add_conditional_edges("person", ToSpecialists(nodes), branches)
    for route, specialist in specialists.items():
        guard = Guard(route, timeout, prices)
        node = SpecialistNode(specialist, guard, extract_entities, before_route)
        builder.add_node(nodes[route], node, metadata={"route": route}, destinations=("join", END))
    builder.add_node("join", Join(synthesizer, Guard("The synthesizer", timeout, prices)))
    builder.add_edge("join", END)

    graph = builder.compile(checkpointer)
    graph.__class__ = OrderedGraph  # `compile` offers no choice of class
    for route, specialist in specialists.items():
        if isinstance(specialist, Pregel) and specialist.checkpointer is not False:
            graph.nodes[nodes[route]].subgraphs = [specialist]  # for `xray` and `get_state`
    # Left alone, `invoke` runs only as many branches at once as there are cores, plus four.
    return graph.with_config(max_concurrency=len(nodes) + 32)


class ToSpecialists(Node):
    def __init__(self, nodes: dict[str, str]) -> None:
        self.nodes = nodes

    async def run(self, state: State, blocking: bool) -> str | list[Send]:
        if is_waiting(state):
            return "person"
        for route in state["routes"]:
            if route not in self.nodes:
                raise InputError(
                    f"The router has gained the route {route!r}: build the graph again."
                )
        nodes = [self.nodes[route] for route in state["routes"]]
        if len(nodes) < 2:
            return nodes[0] if nodes else END
        shared = {key: state[key] for key in ("turn", "routes", "decision", "messages", "results")}
        return [Send(node, shared) for node in nodes]


def _one_for_each_route(router: Router, given: Mapping[str, Specialist]) -> dict[str, Specialist]:
    if not isinstance(given, Mapping):
        raise InputTypeError(f"The specialists must be a dict, not {type(given).__name__}.")
    if missing := [route for route in router.specialists if route not in given]:
        raise InputError(f"These routes have no specialist: {', '.join(map(repr, missing))}.")
    for name in given:
        if name not in router.specialists and (name is None or name != router.default):
            known = ", ".join(router.specialists) or "none yet; fit the router first"
            raise InputError(f"The specialist {name!r} has no route. The routes are: {known}.")
    specialists = dict(given)
    if router.default is not None:
        specialists.setdefault(router.default, lambda _: NO_ROUTE_REPLY)
    return specialists


def _check_options(timeout: object, **functions: object) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InputError(f"The timeout must be a positive number or None, not {timeout!r}.")
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise InputTypeError(f"{name} must be a function, not {type(function).__name__}.")


def _node_name(route: str) -> str:
    """The route's own name, unless LangGraph or this graph has another use for it."""
    taken = re.fullmatch(r"router|person|join|configurable|checkpoint_.*|__.*", route)
    return route if re.fullmatch(r"\w+", route) and not taken else f"route {quote(route)}"
