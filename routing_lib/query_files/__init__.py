"""Queries from CSV, TSV, Excel, JSON and Rasa files, as people really save them."""

from routing_lib.query_files.labelled import read_queries
from routing_lib.query_files.stream import stream_queries

__all__ = ["read_queries", "stream_queries"]
