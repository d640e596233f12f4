"""Route tables in TOML. docs/formats.md describes the format."""

import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from routing_lib.errors import InputError
from routing_lib.routes import Route, RouteTable
from routing_lib.text import fold

_TABLE_KEYS = ("version", "default", "extends", "routes")
_ROUTE_KEYS = ("description", "keywords", "examples", "patterns")


def read_routes(path: str | PathLike[str]) -> RouteTable:
    """Read a route table, together with any table that it extends."""
    return _read(Path(path), extended_by=[])


def _read(path: Path, extended_by: list[Path]) -> RouteTable:
    try:
        if path.resolve() in extended_by:
            raise InputError("This table extends itself.")
        # Floats stay text, or version 1.10 would become 1.1.
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=str)
        _check_keys(data, _TABLE_KEYS, "at the top level")
        base = RouteTable()
        if "extends" in data:
            if not isinstance(data["extends"], str):
                raise InputError(f"'extends' must be one path, not {data['extends']!r}.")
            base = _read(path.parent / data["extends"], [*extended_by, path.resolve()])
        return _extend(base, data)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: This is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: This is not valid TOML: {error}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _extend(base: RouteTable, data: dict[str, Any]) -> RouteTable:
    sections = data.get("routes", {})
    if not isinstance(sections, dict):
        raise InputError("Write each route as a section of its own, such as [routes.billing].")
    routes = {route.name: route for route in base}
    for name, fields in sections.items():
        if not isinstance(fields, dict):
            raise InputError(f"The route {name!r} must be a section: [routes.{name}].")
        _check_keys(fields, _ROUTE_KEYS, f"in [routes.{name}]")
        for key, value in fields.items():
            if isinstance(value, dict):
                raise InputError(f"{key!r} in [routes.{name}] must be a value, not a section.")
        routes[name] = _merge(routes.get(name, Route(name)), Route(name, **fields))
    if not routes:
        raise InputError("There are no routes. Add a section such as [routes.billing].")
    default = data.get("default", base.default or False)
    if default is not False and not isinstance(default, str):
        raise InputError(f"'default' must be a route's name, or false for none, not {default!r}.")
    if default and default not in routes:
        for name in routes:
            if fold(name) == fold(default).strip():
                raise InputError(f"The default is {default!r}, but its route is spelt {name!r}.")
    version = str(data["version"]) if "version" in data else None
    return RouteTable(list(routes.values()), None if default is False else default, version)


def _merge(old: Route, new: Route) -> Route:
    return Route(
        new.name,
        new.description or old.description,
        keywords=list(dict.fromkeys([*old.keywords, *new.keywords])),
        examples=list(dict.fromkeys([*old.examples, *new.examples])),
        patterns=list(dict.fromkeys([*old.patterns, *new.patterns])),
    )


def _check_keys(section: dict[str, Any], allowed: Collection[str], where: str) -> None:
    for key in section:
        if key in allowed:
            continue
        if key in _TABLE_KEYS:
            advice = "It belongs at the top of the file, above the first section."
        elif close := get_close_matches(key.lower(), allowed, n=1):
            advice = f"Did you mean {close[0]!r}?"
        else:
            advice = f"The keys are: {', '.join(allowed)}."
        raise InputError(f"Unknown key {key!r} {where}. {advice}")
