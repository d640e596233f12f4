"""A comparison's figures as text."""

from __future__ import annotations

from collections.abc import Callable
from math import isnan

import pandas as pd

from routing_lib.evaluation.results import Results


def format_seconds(seconds: float) -> str:
    """Three figures at most, a space and a unit: "48.0 µs", "1.25 s"."""
    for unit, scale in (("µs", 1e6), ("ms", 1e3), ("s", 1)):  # noqa: B007
        value = seconds * scale
        if value < 999.5:
            break
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f} {unit}"


def format_share(share: float) -> str:
    return "n/a" if isnan(share) else f"{share:.1%}"


def format_cost(dollars: float) -> str:
    if isnan(dollars):
        return "unknown"
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.3g}"


def _format_count(count: float) -> str:
    return "unknown" if isnan(count) else f"{count:,.1f}" if 0 < count < 1 else f"{count:,.0f}"


def summary(result: Results) -> pd.DataFrame:
    """One row a measure and one column a router."""
    scores, usage, timings = result.scores, result.usage, result.timings
    bounds = scores["low"].map(format_share) + "-" + scores["high"].map(format_share)
    rows: list[tuple[str, pd.Series[float], Callable[[float], str]]] = [
        ("exact match", scores["exact"], format_share),
        ("95% interval", bounds, str),
        ("micro F1", scores["micro_f1"], format_share),
        ("macro F1", scores["macro_f1"], format_share),
        ("out-of-scope recall", scores["out_of_scope_recall"], format_share),
        ("needless fan-outs", scores["needless_fan_outs"], format_share),
        ("unsure", scores["unsure"], _format_count),
        ("failures", scores["failures"], _format_count),
        ("median latency", timings["median"], format_seconds),
        ("p95 latency", timings["p95"], format_seconds),
        ("LLM calls per 1,000", usage["llm_calls"], _format_count),
        ("tokens per 1,000", usage["input_tokens"] + usage["output_tokens"], _format_count),
        ("cost per 1,000", usage["cost"], format_cost),
    ]
    table = pd.DataFrame({measure: values.map(show) for measure, values, show in rows})
    if scores["out_of_scope_recall"].isna().all():
        del table["out-of-scope recall"]
    if not result.models and not usage["cost"].any():
        table = table.iloc[:, :-3]
    return table.rename_axis(None).T


def scored_rows(result: Results) -> str:
    return " ".join(filter(None, [f"{len(result.rows):,}", result.split, "rows"]))


def model_note(result: Results) -> str:
    """Which LLM stands behind which figures; empty if none does."""
    users: dict[str, list[str]] = {}
    for name, model in result.models.items():
        users.setdefault(model, []).append(name)
    return "\n".join(f"LLM in {', '.join(names)}: {model}" for model, names in users.items())
