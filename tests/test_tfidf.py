import json
import pickle
import random
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routing_lib import InputError, NoRouteError, Route, TfidfRouter, read_queries, read_routes
from routing_lib.words import split_words, typed_words

ROOT = Path(__file__).parent.parent
TABLE, DATA = (
    read_routes(ROOT / "datasets/support.toml"),
    read_queries(ROOT / "datasets/support.csv"),
)
EMAILS = list(map(json.loads, (ROOT / "tests/cases/emails.jsonl").read_text("utf-8").splitlines()))
TRAIN, VALIDATION = (DATA[DATA["split"] == split] for split in ("train", "validation"))
SINGLE = TRAIN[TRAIN["routes"].map(len) == 1]
BACKGROUND = (
    "I hope this message finds you well. We have been with you for about three years now. "
    "Sorry for the long note, it has been a busy week. The kids are finally back at school. "
    "It has been raining here nonstop. "
)


@pytest.fixture(scope="module")
def router():
    """Trained with no row that has several routes."""
    return TfidfRouter(TABLE).fit(SINGLE["query"], SINGLE["routes"])


@pytest.mark.parametrize("join", [" and now ", ". ", ", also ", " - ", "\n", "; ", " plus "])
def test_two_requests_are_found_however_they_are_joined(router, join):
    decision = router.decide(f"I was charged twice{join}my camera will not connect to wifi")
    assert set(decision.routes) == {"billing", "tech_support"}
    assert "charged twice" in decision.parts["billing"]
    assert "camera" in decision.parts["tech_support"] and "camera" not in decision.parts["billing"]
    assert "charged" in decision.evidence["billing"]
    assert sorted(decision.scores, key=decision.scores.get, reverse=True)[:2] == decision.routes


def test_two_longer_requests_need_no_mark_between_them(router):
    first = "my card was charged twice for the subscription this month"
    decision = router.decide(f"{first} the camera will not connect to the wifi after the update")
    assert decision.parts["billing"] == first and len(decision.routes) == 2


def test_three_requests_are_found(router):
    query = "I forgot my password. My parcel has not been delivered. Please send me a VAT invoice."
    assert set(router.classify(query)) == {"account", "orders", "billing"}


@pytest.mark.parametrize(
    "query", ["cancel and refund my order", "the app crashes and freezes", "terms and conditions"]
)
def test_one_request_with_two_verbs_does_not_fan_out(router, query):
    assert len(router.classify(query)) == 1


@pytest.mark.parametrize(
    ("query", "route"),
    [
        ("This is not about billing. I can't log in.", "account"),
        ("It's nothing to do with my parcel, I was charged twice", "billing"),
        ("Not a billing question: where is my parcel?", "orders"),
        ("Hey, how are you? I was charged twice", "billing"),
        (
            "I can't log in.\n\nShortlisted for Employer of the Year, three times running!",
            "account",
        ),
        ("Where is my parcel?\n\nBe kind. Work hard. Stay humble.", "orders"),
        ("I am out of the office until 4 May with limited access to email.", "general"),
    ],
)
def test_what_asks_for_nothing_gets_no_route(router, query, route):
    assert router.classify(query) == [route]


@pytest.mark.parametrize("case", EMAILS, ids=lambda case: case["kind"])
def test_the_request_is_routed_and_not_its_wrapping(router, case):
    assert set(router.classify(case["message"])) == set(case["routes"])


def test_fit_reads_the_request_and_not_its_wrapping():
    rows = TRAIN[TRAIN["kind"] == "plain"].iloc[::8]
    quote = "\n\nOn Tue, 3 Mar 2026 at 10:02, Ann <ann@example.com> wrote:\n> Any news on that?"
    plain, wrapped = (TfidfRouter().fit(rows["query"] + end, rows["routes"]) for end in ("", quote))
    assert "news" not in wrapped.path.scorer.table.words
    assert wrapped.assumptions == plain.assumptions


def test_a_short_prefix_belongs_to_its_word():
    assert split_words("E-mail my wi-fi code A-12, two-factor") == split_words(
        "email my wifi code a 12 two factor"
    )


def test_an_emoji_that_is_a_training_row_is_learnt():
    rows = {"👍": "praise", "great, thanks": "praise", "😡": "complaint", "awful": "complaint"}
    router = TfidfRouter().fit(rows.keys(), rows.values())
    assert router.classify_batch(["👍", "😡😡", "🦆"]) == [["praise"], ["complaint"], ["general"]]


@pytest.mark.parametrize(("often", "once"), [("orders", "billing"), ("billing", "orders")])
def test_repeats_count(often, once):
    rows = SINGLE.iloc[::10]
    queries, labels = (
        [*rows["query"], *["cancel it"] * 201],
        [*rows["routes"], once, *[often] * 200],
    )
    decision = TfidfRouter().fit(queries, labels).decide("cancel it")
    assert decision.routes == [often] and decision.scores[often] > 0.9


@pytest.mark.parametrize("repeats", [1, 100])
def test_requests_are_found_in_a_long_email(router, repeats):
    filler = BACKGROUND * repeats
    email = f"{filler}I was charged twice this month. {filler}I forgot my password. {filler}"
    decision = router.decide(email)
    assert set(decision.routes) == {"billing", "account"}
    assert "I forgot my password." in decision.parts["account"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_greeting_and_a_signature_are_not_requests(router, newline):
    body = f"{BACKGROUND}I forgot my password."
    letter = f"Dear billing team,\n\n{body}\n\nYours faithfully,\nSam Doe\nInvoices and refunds\n"
    assert router.classify(letter.replace("\n", newline)) == router.classify(body) == ["account"]


def test_labels_that_are_facets_are_learnt():
    actions, things = ["cancel", "change", "check"], ["card", "loan", "transfer", "password"]
    frames = ["please {} my {}", "how do I {} the {}", "I must {} a {} today", "{} {}", "{} our {}"]
    rows = [(f.format(a, t), [a, t]) for f, a, t in product(frames, actions, things)]
    rows = [row for row in rows if row[1] != ["cancel", "loan"]]
    assert set(TfidfRouter().fit(*zip(*rows, strict=True)).classify("cancel my loan")) == {
        "cancel",
        "loan",
    }


@pytest.mark.parametrize(
    "query", ["asdf qwer zxcv", "🦆🌮🦆", "???", "ᚠᚢᚦ ᚨᚱᚲ?", "4417 9930", "89"]
)
def test_noise_gets_the_default_route_from_any_amount_of_data(router, query):
    tiny = TfidfRouter(
        [Route("a", examples=["I need a refund"]), Route("b", examples=["It broke"])]
    )
    for each in (router, tiny, TfidfRouter(TABLE)):
        decision = each.decide(query)
        assert (decision.routes, decision.outcome) == (["general"], "out_of_scope")
        assert set(decision.scores) == set(each.specialists)


def test_a_route_kept_from_training_is_out_of_scope_as_often_as_expected():
    rows = SINGLE[~SINGLE["routes"].str[0].isin(["account", "general"])]
    hidden = SINGLE[SINGLE["routes"].str[0] == "account"]["query"]
    caught = []
    for share in (0, 0.2, 0.6):
        router = TfidfRouter(out_of_scope_share=share).fit(rows["query"], rows["routes"])
        caught.append(router.classify_batch(hidden).count(["general"]) / len(hidden))
    assert caught[0] < 0.05 < caught[1] < 0.5 < caught[2]


@pytest.mark.parametrize(
    ("query", "routes"),
    [
        ("I forgot my password yesterday evening", ["account"]),
        ("could you send me a copy of the invoice", ["billing"]),
        ("my refund, thanks very much indeed", ["billing"]),
        ("my refund is wrong, and check the parcel", ["billing", "orders"]),
        ("what is the weather like in Paris", ["general"]),
    ],
)
def test_rows_made_from_templates_do_not_teach_that_every_new_word_is_a_stranger(query, routes):
    topics = {
        "billing": ["invoice", "refund", "charge", "receipt"],
        "orders": ["parcel", "courier", "delivery", "tracking"],
        "account": ["password", "login", "username", "profile"],
    }
    forms = ["my {}", "about the {}", "{} problem", "help with {}", "{} is wrong", "check the {}"]
    rows = {
        f"{form.format(word)} {end}": route
        for route, words in topics.items()
        for word, form, end in product(words, forms, ["now", "again", "today please"])
    }
    assert sorted(TfidfRouter().fit(rows.keys(), rows.values()).classify(query)) == routes


def test_the_shortcut_for_large_sets_costs_little_accuracy(router, monkeypatch):
    monkeypatch.setattr("routing_lib.tfidf.training._ALL_ROWS_UP_TO", 0)
    monkeypatch.setattr("routing_lib.tfidf.training._RIVALS", 100)
    quick = TfidfRouter(TABLE).fit(SINGLE["query"], SINGLE["routes"])
    whole, sampled = (r.decide_batch(VALIDATION["query"]) for r in (router, quick))
    assert [d.scores for d in whole] != [d.scores for d in sampled]
    assert np.mean([a.routes == b.routes for a, b in zip(whole, sampled, strict=True)]) > 0.9


def test_confidence_tracks_accuracy():
    # The validation rows are easier than the training rows, and confidence cannot know that.
    unseen = TRAIN.iloc[::4]
    rows = TRAIN.drop(unseen.index)
    decisions = TfidfRouter(TABLE).fit(rows["query"], rows["routes"]).decide_batch(unseen["query"])
    confidence = np.array([decision.confidence for decision in decisions])
    pairs = zip(decisions, unseen["routes"], strict=True)
    right = np.array([set(decision.routes) == set(routes) for decision, routes in pairs])
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.06)
    assert right[confidence > 0.9].mean() > 0.9
    assert (confidence[~right] < np.median(confidence)).mean() > 0.8  # where the mistakes are


def test_a_doubtful_second_route_lowers_confidence(router):
    alone, doubtful = (
        router.decide(f"I was charged twice for my subscription{more}")
        for more in ("", ", and the doorbell is odd")
    )
    assert doubtful.confidence < alone.confidence - 0.05


def test_descriptions_alone_are_enough():
    router = TfidfRouter([Route(route.name, route.description) for route in TABLE])
    assert router.classify("tracking for my parcel") == ["orders"]
    assert router.classify("reset my password") == ["account"]


def test_a_route_with_one_example_holds_its_own():
    queries, labels = [*SINGLE["query"], "I want to report a patent infringement"], SINGLE["routes"]
    router = TfidfRouter().fit(queries, [*labels, "legal"])
    assert router.classify("this is a patent infringement") == ["legal"]


def test_one_route_is_enough():
    router = TfidfRouter().fit(["I need a refund", "refund my payment"], ["billing"] * 2)
    assert router.classify_batch(["refund please", "lovely weather"]) == [["billing"], ["general"]]


@pytest.mark.parametrize(
    ("bills", "faults", "bill", "fault"),
    [
        (["quiero una devolución", "mi factura"], ["la cámara falla"], "DEVOLUCION", "camara"),
        (["मेरा बिल गलत है", "पैसे वापस चाहिए"], ["कैमरा खराब है"], "बिल भेजो", "कैमरा बंद"),
        (["请把发票寄给我", "我要退款"], ["连不上wifi", "应用崩溃了"], "发票在哪", "wifi断了"),
        (["ขอคืนเงินหน่อย"], ["กล้องใช้งานไม่ได้"], "อยากคืนเงิน", "กล้องเสีย"),
        (
            ["請求書を送ってください"],
            ["アプリがクラッシュします"],
            "請求書がほしい",
            "またクラッシュ",
        ),
        (["send my invoice"], ["the camera crashes"], "invoise", "camerra crashs"),
    ],
)
def test_any_script_works(bills, faults, bill, fault):
    router = TfidfRouter([Route("billing", examples=bills), Route("tech", examples=faults)])
    assert router.classify_batch([bill, fault]) == [["billing"], ["tech"]]


@pytest.mark.parametrize(
    ("query", "route"),
    [
        ("yes please", "sales"),
        ("it's A-3391", "sales"),
        ("my email is ana@example.com", "sales"),
        ("the second one", "sales"),
        ("I forgot my password", "account"),
        ("where is my parcel?", "orders"),
    ],
)
def test_a_reply_stays_and_a_new_topic_moves(router, query, route):
    assert router.classify(query, {"previous_routes": ["sales"]}) == [route]


def test_a_previous_route_that_is_no_specialist_is_ignored(router):
    context = {"previous_routes": ["general", "retired"]}
    assert router.classify("it's A-3391", context) == router.classify("it's A-3391")


def assert_calls_agree(router, queries):
    alone = [replace(router.decide(query), seconds=0) for query in queries]
    assert [replace(each, seconds=0) for each in router.decide_batch(queries)] == alone
    brief = [(each.routes, each.confidence) for each in router.decide_unexplained(queries)]
    assert brief == [(each.routes, each.confidence) for each in alone]
    routes = router.classify_batch(queries)
    assert routes == [each.routes for each in alone] == list(map(router.classify, queries))
    return routes


@pytest.mark.parametrize("cells", [1, 9_000, 4_000_000])
def test_single_batch_and_explained_calls_agree(router, cells, monkeypatch):
    monkeypatch.setattr("routing_lib.scored.path._CELLS_AT_ONCE", cells)
    queries = ["", *VALIDATION["query"], " ", *TRAIN["query"][:300], "🦆"]
    routes = assert_calls_agree(router, queries)
    assert routes == pickle.loads(pickle.dumps(router)).classify_batch(queries)
    assert router.classify_batch([]) == router.decide_batch([]) == []


def test_a_batch_keeps_each_follow_up_with_its_query(router):
    context, queries = (
        {"previous_routes": ["sales"]},
        ["", "yes please", "I forgot my password"] * 4,
    )
    assert router.classify_batch(queries, context) == [["general"], ["sales"], ["account"]] * 4
    with pytest.raises(InputError, match="context must be a dict"):
        router.classify_batch(queries, ["sales"])


def test_batches_agree_on_multi_label_data():
    rows = TRAIN[(TRAIN["routes"].map(len) > 1) | (TRAIN.index % 10 == 0)]
    router = TfidfRouter().fit(rows["query"], rows["routes"])
    assert router.path.several_by == "labels"
    routes = assert_calls_agree(router, list(VALIDATION["query"]))
    assert {1, 2} <= set(map(len, routes))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from([*TRAIN["query"][:50], "?", ", "])).map(" ".join))
def test_any_text_is_explained(router, query):
    decision = router.decide(query)
    assert router.classify(query) == decision.routes
    with patch("routing_lib.tfidf.table._SMALLEST_BATCH", 0):  # even few words are summed at once
        assert router.classify_batch([query] * 100) == [decision.routes] * 100
    assert all(0 <= value <= 1 for value in [*decision.scores.values(), decision.confidence or 0])
    assert all(word in query for words in decision.evidence.values() for word in words)


@settings(max_examples=300, derandomize=True, database=None)
@given(st.text(st.characters(codec="ascii")))
def test_the_quick_way_to_split_ascii_agrees_with_the_general_one(text):
    assert split_words(f"x {text}") == split_words(f"x {text} é")[:-1]
    assert len(typed_words(f"x {text}")) == len(split_words(f"x {text}"))


def test_the_same_rows_in_any_order_give_the_same_model(tmp_path):
    rows = list(zip(TRAIN["query"][:300], TRAIN["routes"][:300], strict=True))
    for name in ("first", "second"):
        TfidfRouter().fit(*zip(*rows, strict=True)).save(tmp_path / name)
        random.Random(0).shuffle(rows)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_a_failed_fit_leaves_the_router_as_it_was():
    router = TfidfRouter(default=None).fit(["I need a refund", "It broke"], ["billing", "tech"])
    with pytest.raises(InputError, match="nothing to learn from"):
        router.fit([], [])
    assert router.classify("refund") == ["billing"]
    with pytest.raises(NoRouteError):
        router.classify("zzzz")


@pytest.mark.parametrize("share", [-0.1, 1, "a third", float("nan")])
def test_a_bad_share_is_refused(share):
    with pytest.raises(InputError, match="out_of_scope_share"):
        TfidfRouter(out_of_scope_share=share)
