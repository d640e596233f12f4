"""The TF-IDF scorer: a text's evidence is the sum of its terms' rows in a trained table."""

from typing import Any

import numpy as np

from routing_lib.scored.scorer import Evidence, Floats, Labels, Scorer, Sides
from routing_lib.tfidf.table import MASS, OUT_OF_SCOPE, Table
from routing_lib.words import split_words, typed_words

_EVIDENCE_WORDS = 5
_LONGEST_EXPLAINED = 2_000  # characters; routing itself reads them all


class TfidfScorer(Scorer):
    table: Table

    def fit(self, texts: list[str], labels: Labels) -> None:
        from routing_lib.tfidf.training import learn_table  # only fitting needs scikit-learn

        self.table = learn_table(list(map(split_words, texts)), labels)

    def score(self, texts: list[str]) -> Floats:
        found = self.evidence(texts)
        scores: Floats = np.column_stack([found.scores, found.out_of_scope])
        return scores / np.sqrt(found.mass + 0.01)[:, None]  # type: ignore[no-any-return]

    def evidence(self, texts: list[str]) -> Evidence:
        totals = self.table.totals(map(split_words, texts))
        return self._evidence(totals, totals[:, OUT_OF_SCOPE:].T.astype(float, order="C"))

    def evidence_for(self, text: str) -> Evidence:
        total = self.table.total(split_words(text))
        return self._evidence(total, total[OUT_OF_SCOPE:].tolist())

    def sides(self, text: str, words: list[str], marked: list[int]) -> Sides:
        """Running sums score both sides of a cut between any two words, marked or not."""
        rows, length = self.table.look_up(words), len(words)
        running = np.add.accumulate(rows[: length - 1] + rows[length:-2])
        # With the pair that its new edge makes, each side sums as a text of its own would.
        sums = self.table.edge_rows(words)
        sums[: length - 1] += running
        sums[length - 1 :] += np.add.reduce(rows) - running - rows[length + 1 : -1]
        routes, mass = self.table.route_count, sums[:, MASS]
        scores, familiarity = sums[:, :routes], sums[:, routes : 2 * routes]
        evidence = Evidence(scores, familiarity, sums[:, OUT_OF_SCOPE], mass, mass, {})
        return Sides(range(1, length), evidence)

    def explain(self, text: str, route: int) -> list[str]:
        """The words that add most to a route's score, as typed. Each has half of its two pairs."""
        text = text[:_LONGEST_EXPLAINED]
        words, weights = split_words(text), dict[str, float]()
        scores = self.table.look_up(words)[:, route].tolist()
        pairs = scores[len(words) :]
        for place, word in enumerate(typed_words(text)[: len(words)]):
            own = scores[place] + (pairs[place] + pairs[place + 1]) / 2
            weights[word] = weights.get(word, 0) + own
        ranked = sorted(weights, key=lambda word: -weights[word])[:_EVIDENCE_WORDS]
        return [word for word in ranked if weights[word] > max(0, weights[ranked[0]] / 5)]

    def _evidence(self, totals: Floats, shared: Any) -> Evidence:
        """`shared` holds the last columns: numbers for one text, or arrays for many."""
        out_of_scope, mass, new_word, new_pair, word_mass, like_out_of_scope = shared
        routes = self.table.route_count
        features = {
            "new_words": new_word / (word_mass + 0.005),
            "new_pairs": new_pair / (mass - word_mass + 0.005),
            "like_out_of_scope": like_out_of_scope / (mass + 0.01),
        }
        scores, familiarity = totals[..., :routes], totals[..., routes : 2 * routes]
        return Evidence(
            scores, familiarity, out_of_scope, mass, mass - new_word - new_pair, features
        )
