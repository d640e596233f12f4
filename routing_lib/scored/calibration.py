"""Fitting the decision path's logistic models to how a scorer did on rows that it had not seen."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from routing_lib.scored.cuts import Cuts
from routing_lib.scored.features import Weights
from routing_lib.scored.path import CUT_AT, DecisionPath, RunnersUp
from routing_lib.scored.scorer import Evidence, Features, Floats
from routing_lib.scored.trials import Kind, Trial

_PRIOR_STRENGTH = 0.5

Examples = tuple[Features, Any, Any]
"""For one example or many: the features, whether the model's answer should be yes, and weights."""


class Block:
    """Trials, all short or all long, as seen by the path of the fold that held them out."""

    def __init__(self, path: DecisionPath, trials: list[Trial], evidence: Evidence) -> None:
        self.path, self.trials, self.evidence = path, trials, evidence
        self.texts = [trial.text for trial in trials]
        self.is_long = path.is_long(self.texts[0])
        self.truth = np.zeros((len(trials), path.route_count), bool)
        for row, trial in zip(self.truth, trials, strict=True):
            row[list(trial.routes)] = True


def observe(path: DecisionPath, trials: list[Trial]) -> Iterator[Block]:
    for is_long in (False, True):
        some = [trial for trial in trials if path.is_long(trial.text) == is_long]
        waiting = iter(some)
        for texts, evidence in path.scored([trial.text for trial in some]):
            yield Block(path, list(islice(waiting, len(texts))), evidence)


def calibrate(
    blocks: Sequence[Block], worth: dict[Kind, float], models: dict[str, Weights], fit_scope: bool
) -> None:
    """Refit `models`, which the folds' paths share, in the order in which they are asked."""
    short = [_short_examples(block, worth) for block in blocks if not block.is_long]
    for step in zip(*short, strict=True):
        name = step[0][0]
        if fit_scope or name != "in_scope":
            models[name] = fit_logistic((examples for _, examples in step), models[name])
    claims = (each for block in blocks if block.is_long for each in _long_examples(block, worth))
    models["request"] = fit_logistic(claims, models["request"])


def _long_examples(block: Block, worth: dict[Kind, float]) -> Iterator[Examples]:
    claims = block.path.claims(block.texts, block.evidence)
    for trial, (_, found) in zip(block.trials, claims, strict=True):
        yield from ((found[route], route in trial.routes, worth[trial.kind]) for route in found)


def _short_examples(
    block: Block, worth: dict[Kind, float]
) -> Iterator[tuple[str, Examples | None]]:
    """Go along the path, and stop before each model with the examples to refit it on."""
    path, truth, in_scope = block.path, block.truth, block.truth.any(axis=1)
    weights = np.array([worth[trial.kind] for trial in block.trials])
    best, features = path.describe(block.texts, block.evidence)
    yield "several", (features, truth.sum(axis=1) > 1, weights)

    found, examples = path.search(block.texts, block.evidence, features), None
    if isinstance(found, Cuts):
        left, right = (truth[found.rows, routes] for routes in found.routes)
        examples = found.features, left & right, weights[found.rows]
    elif found:
        examples = found.features, truth[found.rows, found.routes], (weights * in_scope)[found.rows]
    yield "label" if path.several_by == "labels" else "two_requests", examples

    chances: Any = found and path.weigh_search(found, features)
    chosen = np.zeros_like(truth)
    chosen[range(len(truth)), best] = True
    best_is_right = truth[chosen]
    if isinstance(found, RunnersUp):
        for row, labels in found.that_apply(chances):
            chosen[row, labels] = True
    weights = weights * (features["cut_doubt"] ** 2 < CUT_AT)  # the rest is for uncut texts
    yield "in_scope", (features, in_scope, weights * (best_is_right | ~in_scope))

    path.judge(features)
    # Without a search, one route is all that can be asked for.
    wrong = (chosen != truth).any(axis=1) if path.several_by else ~best_is_right
    yield "mistaken", (features, in_scope & (wrong | features["gibberish"]), weights)


def fit_logistic(examples: Iterable[Examples | None], prior: Weights) -> Weights:
    """Logistic regression pulled toward `prior`, where scikit-learn's pulls toward zero."""
    tables = []
    for features, *others in filter(None, examples):
        columns = np.broadcast_arrays(*others, *(features[name] for name in prior))
        tables.append(np.reshape(columns, (len(columns), -1)))
    if not tables:
        return prior
    table, start = np.hstack(tables), np.array(list(prior.values()))
    weight, signed = table[1], (table[2:] * (2 * table[0] - 1)).T

    def loss(shift: Floats) -> tuple[float, Floats]:
        margins = signed @ (start + shift)
        value = _PRIOR_STRENGTH * shift @ shift / 2 - weight @ log_expit(margins)
        return value, _PRIOR_STRENGTH * shift - (weight * expit(-margins)) @ signed

    def curvature(shift: Floats) -> Any:
        chances = expit(signed @ (start + shift))
        spread = weight * chances * (1 - chances)
        return (signed.T * spread) @ signed + _PRIOR_STRENGTH * np.eye(len(prior))

    shift = minimize(loss, np.zeros(len(prior)), jac=True, hess=curvature, method="trust-exact").x
    return dict(zip(prior, (start + shift).round(3).tolist(), strict=True))
