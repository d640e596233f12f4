"""Learn from held-out rows whose votes count, and which answers are in doubt."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np
from scipy.stats import binom

from routing_lib.decision import Decision
from routing_lib.decision_log import FROM_CONTEXT
from routing_lib.hybrid import votes
from routing_lib.hybrid.adviser import Adviser
from routing_lib.hybrid.examples import Examples, Row
from routing_lib.hybrid.panel import UNFITTED_RELIABILITY, UNFITTED_WEIGHT, Panel, case_of
from routing_lib.hybrid.report import FitReport
from routing_lib.hybrid.stages import fitted, learns
from routing_lib.hybrid.thresholds import HeldOut
from routing_lib.router import Router
from routing_lib.text import fold

FOLDS = 5
ENOUGH_ROWS = 750
"""No more folds are fitted once this many rows have been held out."""
MOST_ROWS = 5_000
FEWEST_ROWS = 10
ENOUGH_MISTAKES = 5


@dataclass
class Case:
    """A labelled row, and what each local stage said of it without having seen it."""

    query: str
    label: set[str]
    said: dict[int, Decision]

    def is_right(self, routes: list[str]) -> bool:
        return set(routes) == self.label


def hold_out(stages: Sequence[Router], rows: list[Row], most: int, refit: bool) -> list[Case]:
    cases: list[Case] = []
    refit = refit and any(map(learns, stages))
    for held in _folds(rows, FOLDS if refit else 1):
        if len(cases) >= min(most, ENOUGH_ROWS):
            break
        held = held[: most - len(cases)]
        queries = [query for query, _ in held]
        rest = without(rows, queries)
        if not held or (refit and not rest):
            continue
        said = [(fitted(s, rest) if refit else s).decide_batch(queries) for s in stages]
        for (query, label), *decisions in zip(held, *said, strict=True):
            cases.append(Case(query, set(label), dict(enumerate(decisions))))
    return [c for c in cases if all(d.stage not in FROM_CONTEXT for d in c.said.values())]


def without(rows: list[Row], queries: Iterable[str]) -> list[Row]:
    hidden = set(map(_hash, queries))
    return [row for row in rows if _hash(row[0]) not in hidden]


def learn_panel(panel: Panel, cases: list[Case], report: FitReport) -> Panel:
    """Put the best stage in the lead, then weigh the others' votes in turn."""

    def merit(number: int) -> tuple[bool, int]:
        states_confidence = any(case.said[number].confidence is not None for case in cases)
        right = (case.is_right(panel.routes_of(number, case.said[number])) for case in cases)
        return states_confidence, sum(right)

    lead = max(range(len(panel.stages)), key=merit)
    outcomes = defaultdict(list)
    for case in cases:
        routes = panel.routes_of(lead, case.said[lead])
        outcomes[case_of(case.query, routes)].append(case.is_right(routes))
    reliability = {
        name: (sum(outcomes[name]) + 2 * prior) / (len(outcomes[name]) + 2)
        for name, prior in UNFITTED_RELIABILITY.items()
    }
    panel = replace(panel, lead=lead, reliability=reliability, weights=[1.0] * len(panel.stages))
    for number, stage in enumerate(panel.stages):
        if number == lead:
            continue
        before, cast = answers(panel, cases), []
        for case, answer in zip(cases, before, strict=True):
            if routes := panel.routes_of(number, case.said[number]):
                voted, backs = panel.chance(answer, routes)
                right = set(routes) <= case.label if backs else case.is_right(routes)
                cast.append((voted, 1.0, right))
        if not cast:
            panel.weights[number] = UNFITTED_WEIGHT
            report.notes.append(f"{stage.name}: found no route in these rows, so it is unjudged.")
            continue
        panel.weights[number] = weight = votes.learn_weight(cast)
        fixed, broken = _changes(cases, before, answers(panel, cases))
        helps = weight > 1 and fixed >= broken
        panel.weights[number] = _judged(stage, weight, helps, fixed, broken, len(cases), report)
    return panel


def answers(panel: Panel, cases: list[Case]) -> list[Decision]:
    return [panel.combine(case.query, case.said) for case in cases]


def held_out(panel: Panel, cases: list[Case]) -> HeldOut:
    given = answers(panel, cases)
    return HeldOut(
        np.array([answer.confidence or 0.0 for answer in given]),
        np.array([case.is_right(a.routes) for case, a in zip(cases, given, strict=True)]),
        np.array([not case.label for case in cases]),
        max(getattr(stage, "out_of_scope_share", None) or 0.0 for stage in panel.stages),
    )


def choose_threshold(
    rows: HeldOut, budget: float | None, target: float | None, report: FitReport
) -> float:
    limit = 1.0 if budget is None else rows.for_budget(budget)
    threshold = limit
    if target is not None:
        needed = rows.for_target(target)
        threshold = min(limit, target if needed is None else needed)
        report.target_met = threshold == needed
        if needed is None:
            best = rows.accuracy(rows.candidates)[1].max()
            cause = f"the most that these rows can vouch for is {best:.1%}"
        else:
            cause = f"it would put {rows.share(np.array([needed]))[0][0]:.1%} of traffic in doubt"
        if not report.target_met:
            report.notes.append(f"The target of {target:.1%} is not met: {cause}.")
    at = np.array([threshold])
    report.share_in_doubt, report.share_at_most = (float(x[0]) for x in rows.share(at))
    report.local_accuracy, report.local_accuracy_at_least = (float(x[0]) for x in rows.accuracy(at))
    return threshold


def doubtful(
    panel: Panel, cases: list[Case], threshold: float, count: int
) -> list[tuple[Case, Decision]]:
    """Up to `count` rows on which to try the costly stages: those in doubt, then the least sure."""
    pairs = sorted(
        zip(cases, answers(panel, cases), strict=True), key=lambda pair: _hash(pair[0].query)
    )
    pairs.sort(key=lambda pair: round(max(threshold, pair[1].confidence or 0.0), 4))
    return pairs[: min(count, max(len(pairs) // 2, FEWEST_ROWS))]


def learn_adviser(
    adviser: Adviser, trials: list[tuple[Case, Decision]], examples: Examples, report: FitReport
) -> float | None:
    """Ask `adviser` about each row, weigh its vote, and count the vote into the row's answer."""

    def ask(trial: tuple[Case, Decision]) -> Decision:
        case, answer = trial
        return adviser.ask(case.query, examples.hinted(case.query, {}, answer))

    asked = adviser.map(ask, trials)
    report.llm_calls += sum(vote.llm_calls for vote in asked)
    replies = [(*t, v) for t, v in zip(trials, asked, strict=True) if v.outcome != "failed"]
    if len(replies) < FEWEST_ROWS:
        cause = next((f" {vote.error}" for vote in asked if vote.error), "")
        report.notes.append(
            f"{adviser.stage.name}: too few answers to judge it, so it has the last word.{cause}"
        )
        return None
    cases, before = [case for case, _, _ in replies], [answer for _, answer, _ in replies]
    cast = []
    for case, answer, vote in replies:
        routes = adviser.routes_of(vote)
        voted = votes.chance(answer, routes, adviser.default)
        cast.append((voted, votes.strength_of(vote), case.is_right(routes)))
    adviser.weight = weight = votes.learn_weight(cast)
    after = [copy(answer) for answer in before]
    for answer, (_, _, vote) in zip(after, replies, strict=True):
        adviser.count(answer, vote)
    fixed, broken = _changes(cases, before, after)
    mistakes = sum(not case.is_right(a.routes) for case, a in zip(cases, before, strict=True))
    gains = fixed > broken or (fixed == broken and mistakes < ENOUGH_MISTAKES)
    # A lead of one or two rows is often luck, so the stage must also be seen to read the query.
    given = [adviser.routes_of(vote) for _, _, vote in replies]
    is_real = _is_unlikely(fixed, fixed + broken, 0.5) or _beats_guessing(cases, given)
    helps = weight > 1 and gains and is_real
    adviser.weight = _judged(adviser.stage, weight, helps, fixed, broken, len(cases), report)
    if helps:
        for _, answer, vote in replies:
            adviser.count(answer, vote)
    return adviser.weight


def _beats_guessing(cases: list[Case], given: list[list[str]]) -> bool:
    """Whether these answers are right more often than they would be if shuffled."""
    labels = Counter(frozenset(case.label) for case in cases)
    by_luck = sum(labels[frozenset(routes)] for routes in given) / len(cases) ** 2
    return _is_unlikely(sum(map(Case.is_right, cases, given)), len(cases), by_luck)


def _is_unlikely(hits: int, tries: int, chance: float) -> bool:
    return bool(binom.sf(hits - 1, tries, chance) < 0.05)


def _changes(cases: list[Case], before: list[Decision], after: list[Decision]) -> tuple[int, int]:
    moves = [
        case.is_right(new.routes) - case.is_right(old.routes)
        for case, old, new in zip(cases, before, after, strict=True)
    ]
    return moves.count(1), moves.count(-1)


def _judged(
    stage: Router, weight: float, helps: bool, fixed: int, broken: int, rows: int, report: FitReport
) -> float:
    verdict = f"its vote has weight {weight:.3g}" if helps else "left out"
    report.notes.append(f"{stage.name}: {verdict} (fixed {fixed} and broke {broken} of {rows:,}).")
    if not helps:
        report.left_out.append(stage.name)
    return weight if helps else 1.0


def _folds(rows: list[Row], count: int) -> list[list[Row]]:
    """Deal each route's distinct queries to the folds in turn, then shuffle each fold."""
    distinct = {_hash(row[0]): row for row in rows if row[0].strip()}
    dealt = sorted(distinct, key=lambda key: (sorted(distinct[key][1]), key))
    return [[distinct[key] for key in sorted(dealt[first::count])] for first in range(count)]


def _hash(query: str) -> bytes:
    return sha256(ascii(fold(query).split()).encode()).digest()
