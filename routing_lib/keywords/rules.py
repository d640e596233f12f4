"""Rules on a request's metadata."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from routing_lib.checks import Context
from routing_lib.errors import InputError, InputTypeError

Predicate = Callable[[Context], object]


@dataclass(frozen=True)
class Rule:
    """Send a request to `route` when its context fits.

    `when` is a function of the context, or the values that the context must hold:
    `{"tier": "enterprise", "priority": ["high", "urgent"]}`, where a list means any of them.
    `name` is the decision's evidence, and the key under which `load_router` is given the function.
    It defaults to the route's name.
    """

    route: str
    when: Predicate | Mapping[str, Any]
    name: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.when, Mapping) and self.when:
            wanted = {key: _as_list(value) for key, value in self.when.items()}
            object.__setattr__(self, "when", wanted)
        elif not callable(self.when):
            raise InputTypeError(
                f"The rule for {self.route!r} needs a function of the context, or a dict such as "
                f"{{'tier': 'enterprise'}}, not {self.when!r}."
            )
        object.__setattr__(self, "name", self.name or self.route)

    def applies(self, context: Context) -> bool:
        """A rule that reads a key which this request lacks does not apply."""
        try:
            if isinstance(self.when, Mapping):
                return all(context[key] in values for key, values in self.when.items())
            return bool(self.when(context))
        except KeyError:
            return False

    def to_state(self) -> dict[str, Any]:
        when = self.when if isinstance(self.when, Mapping) else None
        return {"route": self.route, "when": when, "name": self.name}

    @classmethod
    def from_state(cls, state: dict[str, Any], predicates: Mapping[str, Predicate]) -> "Rule":
        name = state["name"]
        if state["when"] is None and name not in predicates:
            raise InputError(
                f"The rule {name!r} is a Python function, and functions are not saved. "
                f"Pass it in: load_router(path, predicates={{{name!r}: function}})."
            )
        return cls(state["route"], state["when"] or predicates[name], name)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
