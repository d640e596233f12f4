"""Human-written benchmark sets, as tables with `query`, `routes` and `split` columns.

Files come from the folder named by `ROUTING_LIB_DATA` or are downloaded from pinned commits.
"""

import csv
import json
import os
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pooch

from routing_lib.errors import InputError, SetupError
from routing_lib.routes import DEFAULT_ROUTE

SOURCES = {
    "oos-eval": "https://raw.githubusercontent.com/clinc/oos-eval/"
    "828f8093932c8fe6ca7936c3d2e52903b1c523de",
    "task-specific-datasets": "https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/"
    "57ec275d8078af65b7731c2a98be812d844a6d6b",
    "machinelearning-samples": "https://raw.githubusercontent.com/dotnet/machinelearning-samples/"
    "427ccb68ab1da8f0600bf7653b5158ec1f04c3cb",
}
HASHES = Path(__file__).with_name("public_sets.sha256")
HOW_TO_GET = "To get the public sets, run `make data` online or set ROUTING_LIB_DATA to a copy."


def on_disk() -> bool:
    """Whether every set can be loaded with no network."""
    return all((_folder() / name).exists() for name in _hashes())


def download() -> None:
    for name in _hashes():
        _fetch(name)


def clinc150(by: Literal["domain", "intent"] = "domain") -> pd.DataFrame:
    """CLINC150 (Larson et al., 2019, CC BY 3.0): 10 domains or 150 intents, plus out of scope."""
    if by not in ("domain", "intent"):
        raise InputError(f"by must be 'domain' or 'intent', not {by!r}.")
    route_of = {"oos": DEFAULT_ROUTE}
    for domain, intents in _json("oos-eval/data/domains.json").items():
        route_of |= {intent: domain if by == "domain" else intent for intent in intents}
    split_of = {"train": "train", "val": "validation", "test": "test"}
    return _table(
        [
            (query, [route_of[intent]], split_of[part.removeprefix("oos_")])
            for part, rows in _json("oos-eval/data/data_full.json").items()
            for query, intent in rows
        ]
    )


def banking77() -> pd.DataFrame:
    """BANKING77 (Casanueva et al., 2020, CC BY 4.0): 77 support intents."""
    return _table(
        [
            (query, [intent], split)
            for split in ("train", "test")
            for query, intent in pd.read_csv(
                _fetch(f"task-specific-datasets/banking_data/{split}.csv")
            ).to_numpy()
        ]
    )


def nlupp(domain: Literal["banking", "hotels"] = "banking") -> pd.DataFrame:
    """NLU++ (Casanueva et al., 2022, CC BY 4.0): several labels a row. Folds 0-1 are the test."""
    if domain not in ("banking", "hotels"):
        raise InputError(f"domain must be 'banking' or 'hotels', not {domain!r}.")
    return _table(
        [
            (row["text"], row.get("intents") or [DEFAULT_ROUTE], "test" if fold < 2 else "train")
            for fold in range(20)
            for row in _json(f"task-specific-datasets/nlupp/data/{domain}/fold{fold}.json")
        ]
    )


def corefx() -> pd.DataFrame:
    """corefx (.NET Foundation, MIT): GitHub issues, by the area that maintainers gave them.

    Blank and repeated texts are dropped. Of each five rows, the last two are test rows.
    """
    path = _fetch(
        "machinelearning-samples/samples/CLI/MulticlassClassification_CLI/corefx-issues-train.tsv"
    )
    issues = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, na_filter=False)
    issues["query"] = (issues["Title"] + "\n\n" + issues["Description"]).str.strip()
    rows = issues[issues["query"] != ""].drop_duplicates("query")[["query", "Area"]].to_numpy()
    return _table(
        [(text, [area], "train" if n % 5 < 3 else "test") for n, (text, area) in enumerate(rows)]
    )


def _table(rows: list[tuple[str, list[str], str]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["query", "routes", "split"])


def _json(name: str) -> Any:
    return json.loads(_fetch(name).read_bytes())


def _folder() -> Path:
    return Path(os.environ.get("ROUTING_LIB_DATA") or pooch.os_cache("routing_lib"))


def _hashes() -> dict[str, str]:
    return {name: digest for digest, name in map(str.split, HASHES.read_text().splitlines())}


def _fetch(name: str) -> Path:
    path, expected = _folder() / name, _hashes()[name]
    if path.exists():
        # Left to pooch, a file that the user has changed would be overwritten.
        if pooch.file_hash(str(path)) != expected:
            raise InputError(f"{path} is not the pinned file. Remove it to download it again.")
        return path
    repository, _, inner = name.partition("/")
    try:
        pooch.retrieve(f"{SOURCES[repository]}/{inner}", expected, path.name, path.parent)
    except OSError as error:
        raise SetupError(f"Could not download {name}. {HOW_TO_GET}") from error
    return path
