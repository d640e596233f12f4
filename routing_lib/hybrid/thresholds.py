"""From held-out confidences to the threshold that keeps a budget or meets a target."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import beta

SURE = 0.95
"""A budget is a limit, not a quota: answers as sure as this are never put in doubt by it."""

_LEVEL = 0.95

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class HeldOut:
    """Local answers to unseen rows, weighted so that `expected` of them are out of scope."""

    def __init__(self, confidence: Floats, right: Flags, outside: Flags, expected: float) -> None:
        self.confidence, self.right, self.outside = confidence, right, outside
        self.expected = max(expected, float(outside.mean()))
        self.weights = np.ones(len(right))
        if 0 < outside.mean() < self.expected < 1:
            self.weights[outside] = self.expected / outside.mean()
            self.weights[~outside] = (1 - self.expected) / (1 - outside.mean())
        # Thresholds lie between the confidences, where a rounding error changes nothing.
        levels = np.unique(confidence.round(4))
        self.candidates = np.array([0.0, *((levels[1:] + levels[:-1]) / 2), levels[-1] + 5e-5])
        self._lowest = float(levels[0] - 5e-5)

    def for_budget(self, budget: float) -> float:
        """The highest threshold whose share in doubt is within budget, with 95% confidence."""
        _, at_most = self.share(self.candidates)
        threshold = float(self.candidates[at_most <= budget].max(initial=0.0))
        # A new row is less sure than all of n others once in n + 1 times, on average.
        if budget * (len(self.right) + 1) >= 1:
            threshold = max(threshold, self._lowest)
        return min(threshold, SURE)

    def for_target(self, target: float) -> float | None:
        """The lowest threshold above which accuracy reaches the target, with 95% confidence."""
        _, at_least = self.accuracy(self.candidates)
        reached = self.candidates[at_least >= target]
        return float(reached[0]) if len(reached) else None

    def share(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The share of traffic below each threshold, and its upper bound.

        Out-of-scope traffic that the rows lack may be unlike the few such rows that they have.
        So it is taken to be as doubtful as those or as the mistakes, whichever is worse.
        """
        inside, seen = (1 - self.expected, ~self.outside), float(self.outside.mean())
        mixes = [
            [inside, (self.expected, self.outside)],
            [inside, (seen, self.outside), (self.expected - seen, ~self.right)],
        ]
        shares, bounds = zip(*(self._share(mix, thresholds) for mix in mixes), strict=True)
        return np.max(shares, axis=0), np.max(bounds, axis=0)

    def _share(self, mix: list[tuple[float, Flags]], thresholds: Floats) -> tuple[Floats, Floats]:
        share, margin = np.zeros(len(thresholds)), np.zeros(len(thresholds))
        for weight, members in mix:
            rows = members if members.any() else ~members
            below = np.searchsorted(np.sort(self.confidence[rows]), thresholds).astype(float)
            total = float(rows.sum())
            share += weight * below / total
            margin += (weight * (1 - _at_least(total - below, total) - below / total)) ** 2
        return share, np.minimum(1.0, share + np.sqrt(margin))

    def accuracy(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The accuracy of the answers at or above each threshold, and its lower bound."""
        order = np.argsort(-self.confidence, kind="stable")
        kept = np.searchsorted(-self.confidence[order], -thresholds, side="right")
        total, right, squares = (
            np.append(0.0, values[order].cumsum())[kept]
            for values in (self.weights, self.weights * self.right, self.weights**2)
        )
        accuracy = right / np.maximum(total, 1e-9)
        rows = total**2 / np.maximum(squares, 1e-9)  # uneven weights are worth fewer rows
        return accuracy, _at_least(accuracy * rows, rows)


def _at_least(hits: Floats, total: Floats | float) -> Floats:
    """The one-sided Clopper-Pearson bound on a share."""
    return np.where(hits > 0, beta.ppf(1 - _LEVEL, np.maximum(hits, 1e-9), total - hits + 1), 0.0)
