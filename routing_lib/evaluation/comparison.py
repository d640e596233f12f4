"""Several routers, scored on the same rows."""

from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape
from math import isnan

import pandas as pd

from routing_lib.checks import check_rows
from routing_lib.errors import InputError, InputTypeError
from routing_lib.evaluation import charts, display, measures
from routing_lib.evaluation.splits import split_of
from routing_lib.evaluation.trial import models_of, run_trial, shared_default
from routing_lib.router import Router


def compare(
    routers: Mapping[str, Router], data: pd.DataFrame, *, split: str | None = None
) -> "Comparison":
    """Score fitted routers on a table like that of `read_queries`.

    Where the table has a `split` column, its test rows are scored, or failing those its
    validation rows. Training rows are scored only with `split="train"`.
    """
    if not isinstance(routers, Mapping) or not routers:
        raise InputTypeError('The routers must be a dict such as {"tfidf": router}.')
    for name, router in routers.items():
        if not isinstance(router, Router):
            raise InputTypeError(f"{name!r} must be a Router, not {type(router).__name__}.")
    if not isinstance(data, pd.DataFrame) or not {"query", "routes"} <= set(data.columns):
        raise InputTypeError("The data must be a DataFrame with query and routes columns.")
    if "split" in data:
        data = data.assign(split=split_of(data))
        split = split or ("test" if (data["split"] == "test").any() else "validation")
    return Comparison(routers, data, split)


class Comparison:
    """What `compare` returns. Shares run from 0 to 1, and NaN means unknown."""

    def __init__(self, routers: Mapping[str, Router], data: pd.DataFrame, split: str | None):
        self.routers, self.split, self._data = dict(routers), split, data
        self.default = shared_default(self.routers.values())
        self.rows = self._rows_to_score()
        self.trials = {
            name: run_trial(name, router, self.rows, self.default)
            for name, router in self.routers.items()
        }
        """For each router, one row a query: its label, the decision and whether it was right."""
        self.models = {
            name: ", ".join(models_of(self.routers[name])) or "an unnamed model"
            for name, trial in self.trials.items()
            if trial["llm_calls"].any()
        }
        """The LLM behind each router that called one."""

    def _rows_to_score(self) -> pd.DataFrame:
        rows = self._data
        if self.split:
            rows = rows[rows["split"] == self.split] if "split" in rows else rows.iloc[:0]
        if rows.empty:
            raise InputError(
                f"The data has no {self.split or 'labelled'} rows to score. "
                "routing_lib.evaluation.add_split(data) sets some aside, before fitting."
            )
        known = {name: None for router in self.routers.values() for name in router.specialists}
        _, labels = check_rows(rows["query"], rows["routes"], known, self.default)
        routes = pd.Series([names or [self.default] for names in labels], rows.index)
        return rows.filter(["query", "routes", "kind"]).assign(routes=routes)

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
        return measures.confusions(self._trial(name))

    def mistakes(self, name: str) -> pd.DataFrame:
        """The rows that one router got wrong, the most confident first."""
        trial = self._trial(name)
        wrong = trial[~trial["right"]].sort_values("confidence", ascending=False, kind="stable")
        return wrong[[*self.rows, "predicted", "confidence", "outcome", "stage", "error"]]

    def paired_test(self, first: str, second: str) -> measures.PairedTest:
        """Whether two routers differ in exact match by more than chance."""
        a, b = self._trial(first)["right"].to_numpy(), self._trial(second)["right"].to_numpy()
        return measures.PairedTest(first, second, int((a & ~b).sum()), int((b & ~a).sum()), len(a))

    @cached_property
    def validation(self) -> "Comparison":
        """The same routers on the validation rows. They run when this is first read."""
        if self.split == "validation":
            return self
        return Comparison(self.routers, self._data, "validation")

    def winner(
        self,
        *,
        max_median_seconds: float | None = None,
        max_p95_seconds: float | None = None,
        max_cost_per_1000: float | None = None,
        max_llm_calls_per_1000: float | None = None,
    ) -> str:
        """The name of the router with the best exact match on validation rows, within budget.

        A tie goes to fewer LLM calls, then to the earlier router, so timing noise breaks none.
        """
        held_out = self.validation
        usage, timings = held_out.usage, held_out.timings
        budget = [
            ("median latency", timings["median"], max_median_seconds),
            ("p95 latency", timings["p95"], max_p95_seconds),
            ("cost", usage["cost"], max_cost_per_1000),
            ("LLM calls", usage["llm_calls"], max_llm_calls_per_1000),
        ]
        exact, excesses = held_out.scores["exact"], []
        for name in sorted(self.routers, key=lambda n: (-exact[n], usage["llm_calls"][n])):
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

    def plot_scores(self) -> charts.Chart:
        """Each router's exact match, with its interval."""
        return charts.plot_scores(self)

    def plot_latency(self) -> charts.Chart:
        """Exact match against latency."""
        return charts.plot_latency(self)

    def plot_cost(self) -> charts.Chart:
        """Exact match against cost, or against LLM calls where a cost is unknown."""
        return charts.plot_cost(self)

    def plot_confusion(self, name: str) -> charts.Chart:
        """The routes that one router confuses most."""
        return charts.plot_confusion(self, name)

    def _trial(self, name: str) -> pd.DataFrame:
        if name not in self.trials:
            raise InputError(f"{name!r} is not one of the routers: {', '.join(self.trials)}.")
        return self.trials[name]

    def _for_each(self, measure: Callable[[pd.DataFrame], dict[str, float]]) -> pd.DataFrame:
        rows = [measure(trial) for trial in self.trials.values()]
        return pd.DataFrame(rows, pd.Index(list(self.trials), name="router"))

    def __repr__(self) -> str:
        table = display.summary(self).to_string()
        return f"Scored on {display.scored_rows(self)}\n{table}\n{display.model_note(self)}".strip()

    def _repr_html_(self) -> str:
        caption = f"Scored on {display.scored_rows(self)}. {display.model_note(self)}".strip()
        return f"<p>{escape(caption)}</p>{display.summary(self).to_html(border=0)}"
