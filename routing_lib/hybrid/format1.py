"""Hybrids saved in format 1, whose stages cast weighted votes on the answer of a leading stage."""

from math import log
from typing import Any

from routing_lib.hybrid.stage import COSTLY_PRIOR, HIT_PRIOR
from routing_lib.odds import log_odds
from routing_lib.router import Router

RIVAL_SHARE = 0.3
"""A vote multiplied its answer's share of the leader's doubt, which was typically this."""


def measured(routers: list[Router], state: dict[str, Any]) -> list[dict[str, Any]]:
    """What `fit` now saves of each stage. The example queries in `state` are dropped."""
    stages = []
    for number, (router, weight) in enumerate(zip(routers, state["weights"], strict=True)):
        leads, trust = number == state["lead"], {}
        if weight is None:  # it had the last word
            trust["stated"] = (0.0, log_odds(0.99))
        elif router.costly:
            trust["stated"] = (1.0, log(weight * RIVAL_SHARE) - log_odds(COSTLY_PRIOR))
        elif router.name == "keyword":
            reliability = state["reliability"]["one clause"]
            odds = log_odds(reliability) if leads else log(weight * RIVAL_SHARE)
            trust["stated"] = (1.0, odds - log_odds(HIT_PRIOR))
        # Every local stage saw every query.
        stages.append({"trust": trust, "threshold": 1.0, "left_out": weight == 1 and not leads})
    return stages
