"""Saved routers: one ZIP file of JSON and NumPy arrays, which holds no code.

docs/formats.md describes the format.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import IO, Any

import routing_lib
from routing_lib.checks import Context
from routing_lib.errors import InputError, RoutingError
from routing_lib.router import Router
from routing_lib.routes import Route, RouteTable

FORMAT = 2

Predicates = Mapping[str, Callable[[Context], Any]]

_CLASS_OF = {
    "keyword": "KeywordRouter",
    "tfidf": "TfidfRouter",
    "llm": "LLMRouter",
    "hybrid": "HybridRouter",
}
_DOCUMENT = "router.json"
_ARRAY = "$array"


def dump(router: Router) -> dict[str, Any]:
    """A router as plain data: its kind, its route table and its state."""
    kind = {name: kind for kind, name in _CLASS_OF.items()}.get(type(router).__name__)
    # A subclass would come back as its parent, and decide differently.
    if kind is None or type(router) is not _class_of(kind):
        raise InputError(
            f"{type(router).__name__} cannot be saved, because a saved router holds no code. "
            f"These can: {', '.join(_CLASS_OF.values())}."
        )
    return {"kind": kind, "table": asdict(router.table), "state": _class_of(kind).to_state(router)}


def restore(
    dumped: Mapping[str, Any], *, model: Any = None, predicates: Predicates | None = None
) -> Router:
    """The router that `dump` was given."""
    saved = dumped["table"]
    routes = [Route(**route) for route in saved["routes"]]
    table = RouteTable(routes, saved["default"], saved["version"])
    router: Router = _class_of(dumped["kind"]).from_state(
        table, dumped["state"], model=model, predicates=predicates
    )
    return router


def save_router(router: Router, path: str | PathLike[str]) -> None:
    """Write `router` to `path`. A reader sees the old file or the new one, never a part."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        import numpy as np

        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise InputError(f"{value!r} is not plain data, so this router cannot be saved.")
        name = f"{len(arrays)}.npy"
        arrays[name] = value
        return {_ARRAY: name}

    document = json.dumps({"format": FORMAT, "router": dump(router)}, default=set_aside)
    try:
        with _replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same router gives the same bytes.
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
            for name, array in arrays.items():
                import numpy as np

                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: The router could not be saved: {error.strerror}.") from error


def load_router(
    path: str | PathLike[str], *, model: Any = None, predicates: Predicates | None = None
) -> Router:
    """Read a file that `Router.save` wrote.

    Code is not saved, so pass in an LLM router's chat `model` again, and the functions of any
    rules as `predicates`, by the rules' names.
    """
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            return restore(_read(archive), model=model, predicates=predicates)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except (RoutingError, ImportError, MemoryError):
        raise
    except Exception as error:  # zipfile, json, NumPy and each router have errors of their own
        raise InputError(
            f"{path}: This file is damaged, or is not a saved router "
            f"({type(error).__name__}: {error})."
        ) from error


def _read(archive: zipfile.ZipFile) -> Any:
    def with_arrays(value: dict[str, Any]) -> Any:
        if len(value) != 1 or _ARRAY not in value:
            return value
        import numpy as np

        with archive.open(value[_ARRAY]) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is only compared at the member's end
                raise zipfile.BadZipFile(f"{value[_ARRAY]} is longer than its array")
        return array

    text = archive.read(_DOCUMENT)
    found = json.loads(text)["format"]
    if found > FORMAT:
        raise InputError(
            f"This router was saved in format {found}, and this routing_lib reads up to "
            f"format {FORMAT}. Upgrade routing_lib, or train the router again."
        )
    return json.loads(text, object_hook=with_arrays)["router"]


def _class_of(kind: str) -> Any:
    return getattr(routing_lib, _CLASS_OF[kind])  # imports that router's module and no other


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    path = path.expanduser().resolve()  # write through a link, not over it
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.parent / f".{os.urandom(8).hex()}.partial"
    try:
        with partial.open("xb") as file:
            if path.is_file():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
