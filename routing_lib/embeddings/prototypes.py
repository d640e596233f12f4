"""A classifier for unit vectors: kernel ridge regression on a bounded number of prototypes."""

from dataclasses import dataclass
from math import exp
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_MAX_PROTOTYPES = 2_000  # bounds the model's size and a query's time
_SHARPNESS = 2.0
_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Prototypes:
    vectors: Vectors
    """Training rows, or the centres of their clusters where a label has too many."""
    columns: NDArray[np.int64]
    """The label that each prototype stands for, in rising order."""
    weights: Vectors
    """What likeness to each prototype adds to each label's score."""

    @classmethod
    def fit(cls, vectors: Vectors, labels: NDArray[np.bool_], penalty: float) -> "Prototypes":
        """`labels` has a column for each label. Scores come near 1 for it, and 0 for the rest."""
        from scipy.linalg import solve

        counts = labels.sum(axis=0)
        # The most that a label may keep, given that small labels leave room for the others.
        limits = np.arange(1, _MAX_PROTOTYPES + 1)
        limit = max(1, int((np.minimum(counts, limits[:, None]).sum(axis=1) <= limits[-1]).sum()))
        groups = [cluster_centres(vectors[members], limit) for members in labels.T]
        centres = np.vstack(groups)
        left = penalty * _kernel(centres @ centres.T).astype(float) + 1e-3 * np.eye(len(centres))
        right = np.zeros((len(centres), labels.shape[1]))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            likeness = _kernel(vectors[rows] @ centres.T).astype(float)
            left += likeness.T @ likeness
            right += likeness.T @ labels[rows]
        columns = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        return cls(centres, columns, solve(left, right, assume_a="pos").astype(np.float32))

    def score(self, vectors: Vectors) -> Vectors:
        return _kernel(vectors @ self.vectors.T) @ self.weights

    def score_with_nearest(self, vectors: Vectors) -> tuple[Vectors, Vectors]:
        """The scores, and the cosine to each label's nearest prototype."""
        cosines = vectors @ self.vectors.T
        nearest = np.zeros((len(vectors), self.weights.shape[1]), np.float32)
        starts = np.flatnonzero(np.diff(self.columns, prepend=-1))
        nearest[:, self.columns[starts]] = np.maximum.reduceat(cosines, starts, axis=1)
        return _kernel(cosines) @ self.weights, nearest


def unit(vectors: Any) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def _kernel(cosines: Vectors) -> Vectors:
    """0 for unrelated texts, and rising ever faster with their likeness."""
    likeness: Vectors = (np.exp(_SHARPNESS * cosines) - 1) / exp(_SHARPNESS)
    return likeness


def cluster_centres(vectors: Vectors, limit: int) -> Vectors:
    """A few steps of spherical k-means, from evenly spaced rows."""
    if len(vectors) <= limit:
        return vectors
    centres = vectors[np.linspace(0, len(vectors) - 1, limit, dtype=int)]
    for _ in range(4):
        nearest = (vectors @ centres.T).argmax(axis=1)
        np.add.at(centres, nearest, vectors)
        centres = unit(centres)
    return centres
