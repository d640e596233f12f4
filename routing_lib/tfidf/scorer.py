"""The TF-IDF scorer: a text's evidence is the sum of its terms' rows in a trained table."""

import numpy as np

from routing_lib.scored.features import unlisted
from routing_lib.scored.scorer import Evidence, Floats, Labels, Scorer, Sides, best_place
from routing_lib.tfidf.table import OUT_OF_SCOPE, Table
from routing_lib.words import split_words, typed_words

_EVIDENCE_WORDS = 5
_LONGEST_EXPLAINED = 2_000  # characters; routing itself reads them all


class TfidfScorer(Scorer):
    table: Table

    def fit(self, texts: list[str], labels: Labels) -> None:
        from routing_lib.tfidf.training import learn_table  # only fitting needs scikit-learn

        self.table = learn_table(list(map(split_words, texts)), labels)

    def score(self, texts: list[str]) -> Floats:
        return self.evidence(texts).as_scores()

    def evidence(self, texts: list[str]) -> Evidence:
        return self._evidence(self.table.totals(list(map(split_words, texts))))

    def evidence_for(self, text: str) -> Evidence:
        return self._evidence(self.table.total(split_words(text)))

    def cut(self, texts: list[str], words: list[list[str]], marks: list[list[float]]) -> Sides:
        """Running sums score both sides of a cut between any two words, marked or not."""
        places, table, routes = [], self.table, self.table.route_count
        lefts: list[Floats] = []
        rights: list[Floats] = []
        for (own, pairs), its_words, worths in zip(table.look_up(words), words, marks, strict=True):
            running = np.add.accumulate(own + pairs[:-1])
            # With the pair that its new edge makes, each side sums as a text of its own would.
            left, right = table.edge_rows(its_words)
            left += running[:-1]
            right += (running[-1] + pairs[-1]) - running[:-1] - pairs[1:-1]
            at = best_place(left[:, :routes], right[:, :routes], worths[1:])
            places.append(0 if at is None else at + 1)
            if at is not None:
                lefts.append(left[at])
                rights.append(right[at])
        return places, [self._evidence(unlisted(sums)) for sums in (lefts, rights) if sums]

    def explain(self, text: str, route: int) -> list[str]:
        """The words that add most to a route's score, as typed. Each has half of its two pairs."""
        text = text[:_LONGEST_EXPLAINED]
        words, weights = split_words(text), dict[str, float]()
        scores, pairs = (rows[:, route].tolist() for rows in next(self.table.look_up([words])))
        for place, word in enumerate(typed_words(text)[: len(words)]):
            own = scores[place] + (pairs[place] + pairs[place + 1]) / 2
            weights[word] = weights.get(word, 0) + own
        ranked = sorted(weights, key=lambda word: -weights[word])[:_EVIDENCE_WORDS]
        return [word for word in ranked if weights[word] > max(0, weights[ranked[0]] / 5)]

    def _evidence(self, totals: Floats) -> Evidence:
        last = totals[..., OUT_OF_SCOPE:]
        shared = last.tolist() if last.ndim == 1 else last.T.astype(float, order="C")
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
