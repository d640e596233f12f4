"""Keywords for a team that has written none, so that the keyword router gets a fair trial."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import regex

from routing_lib.routes import RouteTable
from routing_lib.text import UNSPACED, fold

KEYWORDS_PER_ROUTE = 30
MIN_PRECISION = 0.8

# A whole word, or each pair of characters in a script that has no spaces.
_LETTER = rf"[\w--[{UNSPACED}]]"
_TERM = regex.compile(rf"(?V1)[{UNSPACED}]{{2}}|(?<!{_LETTER}|')\p{{L}}{_LETTER}+(?!'|{_LETTER})")


def with_drawn_keywords(
    table: RouteTable, queries: Sequence[str], labels: Sequence[Sequence[str]]
) -> RouteTable:
    """Give each route its commonest words among those that other routes rarely use."""
    overall: Counter[str] = Counter()
    within: dict[str, Counter[str]] = defaultdict(Counter)
    for query, names in zip(queries, labels, strict=True):
        terms = sorted(set(_TERM.findall(fold(query), overlapped=True)))
        overall.update(terms)
        for name in names:
            within[name].update(terms)

    def keywords(name: str) -> list[str]:
        ranked = within[name].most_common()
        telling = [t for t, rows in ranked if rows > 1 and rows >= MIN_PRECISION * overall[t]]
        return telling[:KEYWORDS_PER_ROUTE]

    return replace(table, routes=[replace(route, keywords=keywords(route.name)) for route in table])
