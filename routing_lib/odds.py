"""From a probability to its log-odds and back."""

from math import log, tanh
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Numbers = TypeVar("Numbers", float, NDArray[np.floating])


def chance(log_odds: Numbers) -> Numbers:
    if isinstance(log_odds, np.ndarray):
        return 0.5 + 0.5 * np.tanh(log_odds / 2)
    return 0.5 + 0.5 * tanh(log_odds / 2)


def log_odds(probability: float) -> float:
    return log((probability + 1e-4) / (1 - probability + 1e-4))
