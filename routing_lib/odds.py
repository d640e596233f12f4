"""From a probability to its log-odds and back."""

from math import log, tanh
from typing import Any


def chance(log_odds: Any) -> Any:
    """Of a number, or of each number in an array."""
    if isinstance(log_odds, float):
        return 0.5 + 0.5 * tanh(log_odds / 2)
    import numpy as np  # slow to import, and a hybrid of keywords has no use for it

    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def log_odds(probability: float) -> float:
    return log((probability + 1e-4) / (1 - probability + 1e-4))
