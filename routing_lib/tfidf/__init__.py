"""Routing by word weights, with no pretrained model."""

from routing_lib.tfidf.router import TfidfRouter
from routing_lib.tfidf.scorer import TfidfScorer

__all__ = ["TfidfRouter", "TfidfScorer"]
