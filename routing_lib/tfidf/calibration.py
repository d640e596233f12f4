"""Fitting the judge to how the lexicon did on rows that it had not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from routing_lib.tfidf.batch import Batch, batch_size
from routing_lib.tfidf.cuts import Cut, best_cuts, clause_ends
from routing_lib.tfidf.judge import CUT_AT, FACET_AT, Judge, weigh, with_doubts
from routing_lib.tfidf.lexicon import Floats, Lexicon
from routing_lib.tfidf.signals import Signals, runners_up
from routing_lib.tfidf.trials import Kind, Trial

_PRIOR_STRENGTH = 0.5
_LOOK_AT = 0.06  # the odds of several routes at which a query is searched for them


class Observation(NamedTuple):
    kind: Kind
    truth: set[int]
    best: int
    signals: Signals
    others: list[int]
    other_signals: Floats
    cut: Cut | None


Weighted = Sequence[tuple[Observation, float]]


def observe(lexicon: Lexicon, trials: Sequence[Trial]) -> Iterator[Observation]:
    size = batch_size(lexicon)
    for some in (trials[start : start + size] for start in range(0, len(trials), size)):
        batch = Batch(lexicon, [trial.words for trial in some])
        others, other_signals = runners_up(batch.totals, lexicon.route_count)
        for places, rows in batch.equal_lengths(range(len(some))):
            breaks = [clause_ends(some[i].text) for i in places]
            cuts = best_cuts(lexicon, [some[i].words for i in places], breaks, rows)
            for i, cut in zip(places, cuts, strict=True):
                first = some[i].kind, set(some[i].routes), batch.best.item(i)
                signals = batch.signals[i].tolist()
                yield Observation(*first, signals, others[i].tolist(), other_signals[i], cut)


def fit_judge(seen: Weighted, with_facets: bool, prior: Judge) -> Judge:
    """Fit the models in the order in which they are asked, each on the rows that reach it."""
    shift = np.zeros(len(prior.worth_a_look))
    shift[0] = np.log(_LOOK_AT)
    several = [(o.signals, len(o.truth) > 1, weight) for o, weight in seen]
    look = (_logistic(several, (prior.worth_a_look + shift).tolist()) - shift).round(3).tolist()
    searched = [(o, weight) for o, weight in seen if weigh(o.signals, look) >= 0]

    cuts = [(o.cut.signals, {o.cut.left, o.cut.right} <= o.truth, w) for o, w in searched if o.cut]
    two_requests = _logistic(cuts, prior.two_requests)
    facet = []
    if with_facets:
        runners = [
            (signals, route in o.truth, weight)
            for o, weight in searched
            if o.truth
            for route, signals in zip(o.others, o.other_signals, strict=True)
        ]
        facet = _logistic(runners, prior.facet)

    judge, uncut = Judge([], look, two_requests, facet, []), []
    for o, weight in seen:
        search = weigh(o.signals, look) >= 0
        two = judge.chance_of_two(o.cut) if search and not facet else 0
        if two < CUT_AT:
            uncut.append(
                (o, weight, two, expit(o.other_signals @ facet) if search and facet else [])
            )
    in_scope = _logistic(
        [(o.signals, bool(o.truth), w) for o, w, _, _ in uncut if o.best in o.truth or not o.truth],
        prior.in_scope,
    )

    judge, mistakes = replace(judge, in_scope=in_scope), []
    for o, weight, two, facets in uncut:
        routes = {o.best, *(r for r, p in zip(o.others, facets, strict=False) if p > FACET_AT)}
        signals = with_doubts(o.signals, two, list(facets), judge.scope(o.signals))
        mistakes.append((signals, bool(o.truth) and routes != o.truth, weight))
    return replace(judge, mistaken=_logistic(mistakes, prior.mistaken))


def _logistic(rows: list[tuple[Any, bool, float]], prior: list[float]) -> list[float]:
    """Logistic regression pulled toward `prior`, where scikit-learn's pulls toward zero."""
    if not rows:
        return prior
    signals, truth, weights = map(np.array, zip(*rows, strict=True))
    signed = signals * np.where(truth, 1, -1)[:, None]

    def loss(shift: Floats) -> tuple[float, Floats]:
        margins = signed @ (prior + shift)
        value = _PRIOR_STRENGTH * shift @ shift / 2 - weights @ log_expit(margins)
        return value, _PRIOR_STRENGTH * shift - (weights * expit(-margins)) @ signed

    def curvature(shift: Floats) -> Any:
        chances = expit(signed @ (prior + shift))
        spread = weights * chances * (1 - chances)
        return (signed.T * spread) @ signed + _PRIOR_STRENGTH * np.eye(len(prior))

    shift = minimize(loss, np.zeros(len(prior)), jac=True, hess=curvature, method="trust-exact").x
    return [round(weight, 3) for weight in (prior + shift).tolist()]
