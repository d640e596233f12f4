"""Fitting the judge to how the lexicon did on rows that it had not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_expit, log_softmax

from routing_lib.tfidf.lexicon import MASS, Floats
from routing_lib.tfidf.model import SECOND, Judge, Model, with_runners_up
from routing_lib.tfidf.words import split_words

# Where a judge starts, and stays if there are too few rows to hold any out.
PRIOR = Judge(
    in_scope=[-2, 4, 0, -2, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    second_request=[-5] + [0] * 12,
    all_right=[0, 3, -3] + [0] * 10,
    screen=0.3,
    runners_up=3,
    sharpness=4.0,
    usual_length=40,
)
PRIOR_STRENGTH = 0.1
JOINED_SHARE = 0.1
NEAR = 0.3
MISS = 0.03

class Kind(IntEnum):
    REAL = 0
    JOINED = 1
    LABELLED_OUT = 2
    HIDDEN_ROUTE = 3
    NOISE = 4


class Trial(NamedTuple):
    text: str
    routes: tuple[int, ...]
    kind: Kind


class Observations(NamedTuple):
    """A row for each trial."""

    kinds: Floats
    sizes: Floats
    signals: Floats
    span_signals: Floats
    wanted: Floats
    """Whether each of the best few routes is right."""
    scores: Floats


def observe(model: Model, trials: Sequence[Trial]) -> Iterator[Observations]:
    trials = [trial for trial in trials if split_words(trial.text)]
    words = [split_words(trial.text) for trial in trials]
    for places in model.groups(words):
        survey, group = model.survey(places, words), [trials[place] for place in places]
        texts = [trial.text for trial in group]
        spans = model.spans(texts, [words[place] for place in places], survey.rows, survey.scores)
        ranked = np.column_stack([survey.best, spans.routes])
        scores = np.take_along_axis(survey.scores, ranked, axis=1)
        yield Observations(
            np.array([trial.kind for trial in group]),
            np.array([len(trial.routes) for trial in group]),
            survey.signals,
            spans.signals,
            np.array([[r in t.routes for r in rs] for t, rs in zip(group, ranked.tolist(), strict=True)]),
            scores / np.sqrt(survey.rows[..., MASS].sum(axis=1, keepdims=True) + 0.01),
        )


def fit_judge(
    observations: Sequence[Observations], judge: Judge, share: float, several: float
) -> Judge:
    """`share` of the traffic is out of scope, and `several` of the rows have several routes."""
    if not observations:
        return judge
    kinds, sizes, signals, span_signals, wanted, scores = map(
        np.concatenate, zip(*observations, strict=True)
    )
    weights = _traffic_weights(kinds, share, several)
    inside = sizes > 0
    second = signals[:, SECOND]
    screen = judge.screen
    if (findable := wanted[:, 1:].any(axis=1) & inside).sum() >= 20:
        screen = float(np.quantile(second[findable], MISS, weights=weights[findable], method="inverted_cdf"))
    searched = second >= screen

    rows = searched & inside
    second_request = _logistic(
        span_signals[rows].reshape(-1, span_signals.shape[2]),
        wanted[rows, 1:].ravel(),
        weights[rows].repeat(judge.runners_up),
        judge.second_request,
    )
    chances = expit(span_signals @ second_request) * searched[:, None]
    width = signals.shape[1]
    signals = with_runners_up(signals, span_signals, chances)
    signals[~searched, width:] = 0
    right = wanted[:, 0] & ((chances > 0.5) == wanted[:, 1:]).all(axis=1) & (wanted.sum(axis=1) == sizes)

    single = (sizes == 1) & wanted.any(axis=1)
    def loss(sharpness: float) -> float:
        fit = log_softmax(sharpness * scores[single], axis=1)[wanted[single]].sum()
        return float((sharpness - judge.sharpness) ** 2 - fit)

    in_scope = _logistic(signals, inside, weights, judge.in_scope)
    accepted = inside & (signals @ in_scope >= 0)
    return replace(
        judge,
        screen=screen,
        second_request=second_request,
        in_scope=in_scope,
        all_right=_logistic(signals[accepted], right[accepted], weights[accepted], judge.all_right),
        sharpness=round(float(minimize_scalar(loss, bounds=(1, 20)).x), 2),
    )


def _traffic_weights(kinds: Floats, share: float, several: float) -> Floats:
    """Weigh the trials so that their mix is that of live traffic, not of the training file."""
    counts = np.bincount(kinds, minlength=len(Kind))
    joined = max(JOINED_SHARE - several, JOINED_SHARE * (1 - several) ** 4 / 2)
    labelled = counts[Kind.LABELLED_OUT] / (counts[Kind.LABELLED_OUT] + 20)
    outside = np.array([labelled, NEAR * (1 - 0.7*labelled), 0.05+0.5*(1-labelled)]) * (counts[2:] > 0)
    mix = np.array([1 - joined, joined, *(outside / outside.sum())]) * np.repeat([1 - share, share], [2, 3])
    return (mix / np.maximum(counts, 1))[kinds] * counts[Kind.REAL]


def _logistic(signals: Floats, truth: Floats, weights: Floats, prior: list[float]) -> list[float]:
    """Logistic regression pulled toward `prior`, where scikit-learn's pulls toward zero."""
    signed = signals * np.where(truth, 1, -1)[:, None]

    def loss(shift: Floats) -> tuple[float, Floats]:
        margins = signed @ (prior + shift)
        value = PRIOR_STRENGTH * shift @ shift / 2 - weights @ log_expit(margins)
        return value, PRIOR_STRENGTH * shift - (weights * expit(-margins)) @ signed

    def curvature(shift: Floats) -> Floats:
        chances = expit(signed @ (prior + shift))
        spread = weights * chances * (1 - chances)
        return (signed.T * spread) @ signed + PRIOR_STRENGTH * np.eye(len(prior))

    shift = minimize(loss, np.zeros(len(prior)), jac=True, hess=curvature, method="trust-exact").x
    return list(map(float, np.round(prior + shift, 3)))
