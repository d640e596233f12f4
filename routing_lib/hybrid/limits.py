"""From held-out answers to the threshold that keeps a budget or meets a target."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import beta

from routing_lib.decision import Decision
from routing_lib.hybrid.report import FitReport
from routing_lib.hybrid.trials import Case
from routing_lib.router import Router

NEVER_IN_DOUBT = 0.95
"""A budget is a limit, not a quota: it never puts an answer as sure as this in doubt."""

Floats = NDArray[np.float64]


class LocalAnswers:
    """Answers to unseen rows, weighted to be as often out of scope as the routers expect."""

    def __init__(self, answers: dict[Case, Decision], routers: list[Router]) -> None:
        self.confidence = np.array([answer.confidence or 0.0 for answer in answers.values()])
        self.right = np.array([label == set(a.routes) for (_, label), a in answers.items()])
        self.outside = outside = np.array([not label for _, label in answers])
        expected = max(getattr(router, "expected_share", 0.0) for router in routers)
        self.lacking = max(0.0, expected - outside.mean()) / (1 - outside.mean() + 1e-9)
        # Thresholds lie between the confidences, where a rounding error changes nothing.
        self.levels = levels = np.unique(self.confidence)
        self.candidates = np.array([0.0, *((levels[1:] + levels[:-1]) / 2), levels[-1] + 1e-6])

    def set_threshold(
        self,
        report: FitReport,
        budget: float | None,
        target: float | None,
        usual: float | None,
        even: float,
    ) -> None:
        """`usual` is the threshold that the costly stages earn, if there are any."""
        limit = np.inf if budget is None else self._for_budget(budget)
        threshold = min(limit, usual or (even if budget is None else limit))
        if target is not None:
            vouched = self._accuracy(self.candidates)[1]
            enough = self.candidates[vouched >= target]
            threshold = min(limit, float(enough[0]) if len(enough) else target)
            report.target_met = bool(len(enough) and enough[0] <= limit)
            if not report.target_met:
                cause = f"the most that these rows can vouch for is {vouched.max():.1%}"
                if len(enough):
                    cause = f"it would put {self._share(enough)[0][0]:.1%} of traffic in doubt"
                report.notes.append(f"The target of {target:.1%} is not met: {cause}.")
        report.threshold, at = threshold, np.array([threshold])
        report.share_in_doubt, report.share_at_most = (x.item() for x in self._share(at))
        report.local_accuracy, report.local_accuracy_at_least = (
            x.item() for x in self._accuracy(at)
        )

    def _for_budget(self, budget: float) -> float:
        within = self.candidates[self._share(self.candidates)[1] <= budget]
        # A new row is less sure than all of n others once in n + 1 times, on average.
        least = self.levels[0] * 0.999 if budget * (len(self.right) + 1) >= 1 else 0.0
        return min(float(within.max(initial=least)), NEVER_IN_DOUBT)

    def _share(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The share of traffic below each threshold, and its upper bound.

        The out-of-scope traffic that the rows lack is assumed to be as often in doubt as the
        out-of-scope rows or as the wrong answers, whichever is more often.
        """

        def below(confidence: Floats) -> tuple[Floats, Floats]:
            total, count = len(confidence), np.searchsorted(np.sort(confidence), thresholds)
            return count / total, 1 - at_least(total - count, total) - count / total

        share, margin = below(self.confidence)
        others = [below(self.confidence[r]) for r in (self.outside, ~self.right) if r.any()]
        more, doubt = np.max(others or [(share, margin)], axis=0) * self.lacking
        share = (1 - self.lacking) * share + more
        return share, np.minimum(1.0, share + np.hypot((1 - self.lacking) * margin, doubt))

    def _accuracy(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The accuracy of the answers at or above each threshold, and its lower bound."""
        weights = 1 - self.lacking + self.lacking * self.outside / max(self.outside.mean(), 1e-9)
        order = np.argsort(-self.confidence, kind="stable")
        kept = np.searchsorted(-self.confidence[order], -thresholds, side="right")
        total, right, squares = (
            np.append(0.0, values[order].cumsum())[kept]
            for values in (weights, weights * self.right, weights**2)
        )
        accuracy = right / np.maximum(total, 1e-9)
        rows = total**2 / np.maximum(squares, 1e-9)  # uneven weights are worth fewer rows
        return accuracy, at_least(accuracy * rows, rows)


def at_least(hits: NDArray[np.number], total: Floats | float) -> Floats:
    """The Clopper-Pearson lower bound on a share, which holds with 95% confidence."""
    return np.where(hits > 0, beta.ppf(0.05, np.maximum(hits, 1e-9), total - hits + 1), 0.0)
