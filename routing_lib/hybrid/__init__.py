"""Cheap routers first, and better ones for the queries that they doubt."""

from routing_lib.hybrid.router import HybridRouter

__all__ = ["HybridRouter"]
