"""Measure each stage: how far to trust it, and about which answers to ask it."""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from math import log

import numpy as np
from scipy.optimize import minimize
from scipy.stats import binom

from routing_lib.decision import Decision
from routing_lib.decision_log import FROM_CONTEXT
from routing_lib.hybrid.limits import at_least
from routing_lib.hybrid.report import FitReport
from routing_lib.hybrid.stage import SURE, Stage
from routing_lib.hybrid.trials import FEWEST_ROWS, Case, Trial
from routing_lib.hybrid.trust import Trust

Answers = dict[Case, Decision]

SPREAD = {"stated": (0.5, 1.5), "earlier": (0.3, 0.7), "later": (0.3, 0.7), "agreed": (0.3, 1.0)}
"""How far each slope and offset of a `Trust` is expected to lie from its default."""
ALWAYS = 1.001
"""A threshold that no confidence reaches."""
NEGLIGIBLE = 0.003
"""The accuracy that may be given up by not asking a stage."""


def measure(stages: list[Stage], trials: list[Trial], report: FitReport) -> Answers:
    """Set up `stages` from their trials, and return the answers that no costly stage had seen."""
    report.llm_calls = sum(reply.llm_calls for t in trials for reply in t.replies.values())
    report.held_out_rows = len({case for trial in trials for case in trial.replies})
    alone = [_calibrate(stage, trial.replies) for stage, trial in zip(stages, trials, strict=True)]
    guessing = list(map(_is_guessing, alone))
    useful = [stage.router for stage, guesses in zip(stages, guessing, strict=True) if not guesses]
    answers: Answers = {}
    local: Answers = {}
    for stage, trial, own, guesses in zip(stages, trials, alone, guessing, strict=True):
        name, right = stage.router.name, sum(_is_right(*pair) for pair in own.items())
        note = f"right on {right:,} of {len(own):,} rows"
        if not own:
            note = "not tried, so it is taken at its word"
        # Some local stage stays, or a costly one would get every query whatever the budget.
        elif guesses and any(stage.router.costly or not other.costly for other in useful):
            stage.left_out = True
            report.left_out.append(name)
            note += ", which is no better than guessing, so it is left out"
        elif not answers:
            answers = own
        else:
            if stage.router.costly:
                local = local or answers
            answers = _follow(stage, answers, own, trial.replies) or answers
            if not stage.router.costly:
                note += f"; asked below confidence {stage.threshold:.2f}"
        report.notes.append(f"{name}: {note}.")
    return local or answers


def _calibrate(stage: Stage, replies: Answers) -> Answers:
    """Learn what the stage's confidence is worth, and return its answers by themselves."""

    def read() -> Answers:
        return {
            case: stage.read(case[0], copy(reply))
            for case, reply in replies.items()
            if reply.outcome != "failed" and reply.stage not in FROM_CONTEXT
        }

    claims = [(a.confidence or 0.0, _is_right(case, a)) for case, a in read().items()]
    if len(claims) < FEWEST_ROWS:
        return {}

    def chances(trust: Trust) -> Iterable[float]:
        return (trust.alone(said) if right else 1 - trust.alone(said) for said, right in claims)

    if not stage.router.calibrated:
        stage.trust = _likeliest(stage.trust, ["stated"], chances)
    return read()


def _follow(stage: Stage, before: Answers, own: Answers, replies: Answers) -> Answers:
    """Learn how the stage's answers weigh against those `before` it, and when to ask for them."""
    cases = [case for case in own if case in before and stage.knows(before[case])]
    pairs = [
        (
            (before[case].confidence or 0.0, own[case].confidence or 0.0),
            set(before[case].routes) == set(own[case].routes),
            (_is_right(case, before[case]), _is_right(case, own[case])),
        )
        for case in cases
    ]

    def chances(trust: Trust) -> Iterable[float]:
        for confidences, agree, right in pairs:
            each = [trust.agreeing(*confidences)] if agree else trust.disagreeing(*confidences)
            yield each[right.index(True)] if any(right) else 1 - sum(each)

    stage.trust = _likeliest(stage.trust, ["earlier", "later", "agreed"], chances)
    merged = {c: stage.merge(c[0], copy(before[c]), copy(replies[c])) or own[c] for c in cases}

    stage.threshold = _threshold(stage.router.costly, before, own, merged)
    return {
        case: merged.get(case, answer) if stage.wants(answer, stage.threshold) else answer
        for case, answer in before.items()
        if case in own
    }


def _threshold(costly: bool, before: Answers, own: Answers, merged: Answers) -> float:
    """The confidence from which the answers `before` a stage have no need of it."""
    most = SURE if costly else 1.0
    misses = np.array([not _is_right(*pair) for pair in own.items()])
    cases = sorted(before, key=lambda case: -(before[case].confidence or 0.0))
    confidence = np.array([before[case].confidence for case in cases])
    right = np.array([_is_right(case, before[case]) for case in cases])
    after = np.array([_is_right(case, merged.get(case, before[case])) for case in cases])

    # Its accuracy, with the benefit of the doubt: asking it too often loses no answer.
    accuracy = 1 - at_least(misses.sum(), len(own))
    # It may beat even surer answers, as where both stages find the same queries easy.
    beaten = confidence[after.cumsum() - right.cumsum() > NEGLIGIBLE * len(merged)]
    threshold = min(most, max(float(accuracy), beaten.max(initial=0.0) + 0.01))
    # With few rows a confidence proves little, so the answers that skip it must show their worth.
    shown = at_least(right.cumsum(), np.arange(1.0, len(cases) + 1)) >= min(most, 1 - misses.mean())
    return round(float(max(threshold, confidence[shown].min(initial=ALWAYS))), 3)


def _likeliest(
    trust: Trust, lines: list[str], chances: Callable[[Trust], Iterable[float]]
) -> Trust:
    """Move `lines` to where they best explain what happened. Few rows move them little."""
    start = np.array([getattr(trust, line) for line in lines])
    spread = np.array([SPREAD[line] for line in lines])

    def moved(steps: np.ndarray, digits: int = 15) -> Trust:
        values = (start + steps.reshape(start.shape) * spread).round(digits).tolist()
        return replace(trust, **dict(zip(lines, map(tuple, values), strict=True)))

    def misfit(steps: np.ndarray) -> float:
        return float(steps @ steps / 2 - sum(log(max(p, 1e-12)) for p in chances(moved(steps))))

    bounds = [(-6, 6)] * start.size
    best = minimize(misfit, np.zeros(start.size), bounds=bounds, options={"ftol": 1e-6})
    return moved(best.x, digits=2)  # rounded, so that platforms agree


def _is_guessing(answers: Answers) -> bool:
    """Whether the routes found are often wrong, and no more often right than if shuffled."""
    found = {case: answer for case, answer in answers.items() if answer.outcome == "matched"}
    right = sum(_is_right(*pair) for pair in found.items())
    if right >= 2 / 3 * len(found):
        return False
    labels = Counter(label for _, label in answers)
    luck = sum(labels[frozenset(a.routes)] for a in found.values()) / len(found) / len(answers)
    return bool(binom.sf(right - 1, len(found), luck) > 0.05)


def _is_right(case: Case, answer: Decision) -> bool:
    return case[1] == set(answer.routes)
