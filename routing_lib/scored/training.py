"""Fitting: the scorer on every row, and the decision path on rows held out from it."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Literal

import numpy as np

from routing_lib.folds import deal
from routing_lib.odds import chance
from routing_lib.routes import RouteTable
from routing_lib.scored.calibration import Block, calibrate, observe
from routing_lib.scored.features import Weights, text_features
from routing_lib.scored.path import DecisionPath
from routing_lib.scored.prior import USUAL_SHARE, for_scorer, prior_models, unwary_models
from routing_lib.scored.scorer import Scorer
from routing_lib.scored.trials import (
    Row,
    Traffic,
    expected_of_examples,
    make_trials,
    traffic_weights,
)

_FOLDS = 5
_MOST_INFERRED = 20_000  # in a fold, so that a large inbox is fitted on only once
_ENOUGH_HELD_OUT = 6_000
_TOPICS = re.compile(r"[,;:.，、；。]")  # a description is often a list, each item worth a row
LONG_FROM = 220  # characters, unless the training rows are longer
_TICKETS_FROM = 110  # characters that a quarter of the rows pass; made-up examples are shorter
_MULTI_LABEL_FROM = 0.35  # the share of rows with several routes
_MOST_UNLABELLED = 5_000
_ESTIMATES = (0.01, 0.7)  # of the share out of scope: with few, short rows it overshoots


def train(
    scorer: Scorer,
    table: RouteTable,
    rows: list[Row],
    inferred: list[Row],
    unlabelled: list[str],
    share: float | None,
    max_routes: int | None,
) -> tuple[DecisionPath, float, str]:
    """The fitted path, the share that it expects out of scope, and what was assumed, in words.

    `inferred` rows are never held out.
    """
    route_count = sum(route.name != table.default for route in table)
    known, rows = [*rows, *inferred], sorted([*rows, *_examples(table)])
    lengths = [len(row.text) for row in known] or [0]
    are_tickets = bool(np.quantile(lengths, 0.75) >= _TICKETS_FROM)
    several_by = _several_by(known, are_tickets) if max_routes != 1 else None
    longest = max(LONG_FROM, int(1.5 * np.quantile(lengths, 0.95)))
    inferred, hints = sorted(inferred), hints_of(table)
    final = fitted(scorer, [*rows, *inferred, *hints], route_count)
    teaching = [*inferred[:: 1 + len(inferred) // _MOST_INFERRED], *hints]
    path = DecisionPath(final, route_count, {}, several_by, None if are_tickets else longest)

    are_traffic = are_tickets or bool(inferred)  # labels are inferred for an inbox
    if share is not None:
        expected, source = share, "as stated"
    elif are_traffic and not unlabelled:
        expected, source = sum(not row.routes for row in known) / len(known), "as in the rows"
    else:
        expected, source = USUAL_SHARE, "the usual share for short examples"
    # Real traffic shows all that is out of scope, so there the default is a route like any other.
    wary = share != 0 and (share is not None or bool(unlabelled) or not are_traffic)
    prior = prior_models(expected) if wary else unwary_models(expects_none=expected == 0)
    inside = {} if are_tickets else expected_of_examples(rows, several_by is not None)
    seen, dice = list[Block](), random.Random(0)
    for kept, held_out, hidden in _folds(rows, teaching, route_count, hide=wary):
        fold = replace(path, scorer=fitted(scorer, kept, route_count))
        seen += observe(fold, list(make_trials(held_out, hidden, inside, dice)))
    fit_models(path, seen, Traffic(expected, inside), prior, fit_scope=wary)
    if unlabelled and share is None:
        expected = _share_out_of_scope(path, unlabelled, expected)
        source = f"estimated from {len(unlabelled):,} unlabelled messages"
        fit_models(path, seen, Traffic(expected, inside), prior_models(expected))
    return path, expected, " ".join(_assumptions(path, are_tickets, f"{expected:.0%}", source))


def fitted(scorer: Scorer, rows: Sequence[Row], route_count: int) -> Scorer:
    labels = np.zeros((len(rows), route_count + 1), bool)
    for place, row in enumerate(rows):
        for route in row.routes or [route_count]:
            labels[place, route] = True
    twin = deepcopy(scorer)
    twin.fit([row.text for row in rows], labels)
    return twin


def fit_models(
    path: DecisionPath,
    seen: list[Block],
    traffic: Traffic,
    prior: dict[str, Weights],
    fit_scope: bool = True,
) -> None:
    evidence = path.scorer.evidence_for("a text")
    names = [*text_features(evidence)[1], "marked", "scope_doubt"]
    path.models.update(prior)
    for model in ("in_scope", "several", "mistaken"):
        path.models[model] = for_scorer(prior[model], names, evidence.features)
    kinds = Counter(trial.kind for block in seen for trial in block.trials)
    calibrate(seen, traffic_weights(kinds, traffic), path.models, fit_scope)


def _several_by(rows: list[Row], are_tickets: bool) -> Literal["cuts", "labels"] | None:
    several = sum(len(row.routes) > 1 for row in rows)
    if are_tickets:  # real traffic shows how many routes a message gets
        return "labels" if several else None
    return "labels" if several >= _MULTI_LABEL_FROM * max(len(rows), 1) else "cuts"


def _own_routes(table: RouteTable) -> list[tuple[int, ...]]:
    numbers = iter(range(len(table)))
    return [() if route.name == table.default else (next(numbers),) for route in table]


def _examples(table: RouteTable) -> list[Row]:
    pairs = zip(table, _own_routes(table), strict=True)
    return [Row(text, routes) for route, routes in pairs for text in route.examples]


def hints_of(table: RouteTable) -> list[Row]:
    """Names, descriptions and keywords. They are never held out, as they are unlike queries."""
    hints = []
    for route, routes in zip(table, _own_routes(table), strict=True):
        texts = [route.description, *_TOPICS.split(route.description), *route.keywords]
        texts += [route.name] * len(routes)
        hints += [Row(text, routes) for text in dict.fromkeys(texts) if text.strip()]
    return hints


def _folds(
    rows: list[Row], teaching: list[Row], route_count: int, hide: bool
) -> Iterator[tuple[list[Row], list[Row], set[int]]]:
    """For each fold: the rows to learn from, those held out, and the routes kept from it."""
    folds = deal([row.text for row in rows], [row.routes for row in rows], range(_FOLDS))
    for fold in range(_FOLDS):
        if fold * len(rows) / _FOLDS >= _ENOUGH_HELD_OUT:
            break
        hidden = set(range(fold, route_count, 10)) if hide and route_count > 3 else set()
        kept = [row for row, turn in zip(rows, folds, strict=True) if turn != fold] + teaching
        kept = [row for row in kept if not (row.routes and hidden.issuperset(row.routes))]
        taught = {route for row in kept for route in row.routes}
        hidden -= taught
        # A repeated text is tried once, with its commonest label.
        repeats = Counter(row for row, turn in zip(rows, folds, strict=True) if turn == fold)
        distinct = {row.text: row for row, _ in reversed(repeats.most_common())}.values()
        held_out = [r for r in distinct if taught.issuperset(r.routes) or hidden >= {*r.routes}]
        if taught and held_out:
            random.Random(fold).shuffle(held_out)
            yield kept, held_out[:_ENOUGH_HELD_OUT], hidden


def _share_out_of_scope(path: DecisionPath, texts: list[str], assumed: float) -> float:
    """Expectation-maximisation of the share, from the odds of a path fitted to `assumed`."""
    texts = sorted(text for text in texts if not path.is_long(text))
    texts = random.Random(0).sample(texts, min(len(texts), _MOST_UNLABELLED))
    if not texts:
        return assumed
    _, features = text_features(path.scorer.evidence(texts))
    log_odds, _ = path.judge(features)
    share = assumed
    for _ in range(200):
        outside = chance(np.log(share * (1 - assumed) / ((1 - share) * assumed)) - log_odds)
        share = (outside.sum() + 5 * assumed) / (len(texts) + 5)  # a few messages move it little
    return float(np.clip(share, *_ESTIMATES))


def _assumptions(path: DecisionPath, are_tickets: bool, share: str, source: str) -> list[str]:
    return [
        "The rows are long, so they are taken for a sample of real traffic."
        if are_tickets
        else "The rows are short, so they are taken for examples, and real traffic for messier.",
        f"{share} of traffic is expected to be out of scope ({source}).",
        {
            "cuts": "A message with several requests gets several routes.",
            "labels": "A message may get several routes, as the rows do.",
            None: "A message gets one route.",
        }[path.several_by],
    ]
