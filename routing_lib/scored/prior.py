"""The weights that a decision path starts from, and keeps if there are too few rows."""

import json
from collections.abc import Collection
from importlib.resources import files
from math import log

from routing_lib.scored.features import Weights

USUAL_SHARE = 0.2
"""Of traffic that is out of scope, where the training rows are short examples."""


def prior_models(out_of_scope_share: float = USUAL_SHARE) -> dict[str, Weights]:
    """prior.json, which benchmarks/prior.py writes, with its odds moved to this share."""
    models = json.loads(files(__package__).joinpath("prior.json").read_bytes())
    odds = out_of_scope_share / (1 - out_of_scope_share)
    models["in_scope"]["bias"] += log(USUAL_SHARE / (1 - USUAL_SHARE) / odds)
    return dict(models)


def unwary_models(expects_none: bool) -> dict[str, Weights]:
    """The default route must outscore the best route, and by far if none is expected."""
    in_scope = {"bias": 8.0 * expects_none, "top": 8.0, "out_of_scope": -8.0}
    return prior_models() | {"in_scope": in_scope}


def for_scorer(weights: Weights, names: Collection[str], own: Collection[str]) -> Weights:
    """Drop the weights of features that a scorer lacks, and start its `own` new ones at zero."""
    return dict.fromkeys(own, 0.0) | {name: weights[name] for name in weights if name in names}
