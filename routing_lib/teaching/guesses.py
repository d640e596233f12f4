"""What the answers so far say about the other messages of an inbox."""

import warnings
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Literal

import numpy as np

from routing_lib.embeddings.encoder import Embeddings, Encoder
from routing_lib.embeddings.local import LocalEmbeddings
from routing_lib.embeddings.prototypes import Prototypes, Vectors, cluster_centres
from routing_lib.errors import SetupError
from routing_lib.progress import progress_bar
from routing_lib.teaching.vectors import Space

_PENALTY = 0.4  # high enough that one wrong answer does not spoil its neighbours
_BLOCK_ROWS = 10_000
_CANDIDATES = 10  # for each question


class Guesser:
    """A classifier over a pool of texts, which it knows by their places in the pool."""

    def __init__(self, pool: list[str], embeddings: Embeddings | Literal[False] | None) -> None:
        self._space = Space(pool, _encoder(embeddings))
        self._vectors = self._space.vectors

    def add(self, text: str) -> int:
        self._vectors = np.vstack([self._vectors, self._space.place([text])])
        return len(self._vectors) - 1

    def fit(self, places: Sequence[int], columns: Sequence[Sequence[int]], width: int) -> None:
        labels = np.zeros((len(places), width), bool)
        for row, marked in zip(labels, columns, strict=True):
            row[marked] = True
        self._model = Prototypes.fit(self._vectors[places], labels, _PENALTY)

    def score(self, places: Sequence[int]) -> Vectors:
        return self._model.score(self._vectors[places])

    def score_further(self, texts: list[str]) -> Iterator[Vectors]:
        """Score texts from outside the pool, a block at a time."""
        blocks = ceil(len(texts) / _BLOCK_ROWS)
        with progress_bar("Labelling the rest", len(texts)) as bar:
            for block in range(blocks):
                some = texts[block * len(texts) // blocks : (block + 1) * len(texts) // blocks]
                yield self._model.score(self._space.place(some))
                bar.update(len(some))

    def most_telling(self, places: Sequence[int], count: int) -> list[int]:
        """Of the texts whose two best scores are closest, a typical one from each cluster."""
        if len(places) <= count:
            return list(places)
        second, best = np.partition(self.score(places), -2)[:, -2:].T
        unsure = np.array(places)[np.argsort(best - second, kind="stable")[: _CANDIDATES * count]]
        vectors = self._vectors[unsure]
        typical = (cluster_centres(vectors, count) @ vectors.T).argmax(axis=1)
        return list(dict.fromkeys([*unsure[typical].tolist(), *unsure.tolist()]))[:count]


def _encoder(embeddings: Embeddings | Literal[False] | None) -> Encoder | None:
    if embeddings is None:
        try:
            embeddings = LocalEmbeddings()
        except (ImportError, SetupError) as error:
            warnings.warn(f"Going by words alone, which takes more answers. {error}", stacklevel=5)
    return None if embeddings is None or embeddings is False else Encoder(embeddings)
