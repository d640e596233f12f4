"""Which labelled queries the prompt shows."""

from collections import Counter
from collections.abc import Iterable

from routing_lib.folds import text_hash
from routing_lib.request import request_text

Example = tuple[str, list[str]]
"""A query and its specialists, of which an out-of-scope query has none."""

MAX_EXAMPLES = 44
MAX_PER_ROUTE = 4
MAX_WITH_SEVERAL = 2  # more would teach a small model to add needless routes
MAX_LENGTH = 200


def choose_examples(*sources: Iterable[Example]) -> list[Example]:
    """A few of each route, of out-of-scope rows and of rows with several routes.

    Earlier sources and short queries are preferred. The choice ignores the order of the rows,
    and new rows seldom change it, so the provider's cache of the prompt stays warm.
    """
    rows = sorted(
        (len(query) > MAX_LENGTH, source, text_hash(query), query, routes)
        for source, examples in enumerate(sources)
        for query, routes in examples
    )
    taken: Counter[tuple[str, ...] | None] = Counter()
    ranked: dict[str, tuple[int, bytes, list[str]]] = {}
    for _, _, digest, query, routes in rows:
        group = tuple(routes) if len(routes) < 2 else None
        most = MAX_WITH_SEVERAL if group is None else MAX_PER_ROUTE
        if taken[group] < most and query not in ranked and as_shown(query).strip():
            ranked[query] = (taken[group], digest, routes)
            taken[group] += 1
    # Rank by rank, so that every route has one example before any has two.
    chosen = sorted(ranked, key=lambda query: ranked[query])[:MAX_EXAMPLES]
    return [(as_shown(query), ranked[query][2]) for query in chosen]


def as_shown(query: str) -> str:
    return shorten(request_text(query))


def shorten(text: str, limit: int = MAX_LENGTH) -> str:
    """Cut out the middle, since a long message tends to make its request at either end."""
    if len(text) <= limit:
        return text
    kept = (limit - 3) // 2
    return f"{text[:kept]} … {text[-kept:]}"
