import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from fake_provider import FakeProvider
from hypothesis import given, settings
from hypothesis import strategies as st
from saved_routers import FIXTURES, PREDICATES, ROWS, TABLE, routers

from routing_lib import InputError, KeywordRouter, Rule, load_router
from routing_lib.archive import FORMAT

WORDS = sorted({word for query in ROWS for word in query.split()} | {"and", ".", "ISBN 12"})
QUERIES = st.text() | st.lists(st.sampled_from(WORDS) | st.text(max_size=4)).map(" ".join)
CONTEXTS = [None, None, {"kiosk": "upstairs"}, {"days_late": 3}, {"previous_routes": ["rooms"]}]


@pytest.fixture(scope="module")
def provider():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture(scope="module")
def saved(provider, tmp_path_factory):
    """For each kind: the router, its file, and the router loaded from that."""
    folder, model, result = tmp_path_factory.mktemp("saved"), provider.model(), {}
    for kind, router in routers(model).items():
        router.save(path := folder / kind)
        result[kind] = router, path, load_router(path, model=model, predicates=PREDICATES)
    return result


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.mark.parametrize("kind", ["keyword", "tfidf", "llm", "hybrid"])
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(query=QUERIES, context=st.sampled_from(CONTEXTS))
def test_saving_changes_no_decision_and_no_prompt(saved, provider, kind, query, context):
    def decide(router):
        provider.requests.clear()
        return replace(router.decide(query, context), seconds=0), list(provider.requests)

    router, _, loaded = saved[kind]
    assert decide(loaded) == decide(router)


def test_a_loaded_router_saves_to_the_same_bytes(saved, tmp_path):
    for _, path, loaded in saved.values():
        loaded.save(tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == path.read_bytes()
        assert loaded.table == TABLE


def test_a_file_of_format_1_still_decides_as_it_did(provider):
    path = FIXTURES / "format-1" / "library.router"
    hybrid = load_router(path, model=provider.model(), predicates=PREDICATES)
    keyword, tfidf, llm = hybrid.stages
    queries = ["My books are overdue", "Reserve the quiet room", "Will it rain"]
    assert tfidf.classify_batch(queries) == [["loans"], ["rooms"], ["other"]]
    assert tfidf.decide("a novel by the window").confidence == pytest.approx(0.774, abs=1e-3)
    assert keyword.classify("ISBN 12 and study rooms") == ["rooms", "loans"]
    assert llm.decide("hello").cost == pytest.approx(120 / 1e6)
    assert hybrid.classify(queries[1]) == ["rooms"]
    assert hybrid.classify(queries[1], {"days_late": 2}) == ["loans"]
    assert hybrid.classify(queries[0], {"kiosk": "upstairs"}) == ["rooms"]
    assert (FIXTURES / f"format-{FORMAT}" / "library.router").exists()


@pytest.mark.parametrize(("kind", "also_unwanted"), [("tfidf", []), ("keyword", ["numpy"])])
def test_loading_imports_only_what_the_kind_needs(saved, kind, also_unwanted):
    code = (
        "import sys, routing_lib\n"
        "router = routing_lib.load_router(sys.argv[1], predicates={'overdue': bool})\n"
        "print(*router.classify('Renew my books'), *sys.modules)"
    )
    route, *modules = subprocess.check_output(
        [sys.executable, "-c", code, saved[kind][1]], text=True
    ).split()
    assert route == "loans"
    assert not {"sklearn", "scipy", "pandas", "langchain_core", *also_unwanted} & set(modules)


def test_the_file_holds_nothing_of_the_provider(saved, provider):
    with FakeProvider() as other:
        routers(other.model(api_key="sk-very-secret"))["hybrid"].save(saved["llm"][1].parent / "k")
    data = (saved["llm"][1].parent / "k").read_bytes()
    assert b"Borrowing books" in data
    assert b"sk-very-secret" not in data
    assert b"127.0.0.1" not in data


def test_what_is_not_saved_is_asked_for(saved):
    with pytest.raises(InputError, match="model="):
        load_router(saved["llm"][1])
    with pytest.raises(InputError, match=r"predicates=\{'overdue'"):
        load_router(saved["keyword"][1])


def test_damage_anywhere_is_an_error_or_harmless(saved, tmp_path):
    path = saved["tfidf"][1]
    data, damaged, caught = path.read_bytes(), tmp_path / "damaged", 0
    places = range(0, len(data), len(data) // 150)
    for place in places:
        damaged.write_bytes(data[:place])
        with pytest.raises(InputError, match="damaged: This file is damaged"):
            load_router(damaged)
        damaged.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
        try:
            load_router(damaged).save(damaged)
        except InputError:
            caught += 1
        else:  # a ZIP field that nothing reads
            assert damaged.read_bytes() == data
    assert caught > 0.9 * len(places)


def test_a_newer_file_says_so(saved, tmp_path):
    newer = json.dumps({"format": FORMAT + 1, "unknown": {"$array": "gone.npy"}})
    path = rewritten(saved["keyword"][1], tmp_path / "newer", lambda *_: newer)
    with pytest.raises(InputError, match=f"format {FORMAT + 1}.*Upgrade"):
        load_router(path)


def test_a_file_that_inflates_is_refused_before_it_is_unpacked(saved, tmp_path, monkeypatch):
    with zipfile.ZipFile(saved["keyword"][1]) as old:
        document = old.read("router.json") + b" " * 100_000
    with zipfile.ZipFile(path := tmp_path / "packed", "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr("router.json", document)
    assert load_router(path, predicates=PREDICATES).table == TABLE
    monkeypatch.setattr("routing_lib.archive.MAX_INFLATION", 50_000)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InputError, match="would unpack to"):
        load_router(path)


def test_pickles_are_refused(saved, tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object))
    path = rewritten(
        saved["tfidf"][1],
        tmp_path / "array",
        lambda name, data: pickled.getvalue() if name.endswith(".npy") else data,
    )
    with pytest.raises(InputError, match="allow_pickle=False"):
        load_router(path)
    path.write_bytes(pickle.dumps(saved["tfidf"][0]))
    with pytest.raises(InputError, match="not a saved router"):
        load_router(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        saved["tfidf"][0].save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model", "old")]


def test_a_folder_is_not_replaced(saved, tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        saved["keyword"][0].save(tmp_path)


def test_a_private_file_stays_private(saved, tmp_path):
    (path := tmp_path / "model").touch(mode=0o600)
    mode = path.stat().st_mode
    saved["tfidf"][0].save(path)
    assert path.stat().st_mode == mode


class Shouting(KeywordRouter):
    pass


@pytest.mark.parametrize(
    ("router", "message"),
    [
        (Shouting(TABLE), "Shouting cannot be saved"),
        (KeywordRouter(TABLE, rules=[Rule("loans", bool), Rule("loans", len)]), "own name="),
        (KeywordRouter(TABLE, rules=[Rule("loans", {"id": b"7"})]), "b'7' is not plain data"),
    ],
)
def test_what_would_not_come_back_the_same_is_not_saved(router, message, tmp_path):
    with pytest.raises(InputError, match=message):
        router.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
