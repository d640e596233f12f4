"""Fitting the decision path's logistic models to how a scorer did on rows that it had not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from routing_lib.scored.cuts import best_cut, has_marks
from routing_lib.scored.features import Weights, label_features, text_features
from routing_lib.scored.path import CUT_AT, NOTHING, DecisionPath
from routing_lib.scored.scorer import Evidence, Features, Floats
from routing_lib.scored.trials import Trial

_PRIOR_STRENGTH = 0.5

Example = tuple[Features, Any, float]
"""Features, whether the answer to the model's question is yes, and a weight."""


@dataclass
class Observation:
    """A trial, as seen by the path of the fold that held it out."""

    path: DecisionPath
    trial: Trial
    evidence: Evidence
    weight: float = 1.0

    def __post_init__(self) -> None:
        self.truth = set(self.trial.routes)
        self.best, self.features = text_features(self.evidence)
        self.features["marked"] = has_marks(self.trial.text)
        self.is_long = self.path.is_long(self.trial.text)
        self.search = NOTHING


def calibrate(seen: Sequence[Observation], models: dict[str, Weights], fit_scope: bool) -> None:
    """Refit `models`, which the folds' paths share, in the order in which they are asked."""

    def fit(name: str, examples: Iterable[Example]) -> None:
        models[name] = fit_logistic(list(examples), models[name])

    short = [o for o in seen if not o.is_long]
    fit("several", ((o.features, len(o.truth) > 1, o.weight) for o in short))
    searched = [o for o in short if o.path.several_by and o.path.worth_a_search(o.features)]
    if searched and searched[0].path.several_by == "labels":
        fit("label", (example for o in searched if o.truth for example in _label_examples(o)))
        for o in searched:
            o.search = o.path.search(o.trial.text, o.evidence)
    else:
        cuts = [(o, best_cut(o.path.scorer, o.trial.text, o.evidence)) for o in searched]
        examples = ((c.features, {c.left, c.right} <= o.truth, o.weight) for o, c in cuts if c)
        fit("two_requests", examples)
        for o, cut in cuts:
            o.search = o.path.weigh_cut(cut)

    uncut = [o for o in short if o.search.two_requests < CUT_AT]
    if fit_scope:
        settled = [o for o in uncut if o.best in o.truth or not o.truth]
        fit("in_scope", ((o.features, bool(o.truth), o.weight) for o in settled))
    for o in uncut:
        o.path.judge(o.features, o.search)
    fit("mistaken", ((o.features, _is_mistaken(o), o.weight) for o in uncut))
    fit("request", (example for o in seen if o.is_long for example in _request_examples(o)))


def _label_examples(o: Observation) -> Iterable[Example]:
    others, features = label_features(o.evidence)
    for route, *values in zip(others, *np.broadcast_arrays(*features.values()), strict=True):
        yield dict(zip(features, values, strict=True)), route in o.truth, o.weight


def _request_examples(o: Observation) -> Iterable[Example]:
    _, features = o.path.claims(o.trial.text, o.evidence)
    return ((each, route in o.truth, o.weight) for route, each in features.items())


def _is_mistaken(o: Observation) -> bool:
    if not o.truth or o.features["gibberish"]:
        return bool(o.truth)
    if o.path.several_by is None:  # one route is all that can be asked for
        return o.best not in o.truth
    return {o.best, *o.search.labels} != o.truth


def fit_logistic(examples: list[Example], prior: Weights) -> Weights:
    """Logistic regression pulled toward `prior`, where scikit-learn's pulls toward zero."""
    if not examples:
        return prior
    rows, truth, weights = zip(*examples, strict=True)
    start, weight = np.array(list(prior.values())), np.array(weights)
    signed = np.array([[row[name] for name in prior] for row in rows], float)
    signed *= np.where(truth, 1, -1)[:, None]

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
