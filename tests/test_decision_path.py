"""What every router over a scorer does: defaults that fit the rows, and the plug for a scorer."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from routing_lib import InputError, ScoredRouter, Scorer, TfidfRouter, load_router, read_queries
from routing_lib.folds import duplicate_key
from routing_lib.tfidf import TfidfScorer

ROOT = Path(__file__).parent.parent
DATA = read_queries(ROOT / "datasets/support.csv")
TRAIN, VALIDATION = (DATA[DATA["split"] == split] for split in ("train", "validation"))
OUTSIDE = TRAIN[TRAIN["kind"] == "out_of_scope"]
INSIDE = TRAIN[(TRAIN["routes"].map(len) == 1) & (TRAIN["kind"] != "out_of_scope")]
PAIR = "I was charged twice for my subscription. Also my camera will not connect to the wifi."


def fit(rows, unlabelled=None, **settings):
    return TfidfRouter(**settings).fit(rows["query"], rows["routes"], unlabelled=unlabelled)


def tickets(rows, count):
    """Long rows with one label: two of a route's rows, and one of any route."""
    dice, by_route = random.Random(0), rows.groupby(rows["routes"].str[0])["query"].agg(list)
    labels = dice.choices(list(by_route.index), k=count)
    parts = ([*dice.sample(by_route[name], 2), dice.choice([*rows["query"]])] for name in labels)
    return ["\n\n".join(dice.sample(each, 3)) for each in parts], labels


def test_tickets_with_one_label_are_neither_turned_away_nor_fanned_out():
    router = TfidfRouter().fit(*tickets(INSIDE.iloc[::2], 400))
    queries, labels = tickets(INSIDE.iloc[1::2], 300)
    decisions = router.decide_batch(queries)
    best = np.array([max(decision.scores, key=decision.scores.get) for decision in decisions])
    assert router.score(queries, labels) >= np.mean(best == labels) - 0.01
    assert "real traffic. 0% of" in router.assumptions and "one route" in router.assumptions
    assert router.classify_batch(["asdf qwer zxcv", "jjjj kkkk", "89"]) == [["general"]] * 3


def test_tickets_in_new_words_are_not_taken_for_the_out_of_scope_ones():
    rows = TRAIN[TRAIN["routes"].map(len) == 1]
    router = TfidfRouter().fit(*tickets(rows.iloc[::10], 400))  # the same few sentences recur
    for kind, most, least in (INSIDE, 0.2, 0), (OUTSIDE, 1, 0.3):
        answers = router.classify_batch(tickets(kind, 100)[0])
        assert least <= answers.count(["general"]) / 100 <= most


def test_tickets_with_several_labels_get_several():
    queries, labels = tickets(INSIDE, 400)
    queries += [f"{a}\n\n{b}" for a, b in zip(queries[:100], queries[100:], strict=False)]
    labels += [[a, b] for a, b in zip(labels[:100], labels[100:], strict=False)]
    router = TfidfRouter().fit(queries, labels)
    assert max(map(len, router.classify_batch(queries))) > 1


def test_short_examples_keep_the_router_wary():
    router = fit(INSIDE.iloc[::3])
    assert router.expected_share == 0.2 and "examples" in router.assumptions
    assert router.classify_batch(OUTSIDE["query"]).count(["general"]) > 0.25 * len(OUTSIDE)


def test_max_routes_is_kept():
    one, two = (fit(TRAIN.iloc[::2], max_routes=most) for most in (1, 2))
    queries = [*VALIDATION["query"], PAIR, f"{PAIR}\n\nI forgot my password."]
    assert {len(routes) for routes in one.classify_batch(queries)} == {1}
    assert {len(decision.routes) for decision in two.decide_batch(queries)} == {1, 2}
    assert len(one.classify("yes please", {"previous_routes": ["billing", "sales"]})) == 1


def test_one_route_and_no_share_make_a_plain_classifier():
    router = fit(INSIDE.iloc[::2], max_routes=1, out_of_scope_share=0)
    decisions = router.decide_batch(VALIDATION.query("kind in ['plain', 'multi']")["query"])
    assert all(d.routes == [max(d.scores, key=d.scores.get)] for d in decisions)
    dice = random.Random(0)
    for length in 3, 30, 300:
        words = ("".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(length))
        assert router.classify(" ".join(words)) == ["general"]


def test_unlabelled_traffic_shows_the_share_out_of_scope():
    rows, clean = TRAIN.iloc[::2], VALIDATION.query("kind == 'plain'")["query"]
    strange = [*clean, *OUTSIDE.drop(rows.index, errors="ignore")["query"][:90]]
    assert fit(rows, clean).expected_share < 0.07
    assert 0.3 < fit(rows, strange).expected_share <= 0.7
    assert fit(rows, strange, out_of_scope_share=0.1).expected_share == 0.1


class Spy(TfidfScorer):
    leaks = []  # noqa: RUF012 (shared by the copies on purpose)

    def fit(self, texts, labels):
        self.seen = set(map(duplicate_key, texts))
        super().fit(texts, labels)

    def evidence(self, texts):
        self.leaks.append([text for text in texts if duplicate_key(text) in self.seen])
        return super().evidence(texts)


def test_copies_of_a_row_never_straddle_a_fold():
    rows = INSIDE.iloc[::15]
    queries = [*rows["query"], *rows["query"].str.upper(), *(rows["query"] + "!!")]
    ScoredRouter(scorer=Spy()).fit(queries, [*rows["routes"]] * 3)
    assert len(Spy.leaks) >= 5 and not any(Spy.leaks)


def test_inferred_rows_teach_but_do_not_raise_the_confidence():
    asked, rest = INSIDE.iloc[::12], INSIDE.drop(INSIDE.index[::12])
    guessed = [[name] for name in fit(asked, out_of_scope_share=0).predict(rest["query"])]
    rows = [*asked["query"], *rest["query"]], [*asked["routes"], *guessed]
    marks = [False] * len(asked) + [True] * len(rest)
    marked, unmarked = TfidfRouter().fit(*rows, inferred=marks), TfidfRouter().fit(*rows)
    assert marked.path.scorer.table.words.keys() == unmarked.path.scorer.table.words.keys()
    assert marked.path.models != unmarked.path.models
    with pytest.raises(InputError, match="inferred"):
        TfidfRouter().fit(*rows, inferred=[True])


class RidgeScorer(Scorer):
    def fit(self, texts, labels):
        self.model = make_pipeline(TfidfVectorizer(), Ridge()).fit(texts, 2.0 * labels)

    def score(self, texts):
        return self.model.predict(texts)


def test_a_scorer_of_ones_own_gets_the_whole_path():
    rows = TRAIN.iloc[::3]
    router = ScoredRouter(scorer=RidgeScorer()).fit(rows["query"], rows["routes"])
    decision = router.decide(PAIR)
    assert set(decision.routes) == {"billing", "tech_support"}
    assert "camera" not in decision.parts["billing"]
    assert router.classify_batch(["???", "asdf qwer"]) == [["general"]] * 2
    assert router.classify("yes please", {"previous_routes": ["sales"]}) == ["sales"]
    queries = VALIDATION["query"]
    assert router.classify_batch(queries) == list(map(router.classify, queries))
    assert router.score(queries, VALIDATION["routes"]) > 0.5


def test_scikit_learn_can_clone_score_and_search():
    rows = INSIDE.iloc[::8]
    queries, names = rows["query"], rows["routes"].str[0]
    fitted = fit(rows, max_routes=1)
    assert clone(fitted).max_routes == 1 and not clone(fitted).specialists
    assert cross_val_score(TfidfRouter(), queries, names, cv=2).min() > 0.35
    assert cross_val_score(TfidfRouter(), queries, names, cv=2, scoring="accuracy").min() > 0.35
    grid = {"out_of_scope_share": [0.9, 0]}
    search = GridSearchCV(TfidfRouter(), grid, cv=KFold(2, shuffle=True, random_state=0))
    assert search.fit(queries, rows["routes"]).best_params_ == {"out_of_scope_share": 0}
    assert search.predict(["Where is my parcel?"]).tolist() == ["orders"]


@pytest.mark.parametrize("most", [0, 1.5, "one"])
def test_a_bad_limit_is_refused(most):
    with pytest.raises(InputError, match="max_routes"):
        TfidfRouter(max_routes=most)


@pytest.mark.parametrize("name", ["tfidf", "multi-label"])
def test_a_router_of_format_1_decides_much_as_it_did(name, tmp_path):
    folder = ROOT / "tests/fixtures/format-1"
    rows = list(map(json.loads, (folder / "decisions.jsonl").read_text("utf-8").splitlines()))
    router = load_router(folder / f"{name}.router")
    now = router.decide_batch([row["query"] for row in rows])
    before = np.mean([set(row[name][0]) == set(row["label"]) for row in rows])
    assert (
        router.score(*zip(*[(r["query"], r["label"]) for r in rows], strict=True)) > before - 0.01
    )
    assert np.mean([d.routes == row[name][0] for d, row in zip(now, rows, strict=True)]) > 0.9
    gaps = [abs(d.confidence - row[name][2]) for d, row in zip(now, rows, strict=True)]
    assert np.median(gaps) < 0.02
    router.save(tmp_path / "again")
    again = load_router(tmp_path / "again").decide_batch([row["query"] for row in rows])
    assert [d.confidence for d in again] == [d.confidence for d in now]
