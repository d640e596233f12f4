"""Learning the lexicon: TF-IDF features and one linear SVM for each route."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from routing_lib.tfidf import lexicon as column
from routing_lib.tfidf.lexicon import Floats, Ints, Lexicon, rounded
from routing_lib.tfidf.words import EDGE, letter_grams, split_words, stem, word_pairs

Term = TypeVar("Term", bound=Hashable)

_PAIR_WEIGHT = 0.5
_IDENTITY_WEIGHT = 0.3  # of a word's unit vector; its n-grams have the rest
_SPELLING_WEIGHT = (1 - _IDENTITY_WEIGHT**2) ** 0.5
_SVM_C = 2.0
_ALL_ROWS_UP_TO = 3_000_000  # rows times routes; past it, a route meets only some of the other rows
_RIVALS = 1_500
_MAX_CELLS = 20_000_000  # terms of one kind, times routes: it bounds the model's size
# A few rows cannot show which words carry no topic, so these weigh less until there are more.
_FEW_ROWS = 150
_FUNCTION_WORDS = split_words(
    """a about all also am an and any are as at be been but by can could d did do does for from
    get got had has have hello hi i if in is it just like ll m me my need now of on or our please
    re s so t tell than thanks that the them then there they this to us ve want was we were what
    will with would you your ?"""
)
# The solver shuffles with one generator for the whole process, and warning filters are global.
_ONE_FIT_AT_A_TIME = Lock()


class Corpus:
    """The training rows, counted once, from which a lexicon can be learnt on any subset."""

    def __init__(self, queries: Sequence[list[str]], labels: Any) -> None:
        """`labels` is a sparse matrix: a column for each route, then one for the default."""
        self.labels = labels
        limit = max(20_000, _MAX_CELLS // labels.shape[1])
        pairs = [list(word_pairs(words)) for words in queries]
        self.words = _number([*queries, _FUNCTION_WORDS], 2, limit)
        self.pairs = _number(pairs, 2 + len(self.words), limit)
        size = 2 + len(self.words) + len(self.pairs)
        self.is_word = np.arange(size) < 2 + len(self.words)
        self.is_word[column.UNSEEN_PAIR] = False
        stems = {EDGE, *map(stem, _FUNCTION_WORDS)}
        self.emptiness = np.array(
            [0, 0.5]
            + [word in _FUNCTION_WORDS for word in self.words]
            + [((first in stems) + (second in stems)) / 2 for first, second in self.pairs]
        )
        self.counts = _count(queries, self.words, size) + _count(pairs, self.pairs, size)
        self.firsts = _count([words[:1] for words in queries], self.words, size)
        self.lasts = _count([words[-1:] for words in queries], self.words, size)

        grams = [(), (), *map(letter_grams, self.words)] + [()] * len(self.pairs)
        self.grams = _number(grams, 1, limit)
        spelling = _count(grams, self.grams, 1 + len(self.grams))
        self.gram_idf = _idf(spelling.T @ _totals(self.counts > 0), len(queries))
        spelling = normalize(spelling @ sparse.diags_array(self.gram_idf))
        identity = sparse.diags_array(np.where(self.is_word, _IDENTITY_WEIGHT, 1.0))
        self.vectors = sparse.hstack([spelling * _SPELLING_WEIGHT, identity], format="csr")

    def learn(self, chosen: Ints) -> Lexicon:
        counts, labels = self.counts[chosen], self.labels[chosen]
        frequency = _totals(counts > 0)
        weight = _idf(frequency, len(chosen)) * np.where(self.is_word, 1.0, _PAIR_WEIGHT)
        weight *= 1 - 0.75 * self.emptiness / (1 + len(chosen) / _FEW_ROWS)
        weight /= 4  # keeps every cell within 16 bits
        features = normalize(counts @ sparse.diags_array(weight)) @ self.vectors

        routes = labels.shape[1] - 1
        rows = np.zeros((len(weight), 2 * routes + column.SHARED_COLUMNS), np.float32)
        gram_rows = np.zeros((len(self.gram_idf), routes + 2), np.float32)
        gram_rows[:, -1] = rounded((self.gram_idf / 4) ** 2)
        for route, coefficients in _fit_svms(features, labels):
            place = route if route < routes else column.OTHER
            rows[:, place] = rounded(self.vectors @ coefficients * weight)
            gram_scores = coefficients[: len(self.gram_idf)] * self.gram_idf / 4
            gram_rows[:, route] = rounded(gram_scores * _SPELLING_WEIGHT)

        mass = rounded(weight**2)
        seen = ((counts > 0).T @ labels).tocoo()
        places = np.where(seen.col < routes, routes + seen.col, column.OTHER_FAMILIAR)
        rows[seen.row, places] = rounded(mass[seen.row] * seen.data / (seen.data + 0.5))
        rows[:, column.MASS] = mass
        rows[:, column.WORD_MASS] = mass * self.is_word
        rows[:, column.NEW_WORD] = mass * (frequency == 0) * self.is_word
        rows[:, column.NEW_PAIR] = mass * (frequency == 0) * ~self.is_word
        usual = len(chosen) / max(frequency[self.is_word].sum(), 1)
        for place, edges in [(column.OPENS, self.firsts), (column.CLOSES, self.lasts)]:
            share = (_totals(edges[chosen]) + 2 * usual) / (frequency + 2)
            rows[:, place] = rounded(np.log(share / usual).clip(-3, 3))
        return Lexicon(self.words, self.pairs, rows, self.grams, gram_rows)


def _fit_svms(features: Any, labels: Any) -> Iterator[tuple[int, Floats]]:
    """Each route against the rest, scaled so that no evidence scores 0 and a clear case 2."""
    # A heavy empty row that is in no route pins every intercept at -1, so it can be dropped.
    features = sparse.vstack([features, sparse.csr_array((1, features.shape[1]))], format="csr")
    importance = np.append(np.ones(labels.shape[0]), 1e6)
    width, values, places = features.shape[1], features.data, features.indices.astype(np.intp)
    everywhere, energy = np.bincount(places, None, width), np.bincount(places, values**2, width)
    stretched = features.copy()
    is_large = labels.shape[0] * labels.shape[1] > _ALL_ROWS_UP_TO
    svm = LinearSVC(C=_SVM_C, dual=True, tol=0.1, intercept_scaling=0.1, random_state=0)
    for route, members in enumerate(labels.T.tolil().rows):
        if not members:
            continue
        target = np.zeros(len(importance), bool)
        target[members] = True
        # Stretch the features that naive Bayes finds telling, so the SVM leans on them.
        within, share = np.bincount(features[members].indices, None, width), target.mean()
        odds = (within / share + 1) / ((everywhere - within) / (1 - share) + 1)
        stretch = np.sqrt(np.abs(np.log(odds)) + 1)
        stretch /= np.sqrt((stretch**2 @ energy + 1e-9) / (energy.sum() + 1e-9))
        if is_large:
            kept, weights = _telling_rows(features, members)
            stretched = features[kept]
            stretched.data *= stretch.take(stretched.indices)
            target, weights = target[kept], weights * importance[kept]
        else:
            np.multiply(values, stretch.take(places), out=stretched.data)
            weights = importance
        with (
            _ONE_FIT_AT_A_TIME,
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            svm.fit(stretched, target, sample_weight=weights)
        yield route, svm.coef_[0] * stretch


def _telling_rows(features: Any, members: list[int]) -> tuple[Ints, Floats]:
    """A route's own rows, those most like them, a weighted sample of the rest, and the last."""
    likeness = features @ _totals(features[members])
    likeness[[*members, -1]] = np.inf
    ranked = np.argsort(-likeness.round(6), kind="stable")
    near, far = np.split(ranked, [2 * len(members) + _RIVALS])
    step = 1 + len(far) // (len(members) + _RIVALS)
    weights = np.append(np.ones(len(near)), np.full(len(far[::step]), step))
    return np.append(near, far[::step]), weights


def _number(documents: Iterable[Iterable[Term]], first: int, limit: int) -> dict[Term, int]:
    common = Counter(chain.from_iterable(documents)).most_common(limit)
    return {term: number for number, (term, _) in enumerate(common, first)}


def _count(documents: Sequence[Sequence[Term]], numbers: dict[Term, int], size: int) -> Any:
    columns = np.array([numbers.get(term, -1) for terms in documents for term in terms], np.int32)
    rows = np.repeat(np.arange(len(documents), dtype=np.int32), [len(terms) for terms in documents])
    kept = columns >= 0
    cells = (np.ones(kept.sum()), (rows[kept], columns[kept]))
    return sparse.csr_array(cells, shape=(len(documents), size))


def _totals(matrix: Any) -> Floats:
    return np.asarray(matrix.sum(axis=0), dtype=float)


def _idf(frequency: Floats, rows: int) -> Floats:
    idf: Floats = np.log((rows + 1) / (np.minimum(frequency, rows) + 1)) + 1
    return idf
