"""Keywords for a team that has written none, so that the keyword router gets a fair trial."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import regex

from routing_lib.request import request_text
from routing_lib.routes import RouteTable
from routing_lib.text import UNSPACED, fold

KEYWORDS_PER_ROUTE = 30
MIN_PRECISION = 0.8
LUCKY_WORDS = 0.1
"""How many of a route's keywords may be expected to be there by chance."""

# A whole word, or each pair of characters in a script that has no spaces.
_LETTER = rf"[\w--[{UNSPACED}]]"
_TERM = regex.compile(rf"(?V1)[{UNSPACED}]{{2}}|(?<!{_LETTER}|')\p{{L}}{_LETTER}+(?!'|{_LETTER})")


def with_drawn_keywords(
    table: RouteTable, queries: Sequence[str], labels: Sequence[Sequence[str]]
) -> RouteTable:
    """Give each route its commonest words among those that other routes rarely use.

    Among hundreds of words, some keep to one route by luck, and fail on new rows. So a word must
    do so more often than the route's share of the rows explains.
    """
    from scipy.stats import binom

    overall: Counter[str] = Counter()
    within: dict[str, Counter[str]] = defaultdict(Counter)
    for query, names in zip(queries, labels, strict=True):
        terms = sorted(set(_TERM.findall(fold(request_text(query)), overlapped=True)))
        overall.update(terms)
        for name in names:
            within[name].update(terms)

    sizes = Counter(name for names in labels for name in names)
    repeated = sum(rows > 1 for rows in overall.values())

    def keywords(name: str) -> list[str]:
        ranked = within[name].most_common()
        telling = {t: n for t, n in ranked if n > 1 and n >= MIN_PRECISION * overall[t]}
        share = sizes[name] / max(1, len(queries))
        luck = binom.sf([n - 1 for n in telling.values()], [overall[t] for t in telling], share)
        held = [term for term, p in zip(telling, luck, strict=True) if p * repeated < LUCKY_WORDS]
        return held[:KEYWORDS_PER_ROUTE]

    return replace(table, routes=[replace(route, keywords=keywords(route.name)) for route in table])
