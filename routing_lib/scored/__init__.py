"""One decision path from any scorer's scores to routes. Start reading at path.py."""

from routing_lib.scored.router import ScoredRouter
from routing_lib.scored.scorer import Evidence, Scorer

__all__ = ["Evidence", "ScoredRouter", "Scorer"]
