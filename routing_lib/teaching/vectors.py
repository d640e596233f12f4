"""An inbox's messages as vectors in which messages on one topic lie close together."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from routing_lib.embeddings.encoder import Encoder
from routing_lib.embeddings.prototypes import Vectors, unit

_TOPICS = 256
_WORDS_SHARE = 0.25  # of a cosine; the embeddings have the rest
_NEIGHBOURS = 10
_OWN_SHARE = 0.4  # of a vector, against its neighbours' mean


class Space:
    """Latent semantic analysis of the first texts that it sees, beside embeddings if there are."""

    def __init__(self, texts: list[str], encoder: Encoder | None) -> None:
        self._encoder = encoder
        self._terms = TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=(3, 5),
            sublinear_tf=True,
            max_features=50_000,
            dtype=np.float32,
        )
        terms = self._terms.fit_transform(texts)
        self._topics = randomized_svd(terms, _TOPICS, n_iter=2, random_state=0)[2].T
        views = self._views(texts, terms)
        self._means = [view.mean(axis=0) for view in views]
        self.vectors = self._joined(views)

    def place(self, texts: list[str]) -> Vectors:
        """Vectors for further texts."""
        return self._joined(self._views(texts, self._terms.transform(texts)))

    def _views(self, texts: list[str], terms: sparse.csr_matrix) -> list[Vectors]:
        return [unit(terms @ self._topics), *([self._encoder(texts)] if self._encoder else [])]

    def _joined(self, views: list[Vectors]) -> Vectors:
        scales = _WORDS_SHARE**0.5, (1 - _WORDS_SHARE) ** 0.5
        parts = zip(views, self._means, scales, strict=False)
        return _smoothed(unit(np.hstack([unit(view - mean) * by for view, mean, by in parts])))


def _smoothed(vectors: Vectors) -> Vectors:
    """Move each vector towards its nearest neighbours, so that one answer speaks for a cluster."""
    size = len(vectors)
    count = min(_NEIGHBOURS, size // 50) + 1  # a vector is its own nearest
    nearest = np.vstack(
        [
            np.argpartition(vectors[start : start + 500] @ vectors.T, -count)[:, -count:].copy()
            for start in range(0, size, 500)
        ]
    )
    cells = np.ones(nearest.size, np.float32), (np.arange(size).repeat(count), nearest.ravel())
    links = sparse.csr_array(cells, shape=(size, size))
    links = normalize(links + links.T, "l1")
    smooth = vectors
    for _ in range(3):
        smooth = _OWN_SHARE * vectors + (1 - _OWN_SHARE) * (links @ smooth)
    return unit(smooth)
