"""What a router chooses between."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from routing_lib.errors import InputError, InputTypeError

DEFAULT_ROUTE = "general"


@dataclass(frozen=True)
class Route:
    """One specialist. Each router reads the fields that it can use."""

    name: str
    description: str = ""
    keywords: Sequence[str] = ()
    examples: Sequence[str] = ()
    patterns: Sequence[str] = ()
    """Regular expressions, for the keyword router."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A route's name must be a non-blank string, not {self.name!r}.")
        if not isinstance(self.description, str):
            raise InputTypeError(f"The description of route {self.name!r} must be a string.")
        object.__setattr__(self, "name", str(self.name))
        for field in ("keywords", "examples", "patterns"):
            object.__setattr__(self, field, self._strings(field))

    def _strings(self, field: str) -> tuple[str, ...]:
        given = getattr(self, field)
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputTypeError(
                f"The {field} of route {self.name!r} must be a list of strings, not {given!r}."
            )
        values = tuple(given)
        for value in values:
            if not isinstance(value, str) or not value.strip():
                raise InputError(
                    f"The {field} of route {self.name!r} must be non-blank strings, not {value!r}."
                )
        return values


@dataclass(frozen=True)
class RouteTable:
    """Routes together with their default route. Every router takes one in place of a list."""

    routes: Sequence[Route] = ()
    default: str | None = DEFAULT_ROUTE
    version: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "routes", tuple(self.routes))
        if self.default is not None:
            Route(self.default)  # the default's name follows the rules of any other
        for name, count in Counter(route.name for route in self.routes).items():
            if count > 1:
                raise InputError(f"The route name {name!r} is used {count} times.")

    def __iter__(self) -> Iterator[Route]:
        return iter(self.routes)

    def __len__(self) -> int:
        return len(self.routes)


Routes = RouteTable | Iterable[Route | str]


def as_table(routes: Routes) -> RouteTable:
    if isinstance(routes, RouteTable):
        return routes
    if isinstance(routes, str | Route):
        raise InputTypeError(f"The routes must be a list, not {routes!r}.")
    return RouteTable([route if isinstance(route, Route) else Route(route) for route in routes])
