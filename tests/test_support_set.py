from hashlib import sha256
from pathlib import Path

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from routing_lib import read_queries, read_routes

DATASETS = Path(__file__).parent.parent / "datasets"
TABLE, DATA = read_routes(DATASETS / "support.toml"), read_queries(DATASETS / "support.csv")


def test_the_test_split_is_frozen():
    test = DATA[DATA["split"] == "test"]
    rows = "\n".join(test["query"] + "\t" + test["routes"].map("|".join))
    assert sha256(rows.encode()).hexdigest() == (
        "e3ab620772412e41f8845c4553f4b25c68a9141cc2f79adbe3f4ddc6d410c9f0"
    )


def test_no_query_has_a_near_duplicate_in_another_split():
    vectors = TfidfVectorizer(analyzer="char", ngram_range=(3, 5)).fit_transform(DATA["query"])
    splits = DATA["split"].to_numpy()
    for split in ("validation", "test"):
        assert (vectors[splits == split] @ vectors[splits != split].T).max() < 0.75


def test_the_set_is_as_its_card_says():
    assert len(DATA) >= 2_000 and (DATA["split"] == "test").sum() >= 400
    assert DATA["query"].is_unique
    assert set(DATA["routes"].explode()) == {route.name for route in TABLE}
    out_of_scope = DATA["routes"].map(lambda routes: "general" in routes)
    assert (out_of_scope == (DATA["kind"] == "out_of_scope")).all()
    assert out_of_scope.mean() == pytest.approx(0.15, abs=0.02)
    assert (DATA["routes"].map(len) > 1).mean() == pytest.approx(0.15, abs=0.02)
