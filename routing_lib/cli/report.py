"""The HTML report of `routing-lib compare`: one file, with no script and nothing to fetch."""

import warnings
from base64 import b64encode
from functools import partial
from io import BytesIO
from math import isnan
from pathlib import Path
from textwrap import fill

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from routing_lib.evaluation import Comparison, display
from routing_lib.evaluation.charts import Chart
from routing_lib.evaluation.measures import NO_ROUTE

MOST_ROWS = 25
MOST_CHARACTERS = 400
CHART_INCHES = 4.8
"""Narrow enough that a chart's text can be read on a phone."""


def write_report(
    path: Path,
    source: str,
    result: Comparison,
    winner: str,
    advice: list[str],
    notes: list[str],
    suspects: pd.DataFrame,
    changes: pd.DataFrame | None,
) -> None:
    pages = Environment(
        loader=PackageLoader("routing_lib.cli", "."), autoescape=True, undefined=StrictUndefined
    )
    unused = {result.default} - set(result.rows["routes"].explode())
    pages.filters.update(svg=_svg, cell=partial(_cell, unused=unused))
    page = pages.get_template("report.html").render(
        source=source,
        result=result,
        winner=winner,
        advice=advice,
        notes=notes,
        suspects=suspects,
        changes=changes,
        display=display,
        most_rows=MOST_ROWS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", errors="replace")


def _svg(chart: Chart) -> str:
    """A data URL. The browser draws the text, since it has fonts for scripts that we lack."""
    image = BytesIO()
    chart.set_figwidth(CHART_INCHES)
    chart.suptitle("")  # the page has the verdict, and a chart must not give another
    axes = chart.axes[0]
    axes.set_xlabel(fill(axes.get_xlabel(), 42))
    if axes.images or axes.get_xscale() == "log":  # their labels would overlap
        for label in axes.get_xticklabels():
            label.set(rotation=90, ha="right", va="center", rotation_mode="anchor")
    chart.supxlabel(fill(chart.get_supxlabel(), 70), fontsize=8)
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        chart.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"


def _cell(value: object, unused: set[str]) -> str:
    if isinstance(value, float):
        return "" if isnan(value) else display.format_share(value)
    if isinstance(value, list):
        value = " | ".join(route for route in value if route not in unused) or NO_ROUTE
    text = str(value)
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
