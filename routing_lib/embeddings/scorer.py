"""The embedding scorer, alone or added to TF-IDF."""

import numpy as np

from routing_lib.embeddings.encoder import Encoder
from routing_lib.embeddings.prototypes import Prototypes
from routing_lib.scored.scorer import Evidence, Floats, Labels, Scorer
from routing_lib.tfidf import TfidfScorer
from routing_lib.words import split_words

_PENALTY = 0.1
_NOISE_FROM = 0.3  # a cosine
_WORDS_SHARE = 0.25  # of an added score; from 0.2 to 0.4 does about as well on validation rows
_MASS = 8.0  # what TF-IDF finds in a short query, which is what the path's prior weights expect


class EmbeddingScorer(Scorer):
    """Scores a text by its likeness to prototypes of each route, plus the scores of `words`."""

    prototypes: Prototypes

    def __init__(self, encoder: Encoder, words: TfidfScorer | None = None) -> None:
        self.encoder, self.words = encoder, words

    def fit(self, texts: list[str], labels: Labels) -> None:
        self.prototypes = Prototypes.fit(self.encoder(texts), labels, _PENALTY)
        if self.words:
            self.words.fit(texts, labels)

    def score(self, texts: list[str]) -> Floats:
        return self.evidence(texts).as_scores()

    def evidence(self, texts: list[str]) -> Evidence:
        vectors = self.encoder(texts)
        scores, nearest = self.prototypes.score_with_nearest(vectors)
        # A model gives any text a vector, so gibberish is told by being most like other gibberish.
        noise = (vectors @ self.encoder.noise.T).max(axis=1)
        is_noise = noise > nearest.max(axis=1).clip(_NOISE_FROM)
        counts = (~is_noise * [float(bool(split_words(text))) for text in texts])[:, None]
        scores, nearest = 2 * counts * scores, counts * nearest.clip(0)
        known, features = nearest.max(axis=1), {"like_out_of_scope": nearest[:, -1]}
        if self.words:
            found = self.words.evidence(texts)
            own, features["new_words"] = found.as_scores(), found.features["new_words"]
            features["words_behind"] = own.max(axis=1) - own[range(len(own)), scores.argmax(axis=1)]
            # What is noise to the model may be a product code or a misspelling that TF-IDF knows.
            scores = own + counts * (1 - _WORDS_SHARE) * (scores - own)
            known = np.maximum(known, own.max(axis=1).clip(max=0.4))
        scores, nearest, mass = scores * _MASS**0.5, nearest * _MASS, np.full(len(texts), _MASS)
        return Evidence(
            scores[:, :-1], nearest[:, :-1], scores[:, -1], mass, known * mass, features
        )

    def explain(self, text: str, route: int) -> list[str]:
        return self.words.explain(text, route) if self.words else []
