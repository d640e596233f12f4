"""Routers from the files that `Router.save` wrote."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, cast

import routing_lib
from routing_lib.archive import CLASS_OF, read_dump
from routing_lib.checks import Context
from routing_lib.errors import InputError, RoutingError
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable

Predicates = Mapping[str, Callable[[Context], Any]]


def load_router(
    path: str | PathLike[str],
    *,
    model: Any = None,
    predicates: Predicates | None = None,
    embeddings: Any = None,
) -> Router:
    """Read a file that `Router.save` wrote.

    Code is not saved, so pass in again an LLM router's chat `model`, any `embeddings` of your own,
    and the functions of any rules as `predicates`, by the rules' names.
    """
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    try:
        with file:
            dumped = read_dump(file)
        return restore(dumped, model=model, predicates=predicates, embeddings=embeddings)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except (RoutingError, ImportError):
        raise
    except MemoryError as error:
        raise InputError(f"{path}: This file is damaged, or too large for the memory.") from error
    except Exception as error:  # zipfile, json, NumPy and each router have errors of their own
        raise InputError(
            f"{path}: This file is damaged, or is not a saved router "
            f"({type(error).__name__}: {error})."
        ) from error


def restore(dumped: Mapping[str, Any], **given: Any) -> Router:
    """The router that `dump` was given. The options are those of `load_router`."""
    saved = dumped["table"]
    routes = [Route(**route) for route in saved["routes"]]
    kind = getattr(routing_lib, CLASS_OF[dumped["kind"]])  # imports that router's module alone
    table = RouteTable(routes, saved["default"], saved["version"])
    return cast(Router, kind.from_state(table, dumped["state"], **given))
