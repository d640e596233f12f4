"""The file of a saved router: one ZIP of JSON and NumPy arrays, which holds no code.

docs/formats.md describes the format.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from os import PathLike
from pathlib import Path
from typing import IO, Any

from routing_lib.errors import InputError

FORMAT = 2
MAX_INFLATION = 100_000_000
"""How many bytes larger than the file its contents may be. `save` does not compress at all."""

CLASS_OF = {
    "keyword": "KeywordRouter",
    "tfidf": "TfidfRouter",
    "embedding": "EmbeddingRouter",
    "llm": "LLMRouter",
    "hybrid": "HybridRouter",
}
_DOCUMENT = "router.json"
_ARRAY = "$array"


def dump(router: Any) -> dict[str, Any]:
    """A router as plain data: its kind, its route table and its state."""
    kind = {name: kind for kind, name in CLASS_OF.items()}.get(type(router).__name__)
    # A subclass would come back as its parent, and decide differently.
    if kind is None or not type(router).__module__.startswith("routing_lib."):
        raise InputError(
            f"{type(router).__name__} cannot be saved, because a saved router holds no code. "
            f"These can: {', '.join(CLASS_OF.values())}."
        )
    return {"kind": kind, "table": asdict(router.table), "state": router.to_state()}


def save_router(router: Any, path: str | PathLike[str]) -> None:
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
        with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same router gives the same bytes.
            archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
            for name, array in arrays.items():
                import numpy as np

                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: The router could not be saved: {error.strerror}.") from error


def read_dump(file: IO[bytes]) -> Any:
    """What `dump` gave `save_router`."""

    @cache
    def array_in(name: str) -> Any:
        import numpy as np

        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # the checksum is only compared at the member's end
                raise zipfile.BadZipFile(f"{name} is longer than its array")
        return array

    def with_arrays(value: dict[str, Any]) -> Any:
        return array_in(value[_ARRAY]) if value.keys() == {_ARRAY} else value

    with zipfile.ZipFile(file) as archive:
        _check_size(archive, os.fstat(file.fileno()).st_size)
        with archive.open(_DOCUMENT) as member:
            text = member.read(archive.getinfo(_DOCUMENT).file_size)  # even if that size is a lie
        found = json.loads(text)["format"]
        if found > FORMAT:
            raise InputError(
                f"This router was saved in format {found}, and this routing_lib reads up to "
                f"format {FORMAT}. Upgrade routing_lib, or train the router again."
            )
        return json.loads(text, object_hook=with_arrays)["router"]


def _check_size(archive: zipfile.ZipFile, size: int) -> None:
    members = archive.infolist()
    # zipfile can bound what it unpacks only for these two methods.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise zipfile.BadZipFile("it is compressed by a method other than Deflate")
    if (unpacked := sum(member.file_size for member in members)) > size + MAX_INFLATION:
        raise InputError(
            f"This file is damaged, or would unpack to {unpacked / 1e6:,.0f} MB. "
            f"The limit is {MAX_INFLATION / 1e6:.0f} MB more than its own size."
        )


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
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
