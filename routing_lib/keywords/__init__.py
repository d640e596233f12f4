"""Routing by words, regular expressions and rules on a request's metadata."""

from routing_lib.keywords.drawn import with_drawn_keywords
from routing_lib.keywords.router import KeywordRouter
from routing_lib.keywords.rules import Rule

__all__ = ["KeywordRouter", "Rule", "with_drawn_keywords"]
