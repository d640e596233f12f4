"""Pictures that the notebooks share. LangGraph's own pictures of graphs need a web service."""

from graphlib import TopologicalSorter
from itertools import pairwise, product

from matplotlib.patches import FancyArrowPatch, Patch

from routing_lib.evaluation import COLOURS, new_chart

BOX, LINE, LIT, FAILED = "#E8EEF4", "#9AA5B1", "#0072B2", "#D55E00"


def draw_graph(graph, title, steps=()):
    """A graph without cycles, from left to right. `steps`, each a list of nodes, are lit."""
    drawing = graph.get_graph()
    path = [["__start__"], *steps, ["__end__"]] if steps else []
    taken = {edge for step in pairwise(path) for edge in product(*step)}
    columns = _columns(drawing)
    height = max(map(len, columns))
    note = "A dashed edge depends on the state; a solid one is always taken."
    chart, axes = new_chart(title, "", "", note=note, size=(8, 1.3 + 0.4 * height))
    axes.set(xlim=(-0.4, len(columns) - 0.6), ylim=(height / 2, -height / 2))
    axes.set_axis_off()
    labels = {}
    for x, column in enumerate(columns):
        for row, name in enumerate(column):
            # A lone node steps aside for the edges that pass it.
            y = row - (len(column) - 1) / 2 + _is_bypassed(name, columns, drawing) * height * 0.4
            text = name.strip("_").center(max(len(other.strip("_")) for other in column))
            fill, ink = (LIT, "white") if any(name in step for step in path) else (BOX, "black")
            box = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": LINE}
            labels[name] = axes.text(
                x, y, text, ha="center", va="center", bbox=box, color=ink, family="monospace"
            )
    chart.draw_without_rendering()  # gives the boxes their sizes
    to_data = axes.transData.inverted()
    boxes = {
        name: label.get_bbox_patch().get_window_extent().transformed(to_data)
        for name, label in labels.items()
    }
    for edge in drawing.edges:
        start = boxes[edge.source].x1, labels[edge.source].get_position()[1]
        end = boxes[edge.target].x0, labels[edge.target].get_position()[1]
        colour, width = (LIT, 1.8) if (edge.source, edge.target) in taken else (LINE, 0.7)
        style = {"linestyle": "--" if edge.conditional else "-", "color": colour, "lw": width}
        axes.add_patch(FancyArrowPatch(start, end, arrowstyle="-|>", mutation_scale=9, **style))
    return chart


def draw_timeline(output, title):
    """When each specialist worked, from the events in a graph's output."""
    routed, *later = output["events"]
    work = [event for event in later if "route" in event]
    size = (7.5, 1.5 + 0.4 * len(work))
    chart, axes = new_chart(title, "seconds since the routing decision", "specialist", size=size)
    axes.barh(
        [event["route"] for event in work],
        [event["seconds"] for event in work],
        left=[event["at"] - routed["at"] for event in work],
        color=[FAILED if event["error"] else LIT for event in work],
        height=0.55,
    )
    key = [Patch(color=LIT, label="answered"), Patch(color=FAILED, label="failed or ran late")]
    axes.legend(handles=key, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_xlim(left=0)
    axes.invert_yaxis()
    return chart


def _columns(drawing):
    """Each node one column to the right of everything that leads to it."""
    order = TopologicalSorter()
    for edge in drawing.edges:
        order.add(edge.target, edge.source)
    order.prepare()
    columns = []
    while ready := order.get_ready():
        columns.append([name for name in drawing.nodes if name in ready])
        order.done(*ready)
    return columns


def _is_bypassed(name, columns, drawing):
    x = {node: x for x, column in enumerate(columns) for node in column}
    return columns[x[name]] == [name] and any(
        x[edge.source] < x[name] < x[edge.target] for edge in drawing.edges
    )


def draw_curve(curve, result, title):
    """A hybrid's rows of (LLM share, exact match), beside the scores of its two parts alone."""
    chart, axes = new_chart(
        title,
        "queries sent to the LLM (%)",
        f"exact match on {len(result.rows)} {result.split} rows (%)",
        note=f"LLM: {result.models['llm']}",
    )
    axes.plot(*(100 * curve.T.to_numpy()), "o-", color=COLOURS["hybrid"], label="hybrid")
    for name in ("tfidf", "llm"):
        exact = 100 * result.scores["exact"][name]
        axes.axhline(exact, linestyle="--", color=COLOURS[name], label=f"{name} alone")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return chart
