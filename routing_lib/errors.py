"""The errors that the library raises on purpose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from routing_lib.decision import Decision


class RoutingError(Exception):
    """The base of every error below."""

    decisions: Sequence[Decision] = ()
    """Where `classify` or a batch of it had decided before it raised: each query's decision."""


class InputError(RoutingError, ValueError):
    """A query, label, route, setting or file that cannot be used. The message names it."""


class InputTypeError(InputError, TypeError):
    """An input of the wrong type, such as a query that is not a string."""


class MissingModelError(InputError):
    """A saved router has an LLM stage, and `load_router` was given no chat model."""


class NoRouteError(RoutingError):
    """No route fits the query, and the router has no default route."""


class RoutingFailedError(RoutingError):
    """A router could not answer, as when its provider is down, and nothing answered for it."""


class SetupError(RoutingError):
    """A mistake that no retry cures, such as a wrong key. No fallback hides it."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that a missing one says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}. Install the {extra!r} extra: "
            f'pip install ".[{extra}]" in a clone of routing_lib.'
        ) from error
