"""A router and its specialists as a LangGraph graph."""

from routing_lib.errors import needs_extra

with needs_extra("graph"):
    from routing_lib.graph.build import build_graph
    from routing_lib.graph.handoff import Handoff, find_entities
    from routing_lib.graph.routing import router_node

__all__ = ["Handoff", "build_graph", "find_entities", "router_node"]
