"""What scikit-learn's `clone`, `cross_val_score` and `GridSearchCV` need of a router."""

from collections.abc import Iterable
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from routing_lib.checks import Labels, check_rows
from routing_lib.errors import InputError
from routing_lib.router import Router


class Estimator(Router):
    """It does not inherit from scikit-learn's base class, which takes a second to import."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        """Start afresh with other settings."""
        settings = self.get_params()
        if unknown := changes.keys() - settings.keys():
            raise InputError(f"{type(self).__name__} has no setting {min(unknown)!r}.")
        vars(self).update(vars(type(self)(**settings | changes)))
        return self

    def predict(self, queries: Iterable[str]) -> NDArray[np.str_]:
        """The first route of each query."""
        return np.array([routes[0] for routes in self.classify_batch(queries)])

    def score(self, queries: Iterable[str], labels: Labels) -> float:
        """Exact match: the share of queries that get just the routes of their label."""
        queries, rows = check_rows(queries, labels, None, self.default)
        pairs = zip(self.decide_unexplained(queries), rows, strict=True)
        return float(np.mean([{*said.routes} - {self.default} == {*row} for said, row in pairs]))

    @property
    def classes_(self) -> NDArray[np.str_]:
        return np.array([*self.specialists, *filter(None, [self.default])])

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(two_d_array=False, string=True),
            requires_fit=False,
        )
