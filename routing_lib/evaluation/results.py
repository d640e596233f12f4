"""The tables that can be drawn from several routers' decisions on the same rows."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from math import isnan

import pandas as pd

from routing_lib.errors import InputError
from routing_lib.evaluation import measures


class Results:
    """Shares run from 0 to 1, and NaN means unknown."""

    def __init__(
        self,
        trials: Mapping[str, pd.DataFrame],
        split: str | None,
        default: str,
        models: Mapping[str, str],
    ) -> None:
        self.trials = dict(trials)
        """For each router, one row a query: its label, the decision and whether it was right."""
        self.rows = next(iter(trials.values())).filter(["query", "routes", "kind"])
        self.split, self.default = split, default
        self.models = {name: models[name] for name in trials if trials[name]["llm_calls"].any()}
        """The LLM behind each router that called one."""

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Quality: exact match with its interval, F1, out-of-scope recall, fan-outs, failures."""
        return self._for_each(lambda trial: measures.scores(trial, self.default))

    @cached_property
    def usage(self) -> pd.DataFrame:
        """LLM calls, tokens and US dollars per 1,000 queries."""
        return self._for_each(measures.usage)

    @cached_property
    def timings(self) -> pd.DataFrame:
        """Median and p95 seconds a query: the only figures that change with the machine."""
        return self._for_each(measures.timings)

    @cached_property
    def by_kind(self) -> pd.DataFrame:
        """Exact match for each value of the data's `kind` column."""
        if "kind" not in self.rows:
            raise InputError("The data has no kind column.")
        kinds = self.rows["kind"].fillna("")
        table = pd.DataFrame(
            {name: trial["right"].groupby(kinds).mean() for name, trial in self.trials.items()}
        )
        table.insert(0, "rows", kinds.value_counts(), allow_duplicates=True)
        return table

    def per_route(self, name: str) -> pd.DataFrame:
        """One router's precision, recall and F1 on each route."""
        return measures.per_route(self._trial(name))[["rows", "precision", "recall", "f1"]]

    def confusions(self, name: str) -> pd.DataFrame:
        """The pairs of routes that one router confuses, the commonest first."""
        return measures.confusions(self._trial(name), self.default)

    def mistakes(self, name: str) -> pd.DataFrame:
        """The rows that one router got wrong, the most confident first."""
        trial = self._trial(name)
        wrong = trial[~trial["right"]].sort_values("confidence", ascending=False, kind="stable")
        return wrong[[*self.rows, "predicted", "confidence", "outcome", "stage", "error"]]

    def changes(self, old: str, new: str) -> pd.DataFrame:
        """The rows that two routers route differently: first those that only `old` gets right."""
        before, after = self._trial(old), self._trial(new)
        gain = after["right"].astype(int) - before["right"].astype(int)
        table = self.rows[["query", "routes"]].assign(
            old=before["predicted"],
            new=after["predicted"],
            change=gain.map({-1: "broken", 0: "still wrong", 1: "fixed"}),
        )
        changed = table[table["old"].map(set) != table["new"].map(set)]
        return changed.sort_values("change", kind="stable")

    def paired_test(self, first: str, second: str) -> measures.PairedTest:
        """Whether two routers differ in exact match by more than chance."""
        a, b = self._trial(first)["right"].to_numpy(), self._trial(second)["right"].to_numpy()
        return measures.PairedTest(first, second, int((a & ~b).sum()), int((b & ~a).sum()), len(a))

    def best(
        self,
        among: Collection[str] = (),
        *,
        max_median_seconds: float | None = None,
        max_p95_seconds: float | None = None,
        max_cost_per_1000: float | None = None,
        max_llm_calls_per_1000: float | None = None,
    ) -> str:
        """The name of the router with the best exact match on these rows, within budget.

        A tie goes to fewer LLM calls, then to the earlier router, so timing noise breaks none.
        """
        usage, timings = self.usage, self.timings
        budget = [
            ("median latency", timings["median"], max_median_seconds),
            ("p95 latency", timings["p95"], max_p95_seconds),
            ("cost", usage["cost"], max_cost_per_1000),
            ("LLM calls", usage["llm_calls"], max_llm_calls_per_1000),
        ]
        exact, excesses = self.scores["exact"], []
        for name in sorted(among or self.trials, key=lambda n: (-exact[n], usage["llm_calls"][n])):
            over = [what for what, used, most in budget if most is not None and used[name] > most]
            if over:
                excesses.append(f"{name} is over on {' and '.join(over)}")
            elif max_cost_per_1000 is not None and isnan(usage["cost"][name]):
                raise InputError(
                    f"The cost of {name} is unknown, so it cannot be held to a budget. "
                    "Give its LLM prices, or limit LLM calls instead."
                )
            else:
                return name
        raise InputError(f"No router is within the budget: {'; '.join(excesses)}.")

    def _trial(self, name: str) -> pd.DataFrame:
        if name not in self.trials:
            raise InputError(f"{name!r} is not one of the routers: {', '.join(self.trials)}.")
        return self.trials[name]

    def _for_each(self, measure: Callable[[pd.DataFrame], dict[str, float]]) -> pd.DataFrame:
        rows = [measure(trial) for trial in self.trials.values()]
        return pd.DataFrame(rows, pd.Index(list(self.trials), name="router"))
