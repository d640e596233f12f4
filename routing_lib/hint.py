"""What a hybrid's earlier stages tell a later one."""

from dataclasses import dataclass

HINT = "routing_hint"
"""The context key under which a `Hint` travels. A router is free to ignore it."""


@dataclass(frozen=True)
class Hint:
    shortlist: list[str]
    """The routes worth considering, best first. May hold the default route."""
    examples: list[tuple[str, list[str]]]
    """Labelled queries like this one, in the order in which to show them."""
