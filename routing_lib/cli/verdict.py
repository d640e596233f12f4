"""What a comparison means, as a headline and a few sentences."""

from routing_lib.evaluation import Comparison, format_seconds
from routing_lib.evaluation.display import format_cost, scored_rows

WIDE_INTERVAL = 0.1


def recommend(
    result: Comparison, kinds: list[str], max_latency: float, max_cost: float | None
) -> tuple[str, list[str]]:
    """The best of `kinds` within the budget. The comparison's other routers are baselines."""
    # On a tie TF-IDF wins over keywords, since it gains more from further rows.
    ranked = sorted(kinds, key=lambda kind: kind != "tfidf")
    chosen = result.best(ranked, max_median_seconds=max_latency, max_cost_per_1000=max_cost)
    exact = result.scores["exact"]
    budget = f"a median latency of {format_seconds(max_latency)}"
    if max_cost is not None:
        budget += f" and {format_cost(max_cost)} per 1,000 queries"
    lines = [
        f"Recommendation: {chosen}",
        f"{_score(result, chosen)} No other router does better within {budget}.",
    ]
    close = []
    for rival in exact.drop(chosen).sort_values(ascending=False, kind="stable").index:
        name = f"{rival if rival in kinds else f'the baseline {rival}'} ({exact[rival]:.1%})"
        if not result.paired_test(chosen, rival).significant:
            close.append(name)
        elif exact[rival] > exact[chosen]:
            why = "but is over that budget" if rival in kinds else "so try it before you ship"
            lines.append(f"However, {name} scores higher, {why}.")
    if close:
        lines.append(
            f"On these rows it cannot be told apart from {' or '.join(close)}. "
            "More labelled rows are needed to say which is better."
        )
    elif result.scores["high"][chosen] - result.scores["low"][chosen] > WIDE_INTERVAL:
        lines.append("More labelled rows are needed to know its score closely.")
    return chosen, lines


def on_change(result: Comparison) -> list[str]:
    """On one saved router, or on an old one and a new one."""
    *earlier, new = result.routers
    if not earlier:
        return [f"Saved router: {new}", _score(result, new)]
    old = earlier[0]
    test = result.paired_test(new, old)
    finding = "is better than" if test.difference > 0 else "is worse than"
    return [
        f"Verdict: {new} {finding if test.significant else 'cannot be told apart from'} {old}",
        _score(result, new),
        f"{old} has {result.scores['exact'][old]:.1%}. Routes changed on "
        f"{len(result.changes(old, new)):,} rows: {test.only_first:,} are fixed and "
        f"{test.only_second:,} are broken.",
    ]


def _score(result: Comparison, name: str) -> str:
    exact, low, high = (result.scores[column][name] for column in ("exact", "low", "high"))
    return (
        f"{name} has an exact match of {exact:.1%} on {scored_rows(result)} "
        f"(95% interval {low:.1%} to {high:.1%})."
    )
