"""Score routers on labelled queries, and choose between them."""

from routing_lib.evaluation.baselines import CommonestRouter, ScikitLearnRouter
from routing_lib.evaluation.charts import COLOURS, colours_of, new_chart
from routing_lib.evaluation.comparison import Comparison, compare, cross_validate
from routing_lib.evaluation.display import format_seconds
from routing_lib.evaluation.measures import PairedTest, interval
from routing_lib.evaluation.splits import add_split
from routing_lib.evaluation.suspects import suspect_labels

__all__ = [
    "COLOURS",
    "CommonestRouter",
    "Comparison",
    "PairedTest",
    "ScikitLearnRouter",
    "add_split",
    "colours_of",
    "compare",
    "cross_validate",
    "format_seconds",
    "interval",
    "new_chart",
    "suspect_labels",
]
