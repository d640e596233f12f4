"""What a router must beat to be worth having."""

import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

from routing_lib.checks import Context, Labels, check_rows
from routing_lib.router import Router


class CommonestRouter(Router):
    """Always gives the commonest label."""

    _commonest: tuple[str, ...] = ()

    def fit(self, queries: Iterable[str], labels: Labels) -> Self:
        _, rows = check_rows(queries, labels, self.specialists, self.default)
        counts = Counter(tuple(sorted(row)) for row in rows)
        self._commonest = max(counts, key=counts.__getitem__, default=())
        return self

    def choose(self, query: str, context: Context) -> tuple[str, ...]:
        return self._commonest


class ScikitLearnRouter(Router):
    """The textbook classifier: `TfidfVectorizer` and `LinearSVC`, with a class for each label."""

    _pipeline: Any = None

    def fit(self, queries: Iterable[str], labels: Labels) -> Self:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        queries, rows = check_rows(queries, labels, self.specialists, self.default)
        classes: dict[tuple[str, ...], int] = {}
        targets = [classes.setdefault(tuple(sorted(row)), len(classes)) for row in rows]
        self._labels = list(classes)
        pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC(random_state=0))
        with warnings.catch_warnings(action="ignore"):  # such as that classes have few rows
            try:
                self._pipeline = pipeline.fit(queries, targets)
            except ValueError:  # one class, or no words: there is nothing to learn
                self._pipeline = None
        return self

    def choose(self, query: str, context: Context) -> tuple[str, ...]:
        return self._labels[self._pipeline.predict([query])[0] if self._pipeline else 0]
