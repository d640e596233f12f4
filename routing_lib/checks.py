"""Checks on what callers hand to a router."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from routing_lib.errors import InputError, InputTypeError

MAX_QUERY_LENGTH = 100_000

Context = Mapping[str, Any]
Labels = Iterable[str | Iterable[str]]


def check_query(query: object, what: str = "The query") -> None:
    if not isinstance(query, str):
        raise InputTypeError(f"{what} must be a string, not {type(query).__name__}.")
    if len(query) > MAX_QUERY_LENGTH:
        raise InputError(
            f"{what} has {len(query):,} characters; the limit is {MAX_QUERY_LENGTH:,}."
        )


def check_queries(queries: Iterable[str]) -> list[str]:
    listed = _as_list(queries, "queries")
    for row, query in enumerate(listed):
        if type(query) is not str or len(query) > MAX_QUERY_LENGTH:
            check_query(query, f"Query {row}")
    return listed


def check_context(context: Context | None) -> Context:
    if context is None:
        return {}
    if not isinstance(context, Mapping):
        raise InputTypeError(f"The context must be a dict, not {type(context).__name__}.")
    return context


def check_rows(
    queries: Iterable[str], labels: Labels, known: Collection[str] | None, default: str | None
) -> tuple[list[str], list[list[str]]]:
    """Give each query its list of specialists, which is empty for an out-of-scope row.

    With `known=None`, any name is a route.
    """
    queries, labels = check_queries(queries), _as_list(labels, "labels")
    if len(queries) != len(labels):
        raise InputError(f"There are {len(queries)} queries but {len(labels)} labels.")
    rows = []
    for row, label in enumerate(labels):
        single = isinstance(label, str) or not isinstance(label, Iterable)
        names = [label] if single else list(label)
        for name in names:
            if not isinstance(name, str) or not name.strip():
                raise InputTypeError(f"The label {name!r} of row {row} is not a route's name.")
            if known is not None and name not in known and name != default:
                raise InputError(
                    f"The label {str(name)!r} of row {row} is not a route. "
                    f"The routes are: {', '.join(known)}."
                )
        rows.append([str(name) for name in dict.fromkeys(names) if name != default])
    return queries, rows


def _as_list(values: Iterable[Any], what: str) -> list[Any]:
    # A string or a DataFrame can be iterated, but would give letters or column names.
    if (
        isinstance(values, str | bytes | Mapping)
        or not isinstance(values, Iterable)
        or hasattr(values, "columns")
    ):
        raise InputTypeError(f"The {what} must be a list, not {type(values).__name__}.")
    return list(values)
