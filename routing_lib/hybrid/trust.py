"""What a stage's confidence is worth, alone and against the answer of the stages before it."""

from dataclasses import dataclass
from math import exp, log1p

from routing_lib.odds import chance, log_odds

Line = tuple[float, float]
"""A slope and an offset, applied to log-odds."""

SAME: Line = (1.0, 0.0)


@dataclass(frozen=True)
class Trust:
    """The defaults take confidences at face value. `fit` corrects them from held-out rows."""

    stated: Line = SAME
    """From the confidence that the stage states to the chance that it is right."""
    earlier: Line = SAME
    later: Line = SAME
    """Where the stage contradicts the earlier answer: what each side's chance is then worth."""
    agreed: Line = (0.5, 0.0)
    """Where it agrees: what the less sure side adds to the surer one."""

    def alone(self, stated: float) -> float:
        return float(chance(_along(self.stated, log_odds(max(0.0, stated)))))

    def disagreeing(self, earlier: float, later: float) -> tuple[float, float]:
        """The chance of each of two different answers. Both may be wrong."""
        first = exp(_along(self.earlier, log_odds(earlier)))
        second = exp(_along(self.later, log_odds(later)))
        return first / (1 + first + second), second / (1 + first + second)

    def agreeing(self, earlier: float, later: float) -> float:
        support = log1p(exp(log_odds(min(earlier, later))))
        return float(chance(log_odds(max(earlier, later)) + _along(self.agreed, support)))


def _along(line: Line, value: float) -> float:
    return line[0] * value + line[1]
