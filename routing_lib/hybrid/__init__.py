"""Cheap routers for every query, and a costly one for the queries that they doubt."""

from routing_lib.hybrid.router import HybridRouter

__all__ = ["HybridRouter"]
