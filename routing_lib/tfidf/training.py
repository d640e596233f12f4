"""Learning the table: TF-IDF features and one linear SVM for each route."""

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

from routing_lib.scored.scorer import Floats, Ints, Labels
from routing_lib.tfidf import table as column
from routing_lib.tfidf.table import Table, rounded
from routing_lib.tfidf.terms import EDGE, Pair, damped, letter_grams, stem, word_pairs
from routing_lib.words import split_words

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


def learn_table(texts: Sequence[list[str]], labels: Labels) -> Table:
    limit = max(20_000, _MAX_CELLS // labels.shape[1])
    text_pairs = [list(word_pairs(words)) if words else [] for words in texts]
    words = _number([*texts, _FUNCTION_WORDS], 2, limit)
    pairs = _number(text_pairs, 2 + len(words), limit)
    size = 2 + len(words) + len(pairs)
    is_word = np.arange(size) < 2 + len(words)
    is_word[column.UNSEEN_PAIR] = False
    counts = _count(texts, words, size) + _count(text_pairs, pairs, size)
    counts.data = damped(counts.data).astype(float)
    frequency = _totals(counts > 0)
    weight = _idf(frequency, len(texts)) * np.where(is_word, 1.0, _PAIR_WEIGHT)
    weight *= 1 - 0.75 * _emptiness(words, pairs) / (1 + len(texts) / _FEW_ROWS)
    weight /= 4  # keeps every cell within 16 bits

    # A word's vector is its n-grams and itself. A pair's is itself.
    term_grams = [(), (), *map(letter_grams, words)] + [()] * len(pairs)
    grams = _number(term_grams, 1, limit)
    spelling = _count(term_grams, grams, 1 + len(grams))
    gram_idf = _idf(spelling.T @ frequency, len(texts))
    spelling = normalize(spelling @ sparse.diags_array(gram_idf)) * _SPELLING_WEIGHT
    identity = sparse.diags_array(np.where(is_word, _IDENTITY_WEIGHT, 1.0))
    vectors = sparse.hstack([spelling, identity], format="csr")

    # The SVMs are linear, so each term's vector collapses to one score a route.
    routes = labels.shape[1] - 1
    rows = np.zeros((size, 2 * routes + column.SHARED_COLUMNS), np.float32)
    gram_rows = np.zeros((len(gram_idf), routes + 2), np.float32)
    gram_rows[:, -1] = rounded((gram_idf / 4) ** 2)
    features = normalize(counts @ sparse.diags_array(weight)) @ vectors
    for route, coefficients in _fit_svms(features, labels):
        place = route if route < routes else column.OUT_OF_SCOPE
        rows[:, place] = rounded(vectors @ coefficients * weight)
        gram_scores = coefficients[: len(gram_idf)] * gram_idf / 4
        gram_rows[:, route] = rounded(gram_scores * _SPELLING_WEIGHT)

    mass = rounded(weight**2)
    seen = ((counts > 0).T @ sparse.csr_array(labels, dtype=float)).tocoo()
    places = np.where(seen.col < routes, routes + seen.col, column.LIKE_OUT_OF_SCOPE)
    rows[seen.row, places] = rounded(mass[seen.row] * seen.data / (seen.data + 0.5))
    rows[:, column.MASS] = mass
    rows[:, column.WORD_MASS] = mass * is_word
    rows[:, column.NEW_WORD] = mass * (frequency == 0) * is_word
    rows[:, column.NEW_PAIR] = mass * (frequency == 0) * ~is_word
    return Table(words, pairs, rows, grams, gram_rows)


def _emptiness(words: Iterable[str], pairs: Iterable[Pair]) -> Floats:
    """For each term, how much of it is function words."""
    stems = {EDGE, *map(stem, _FUNCTION_WORDS)}
    of_pairs = [((first in stems) + (second in stems)) / 2 for first, second in pairs]
    return np.array([0, 0.5, *map(set(_FUNCTION_WORDS).__contains__, words), *of_pairs])


def _fit_svms(features: Any, labels: Labels) -> Iterator[tuple[int, Floats]]:
    """Each route against the rest, scaled so that no evidence scores 0 and a clear case 2."""
    # A heavy empty row that is in no route pins every intercept at -1, so it can be dropped.
    features = sparse.vstack([features, sparse.csr_array((1, features.shape[1]))], format="csr")
    svm = LinearSVC(C=_SVM_C, dual=True, tol=0.1, intercept_scaling=0.1, random_state=0)
    sizes, width = labels.sum(axis=0), features.shape[1]
    everywhere = np.bincount(features.indices, None, width)
    energy = np.bincount(features.indices, features.data**2, width)
    for route in np.flatnonzero(sizes).tolist():
        target = np.append(labels[:, route], False)
        members = np.flatnonzero(target).tolist()
        # A small route's rows count for more, or the large routes would take its messages.
        weights = np.where(target, sizes[sizes > 0].mean() / sizes[route], 1.0)
        weights[-1], rows = 1e6, features
        if labels.size > _ALL_ROWS_UP_TO:
            kept, shares = _telling_rows(features, members)
            rows, target, weights = features[kept], target[kept], shares * weights[kept]
        stretch = _stretch(features[members], everywhere, energy, len(labels))
        cells = rows.data * stretch.take(rows.indices), rows.indices, rows.indptr
        with (
            _ONE_FIT_AT_A_TIME,
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            svm.fit(sparse.csr_array(cells, rows.shape), target, sample_weight=weights)
        yield route, svm.coef_[0] * stretch


def _stretch(own: Any, everywhere: Ints, energy: Any, rows: int) -> Floats:
    """How much to stretch each feature: the SVM leans on those that naive Bayes finds telling."""
    within, share = np.bincount(own.indices, None, len(everywhere)), own.shape[0] / (rows + 1)
    odds = (within / share + 1) / ((everywhere - within) / (1 - share) + 1)
    squares = np.abs(np.log(odds)) + 1
    stretch: Floats = np.sqrt(squares * (energy.sum() + 1e-9) / (squares @ energy + 1e-9))
    return stretch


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
