"""The HTML report of `routing-lib compare`: one file, with no script and nothing to fetch."""

import warnings
from base64 import b64encode
from io import BytesIO
from math import isnan
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context

from routing_lib.evaluation import Comparison, display
from routing_lib.evaluation.charts import Chart

MOST_ROWS = 25
MOST_CHARACTERS = 600


def write_report(
    path: Path,
    source: str,
    result: Comparison,
    winner: str,
    advice: list[str],
    notes: list[str],
    suspects: pd.DataFrame,
) -> None:
    pages = Environment(
        loader=PackageLoader("routing_lib.cli", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters.update(svg=_svg, cell=_cell)
    page = pages.get_template("report.html").render(
        source=source,
        result=result,
        winner=winner,
        advice=advice,
        notes=notes,
        suspects=suspects,
        display=display,
        most_rows=MOST_ROWS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", errors="replace")


def _svg(chart: Chart) -> str:
    """A data URL. The browser draws the text, since it has fonts for scripts that we lack."""
    image = BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        chart.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if isnan(value) else display.format_share(value)
    text = ", ".join(value) if isinstance(value, list) else str(value)
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
