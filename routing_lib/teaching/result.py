"""A taught router, with the rows that it learnt from and an estimate of how good it is."""

from dataclasses import dataclass
from typing import Self

import pandas as pd
from scipy.stats import binomtest

from routing_lib.routes import RouteTable
from routing_lib.tfidf import TfidfRouter

PERSON = "person"
COLUMNS = ["query", "routes", "source", "split", "answered_by"]


@dataclass(frozen=True, repr=False)
class Taught:
    router: TfidfRouter
    rows: pd.DataFrame
    """One for each distinct message, with the `COLUMNS`. Test rows were not trained on."""
    measure: str
    """"accuracy", or "agreement" if a router answered any test row."""
    score: float | None
    """Exact match on the test rows, if there are any."""
    interval: tuple[float, float] | None
    """The score's exact 95% interval."""

    @classmethod
    def from_rows(cls, table: RouteTable, rows: pd.DataFrame) -> Self:
        train, test = rows[rows["split"] != "test"], rows[rows["split"] == "test"]
        inferred = train["source"] == "inferred"
        router = TfidfRouter(table).fit(train["query"], train["routes"], inferred=inferred)
        measure = "accuracy" if (test["answered_by"] == PERSON).all() else "agreement"
        if test.empty:
            return cls(router, rows, measure, None, None)
        router.limit_confidence(test["query"], test["routes"])
        score = router.score(test["query"], test["routes"])
        low, high = binomtest(round(score * len(test)), len(test)).proportion_ci()
        return cls(router, rows, measure, score, (float(low), float(high)))

    def __repr__(self) -> str:
        asked = int((self.rows["source"] == "asked").sum())
        counts = f"{asked:,} answers and {len(self.rows) - asked:,} inferred labels."
        if self.interval is None:
            return f"{counts} There are too few answers to estimate the {self.measure}."
        low, high = self.interval
        return (
            f"{counts} {self.measure.capitalize()} {self.score:.0%} (95% interval {low:.0%} to "
            f"{high:.0%}), on {(self.rows['split'] == 'test').sum():,} random messages that were "
            "answered and not trained on."
        )
