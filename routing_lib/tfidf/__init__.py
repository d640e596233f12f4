"""The embedding-free router. docs/tfidf.md explains how its files fit together."""

from routing_lib.tfidf.router import TfidfRouter

__all__ = ["TfidfRouter"]
