from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from routing_lib import InputError, SetupError, TfidfRouter, public_sets

FILES = {
    "banking_data/train.csv": b'text,category\n"a made-up row, for training",first\n',
    "banking_data/test.csv": b"text,category\nanother made-up row,second\n",
}


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A loopback server in the place of the pinned commit."""
    served, hashes = tmp_path / "served", tmp_path / "hashes"
    (served / "banking_data").mkdir(parents=True)
    lines = []
    for name, content in FILES.items():
        (served / name).write_bytes(content)
        lines.append(f"{sha256(content).hexdigest()}  task-specific-datasets/{name}")
    hashes.write_text("\n".join(lines))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    ) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(public_sets, "SOURCES", {"task-specific-datasets": url})
        monkeypatch.setattr(public_sets, "HASHES", hashes)
        monkeypatch.setenv("ROUTING_LIB_DATA", str(tmp_path / "data"))
        yield served
        server.shutdown()


def test_a_set_is_downloaded_once(upstream):
    assert not public_sets.on_disk()
    public_sets.download()
    (upstream / "banking_data/train.csv").unlink()
    assert public_sets.on_disk()
    assert public_sets.banking77().to_numpy().tolist() == [
        ["a made-up row, for training", ["first"], "train"],
        ["another made-up row", ["second"], "test"],
    ]


def test_a_changed_download_is_not_kept(upstream):
    (upstream / "banking_data/test.csv").write_text("changed")
    with pytest.raises(ValueError, match="does not match"):
        public_sets.banking77()
    assert not public_sets.on_disk()


def test_a_changed_local_file_is_named_and_left_alone(upstream, tmp_path):
    public_sets.download()
    local = tmp_path / "data/task-specific-datasets/banking_data/test.csv"
    local.write_text("edited")
    with pytest.raises(InputError, match=r"test\.csv is not the pinned file"):
        public_sets.banking77()
    assert local.read_text() == "edited"


def test_a_failed_download_says_what_to_do(upstream):
    (upstream / "banking_data/train.csv").unlink()
    with pytest.raises(SetupError, match="ROUTING_LIB_DATA"):
        public_sets.banking77()


@pytest.mark.skipif(not public_sets.on_disk(), reason=public_sets.HOW_TO_GET)
@pytest.mark.parametrize(
    ("load", "test_rows", "routes"),
    [
        (public_sets.clinc150, 5_500, 11),
        (partial(public_sets.clinc150, by="intent"), 5_500, 151),
        (public_sets.banking77, 3_080, 77),
        (public_sets.nlupp, 209, 49),
        (public_sets.corefx, 644, 22),
    ],
)
def test_the_real_sets_have_their_published_shape(load, test_rows, routes):
    data = load()
    assert (data["split"] == "test").sum() == test_rows
    assert data["routes"].explode().nunique() == routes


@pytest.mark.skipif(not public_sets.on_disk(), reason=public_sets.HOW_TO_GET)
@pytest.mark.parametrize(
    ("load", "floor"),
    [
        (public_sets.clinc150, 0.915),
        (public_sets.banking77, 0.875),
        (public_sets.nlupp, 0.6),
        (public_sets.corefx, 0.775),  # tuned scikit-learn has 0.769
    ],
)
def test_tfidf_keeps_its_exact_match_on_the_real_sets(load, floor):
    data = load()
    train, test = data[data["split"] != "test"], data[data["split"] == "test"]
    router = TfidfRouter().fit(train["query"], train["routes"])
    assert router.score(test["query"], test["routes"]) >= floor
