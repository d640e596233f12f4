"""Query routers behind one contract: `classify(query) -> list[str]`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from routing_lib.decision import Decision
from routing_lib.errors import (
    InputError,
    NoRouteError,
    RoutingError,
    RoutingFailedError,
    SetupError,
)
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable

if TYPE_CHECKING:
    from routing_lib.decision_log import DecisionLog as DecisionLog
    from routing_lib.embeddings import EmbeddingRouter as EmbeddingRouter
    from routing_lib.evaluation import Comparison as Comparison
    from routing_lib.evaluation import compare as compare
    from routing_lib.graph import Handoff as Handoff
    from routing_lib.graph import build_graph as build_graph
    from routing_lib.graph import router_node as router_node
    from routing_lib.hybrid import HybridRouter as HybridRouter
    from routing_lib.keywords import KeywordRouter as KeywordRouter
    from routing_lib.keywords import Rule as Rule
    from routing_lib.llm import LLMRouter as LLMRouter
    from routing_lib.llm import chat_model as chat_model
    from routing_lib.query_files import read_queries as read_queries
    from routing_lib.request import request_text as request_text
    from routing_lib.route_files import read_routes as read_routes
    from routing_lib.scored import ScoredRouter as ScoredRouter
    from routing_lib.scored import Scorer as Scorer
    from routing_lib.storage import load_router as load_router
    from routing_lib.teaching import teach as teach
    from routing_lib.tfidf import TfidfRouter as TfidfRouter

# Imported on first use, so that a program pays only for the libraries that it needs.
_MODULE_OF = {
    "Comparison": "evaluation",
    "DecisionLog": "decision_log",
    "EmbeddingRouter": "embeddings",
    "Handoff": "graph",
    "HybridRouter": "hybrid",
    "KeywordRouter": "keywords",
    "LLMRouter": "llm",
    "Rule": "keywords",
    "ScoredRouter": "scored",
    "Scorer": "scored",
    "TfidfRouter": "tfidf",
    "build_graph": "graph",
    "chat_model": "llm",
    "compare": "evaluation",
    "load_router": "storage",
    "read_queries": "query_files",
    "read_routes": "route_files",
    "request_text": "request",
    "router_node": "graph",
    "teach": "teaching",
}

__all__ = [
    "Decision",
    "InputError",
    "NoRouteError",
    "Route",
    "RouteTable",
    "Router",
    "RoutingError",
    "RoutingFailedError",
    "SetupError",
]
__all__ += list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'routing_lib' has no attribute {name!r}")
    try:
        return getattr(import_module(f"routing_lib.{_MODULE_OF[name]}"), name)
    except AttributeError as error:
        # Python would take this to mean that there is no such name, and drop the cause.
        raise ImportError(f"routing_lib.{name} could not be imported: {error}") from error


def __dir__() -> list[str]:
    return __all__
