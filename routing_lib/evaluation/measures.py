"""The arithmetic of a comparison. A trial is the table that `run_trial` returns."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from routing_lib.prices import AMOUNTS

NO_ROUTE = "(none)"
_TAILS = [0.025, 0.975]


def interval(right: int, total: int) -> tuple[float, float]:
    """The 95% bootstrap interval of a share.

    Resampled counts follow a binomial law, so its quantiles replace the random draws.
    """
    if right in (0, total):
        # Every resample would be the same, and claim certainty. Use the exact bound.
        bound = _TAILS[0] ** (1 / total)
        return (bound, 1.0) if right else (0.0, 1 - bound)
    low, high = binom.ppf(_TAILS, total, right / total) / total
    return float(low), float(high)


def per_route(trial: pd.DataFrame) -> pd.DataFrame:
    """The routes that some row is labelled with."""
    pairs = zip(trial["routes"], trial["predicted"], strict=True)
    counts = pd.DataFrame(
        {
            "rows": Counter(route for routes in trial["routes"] for route in routes),
            "chosen": Counter(route for routes in trial["predicted"] for route in routes),
            "hits": Counter(route for wanted, got in pairs for route in wanted if route in got),
        }
    )
    counts = counts.astype(float).fillna(0).astype(int).sort_index().rename_axis("route")
    counts = counts[counts["rows"] > 0]
    return counts.assign(
        precision=counts["hits"] / counts["chosen"],
        recall=counts["hits"] / counts["rows"],
        f1=2 * counts["hits"] / (counts["rows"] + counts["chosen"]),
    )


def scores(trial: pd.DataFrame, default: str) -> dict[str, float]:
    routes, chosen = per_route(trial), trial["predicted"].map(len)
    low, high = interval(int(trial["right"].sum()), len(trial))
    return {
        "exact": trial["right"].mean(),
        "low": low,
        "high": high,
        "micro_f1": 2 * routes["hits"].sum() / (routes["rows"].sum() + chosen.sum()),
        "macro_f1": routes["f1"].mean(),
        "out_of_scope_recall": routes["recall"].get(default, np.nan),
        "needless_fan_outs": (chosen > trial["routes"].map(len)).mean(),
        "unsure": (trial["outcome"] == "unsure").sum(),
        # An error counts even where a fallback went on to answer.
        "failures": ((trial["outcome"] == "failed") | trial["error"].notna()).sum(),
    }


def usage(trial: pd.DataFrame) -> dict[str, float]:
    return {column: 1000 * trial[column].mean(skipna=False) for column in AMOUNTS}


def timings(trial: pd.DataFrame) -> dict[str, float]:
    return {"median": trial["seconds"].median(), "p95": trial["seconds"].quantile(0.95)}


def confusions(trial: pd.DataFrame, default: str) -> pd.DataFrame:
    """Pair each route that a wrong row lacks with each that it has instead."""
    wrong = trial[~trial["right"]]
    unused = {default} - set(trial["routes"].explode())  # then it only means "no route"
    counts = Counter(
        (missed, extra)
        for wanted, got in zip(wrong["routes"], wrong["predicted"], strict=True)
        for missed in [route for route in wanted if route not in got] or [NO_ROUTE]
        for extra in [route for route in got if route not in {*wanted, *unused}] or [NO_ROUTE]
    )
    pairs = [(*pair, count) for pair, count in counts.most_common()]
    return pd.DataFrame(pairs, columns=["labelled", "predicted", "rows"])


@dataclass(frozen=True, repr=False)
class PairedTest:
    """Two routers on the same rows. Only the rows on which they differ carry evidence."""

    first: str
    second: str
    only_first: int
    """The rows that the first router got right and the second wrong."""
    only_second: int
    rows: int

    @property
    def difference(self) -> float:
        """The first router's exact match less the second's."""
        return (self.only_first - self.only_second) / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% bootstrap interval of the difference."""
        counts = np.array([self.only_first, self.only_second, 0])
        counts[2] = self.rows - counts.sum()
        draws = np.random.default_rng(0).multinomial(self.rows, counts / self.rows, size=20_000)
        low, high = np.quantile(draws[:, 0] - draws[:, 1], _TAILS) / self.rows
        return float(low), float(high)

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided."""
        fewer = min(self.only_first, self.only_second)
        return min(1.0, 2 * float(binom.cdf(fewer, self.only_first + self.only_second, 0.5)))

    @property
    def significant(self) -> bool:
        return self.p_value < 0.05

    def __repr__(self) -> str:
        low, high = self.interval
        p_value = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return (
            f"{self.first} against {self.second}: {100 * self.difference:+.1f} points "
            f"(95% interval {100 * low:+.1f} to {100 * high:+.1f}); "
            f"rows won {self.only_first}, lost {self.only_second}; {p_value}"
        )
