"""Charts of a comparison. They use no pyplot state and change no style."""

from __future__ import annotations

import re
from collections.abc import Iterable
from io import BytesIO
from itertools import cycle
from textwrap import fill

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from routing_lib.evaluation.display import format_seconds, model_note, scored_rows
from routing_lib.evaluation.measures import NO_ROUTE
from routing_lib.evaluation.results import Results

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {
    "keyword": "#E69F00",
    "tfidf": "#0072B2",
    "llm": "#CC79A7",
    "hybrid": "#009E73",
    "embedding": "#56B4E9",
    "baseline": "#999999",
}
_SPARE_COLOURS = ["#D55E00", "#000000", "#882255", "#999933", "#332288"]
MOST_CONFUSED_ROUTES = 12


class Chart(Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """A colour for each router's name: its colour in `COLOURS`, or a spare one."""
    spare = cycle(_SPARE_COLOURS)
    known = COLOURS | {"commonest": COLOURS["baseline"], "scikitlearn": "#555555"}
    return {
        name: known.get(name.lower().replace("-", "").removesuffix("s")) or next(spare)
        for name in names
    }


def new_chart(
    title: str, xlabel: str, ylabel: str, *, note: str = "", size: tuple[float, float] = (7.5, 4.2)
) -> tuple[Chart, Axes]:
    """An empty chart in the style of the others. The title should state the finding."""
    chart = Chart(figsize=size, dpi=110, layout="constrained")
    axes = chart.add_subplot()
    chart.suptitle(fill(_literal(title), int(9 * size[0])), fontsize=12, fontweight="bold")
    axes.set(xlabel=_literal(xlabel), ylabel=_literal(ylabel), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E8E8E8")
    if note:
        chart.supxlabel(_literal(note), fontsize=8, color="#555555")
    return chart, axes


def plot_scores(result: Results) -> Chart:
    """Each router's exact match, with its interval."""
    scores = result.scores
    chart, axes = new_chart(
        _who_leads(result),
        f"exact match on {scored_rows(result)}, with 95% interval",
        "router",
        note=model_note(result),
        size=(7.5, 1.8 + 0.45 * len(scores)),
    )
    bars = axes.barh(
        range(len(scores)),
        scores["exact"],
        xerr=[scores["exact"] - scores["low"], scores["high"] - scores["exact"]],
        color=list(colours_of(scores.index).values()),
        tick_label=[_label(name) for name in scores.index],
    )
    axes.bar_label(bars, [f"{exact:.1%}" for exact in scores["exact"]], padding=4)
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    return chart


def plot_latency(result: Results) -> Chart:
    """Exact match against latency."""
    median, best = result.timings["median"], _best(result)
    quickest = median.idxmin()
    title = f"{best} is both the most accurate and the quickest"
    if quickest != best:
        title = f"{best} scores highest, at {format_seconds(median[best])} a query; "
        title += f"{quickest} is quickest"
    chart, axes = _against(result, median, title, "median latency, with a line to p95 (log scale)")
    for name, colour in colours_of(result.trials).items():
        span = [median[name], result.timings["p95"][name]]
        axes.plot(span, [result.scores["exact"][name]] * 2, "|:", color=colour)
    axes.set_xscale("log")
    axes.set_xlim(median.min() / 4, result.timings["p95"].max() * 4)
    axes.xaxis.set_major_formatter(
        lambda seconds, _: re.sub(r"\.0+ ", " ", format_seconds(seconds))
    )
    axes.xaxis.set_minor_formatter(NullFormatter())
    return chart


def plot_cost(result: Results) -> Chart:
    """Exact match against cost, or against LLM calls where a cost is unknown."""
    spent, unit, best = result.usage["cost"], "US dollars", _best(result)
    if spent.isna().any() or not spent.any():
        spent, unit = result.usage["llm_calls"], "LLM calls"
    if not spent[best]:
        title = f"{best} scores highest, and costs nothing"
    elif spent[best] == spent.max():
        title = f"{best} scores highest, and costs the most"
    else:
        share = spent[best] / spent.max()
        title = f"{best} scores highest, for {share:.0%} of what {spent.idxmax()} spends"
    return _against(result, spent, title, f"{unit} per 1,000 queries")[0]


def plot_confusion(result: Results, name: str) -> Chart:
    """The routes that one router confuses most."""
    pairs = result.confusions(name)
    involved = dict.fromkeys(pairs[["labelled", "predicted"]].to_numpy().ravel())
    routes = sorted(list(involved)[:MOST_CONFUSED_ROUTES], key=lambda r: (r == NO_ROUTE, r))
    notes = [f"Mistakes only, on {scored_rows(result)}."]
    if len(involved) > len(routes):
        notes.append("Only the most confused routes are shown.")
    if NO_ROUTE in routes:
        notes.append(f"{NO_ROUTE}: a route was missed or added.")
    if name in result.models:
        notes.append(f"\nLLM: {result.models[name]}")
    chart, axes = new_chart(
        _commonest_mistake(name, pairs),
        "predicted route",
        "labelled route",
        note=" ".join(notes),
        size=(7.5, 3.2 + 0.3 * len(routes)),
    )
    axes.grid(False)
    if routes:
        counts = pairs.set_index(["labelled", "predicted"])["rows"].to_dict()
        cells = [[counts.get((row, column), 0) for column in routes] for row in routes]
        most = max(counts.values())
        axes.imshow(cells, cmap="Reds", vmin=0, vmax=most, aspect="auto")
        for y, row in enumerate(cells):
            for x, count in enumerate(row):
                colour = "white" if count > 0.6 * most else "black"
                axes.text(x, y, str(count or ""), ha="center", va="center", color=colour)
    labels = [_label(route) for route in routes]
    axes.set_xticks(range(len(routes)), labels, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(routes)), labels)
    return chart


def _against(result: Results, x: pd.Series[float], title: str, label: str) -> tuple[Chart, Axes]:
    ylabel = f"exact match, with 95% interval\n({scored_rows(result)})"
    chart, axes = new_chart(title, label, ylabel, note=model_note(result))
    points = []
    for name, colour in colours_of(result.trials).items():
        exact, low, high = (result.scores[column][name] for column in ("exact", "low", "high"))
        error = [[exact - low], [high - exact]]
        points.append(axes.errorbar(x[name], exact, error, fmt="o", ms=8, capsize=3, color=colour))
    labels = [_label(name) for name in result.trials]
    axes.legend(points, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return chart, axes


def _best(result: Results) -> str:
    return str(result.scores["exact"].idxmax())


def _who_leads(result: Results) -> str:
    exact = result.scores["exact"].sort_values(ascending=False, kind="stable")
    if len(exact) == 1:
        return f"{exact.index[0]} routes {exact.iloc[0]:.1%} of the queries exactly"
    test = result.paired_test(*exact.index[:2])
    if test.significant:
        return f"{test.first} leads {test.second} by {100 * test.difference:.1f} points"
    return f"{test.first} and {test.second} are too close to call"


def _commonest_mistake(name: str, pairs: pd.DataFrame) -> str:
    if pairs.empty:
        return f"{name} made no mistakes"
    labelled, predicted, rows = pairs.iloc[0]
    mistake = f"send {labelled} to {predicted}"
    if NO_ROUTE in (labelled, predicted):
        mistake = f"miss {labelled}" if predicted == NO_ROUTE else f"add {predicted}"
    is_tied = (pairs["rows"] == rows).sum() > 1
    which = "One of the commonest mistakes" if is_tied else "The commonest mistake"
    return f"{which} of {name} is to {mistake}"


def _label(name: str) -> str:
    return _literal(name if len(name) <= 28 else f"{name[:14]}…{name[-13:]}")


def _literal(text: str) -> str:
    """Matplotlib would read the text between two dollar signs as a formula."""
    return text.replace("$", r"\$")
