"""`teach` and `Labeller`, with a scripted embedding model, and then with the real one."""

import pandas as pd
import pytest
from topic_embeddings import TOPICS, TopicEmbeddings, messages

from routing_lib import (
    Decision,
    InputError,
    Router,
    RouteTable,
    RoutingFailedError,
    TfidfRouter,
    public_sets,
    teach,
)
from routing_lib.embeddings import model_is_available
from routing_lib.routes import Route
from routing_lib.teaching import Labeller, guesses, labeller

TRUTH = messages()
CODES = {topic: f"team {number}" for number, topic in enumerate(TOPICS)}


def taught(ask=TRUTH.get, budget=25, routes=tuple(TOPICS), inbox=tuple(TRUTH), **options):
    return teach(routes, inbox, ask, budget, **{"embeddings": TopicEmbeddings(), **options})


def asked(rows):
    return rows[rows["source"] == "asked"]


class Knowing(Router):
    def choose(self, query, context):
        if "again" in query:
            return Decision([], outcome="failed", error="timed out")
        return TRUTH[query]


@pytest.mark.parametrize("budget", [0, 1, 13, 25])
def test_it_asks_within_the_budget_and_never_about_a_copy(budget):
    questions = []
    inbox = [*TRUTH, *map(str.upper, TRUTH), "", " "]
    result = taught(lambda q: questions.append(q) or TRUTH[q], budget, inbox=inbox)
    assert len(set(questions)) == len(questions) == budget
    assert list(asked(result.rows)["query"]) == questions
    assert sorted(result.rows["query"]) == sorted(TRUTH)
    assert (result.score is None) == (budget < 5)


def test_a_few_answers_label_the_inbox_even_if_the_names_say_nothing():
    result = taught(lambda query: CODES[TRUTH[query]], routes=CODES.values())
    assert type(result.router) is TfidfRouter
    assert result.router.score(list(TRUTH), [CODES[topic] for topic in TRUTH.values()]) > 0.97
    assert "Accuracy 100% (95% interval 48% to 100%), on 5 random messages" in repr(result)


def test_messages_outside_the_pool_are_labelled_too(monkeypatch):
    monkeypatch.setattr(labeller, "_POOL_ROWS", (120, 120))
    monkeypatch.setattr(guesses, "_BLOCK_ROWS", 100)
    rows = taught().rows
    assert dict(zip(rows["query"], rows["routes"].str[0], strict=True)) == TRUTH


def test_test_rows_do_not_depend_on_the_answers_and_teach_nothing_but_doubt():
    honest = taught()
    held_out = set(honest.rows.query("split == 'test'")["query"])
    assert set(taught(lambda _: "tech").rows.query("split == 'test'")["query"]) == held_out
    wrong = taught(lambda query: [] if query in held_out else TRUTH[query])
    assert (honest.score, wrong.score) == (1, 0)
    for query in held_out:
        sure, humbled = honest.router.decide(query), wrong.router.decide(query)
        assert (sure.routes, sure.scores) == (humbled.routes, humbled.scores)
        assert humbled.confidence < sure.confidence


def test_out_of_scope_is_learnt_from_the_inbox():
    result = taught(lambda q: [] if TRUTH[q] == "orders" else TRUTH[q], routes=["billing", "tech"])
    labels = [[] if topic == "orders" else topic for topic in TRUTH.values()]
    assert result.router.score(list(TRUTH), labels) > 0.95


def test_a_table_may_have_no_default():
    table = RouteTable([Route("billing"), Route("tech")], default=None)
    rows = taught(lambda q: [] if TRUTH[q] == "orders" else TRUTH[q], routes=table).rows
    assert {tuple(routes) for routes in rows["routes"]} == {("billing",), ("tech",), ()}


@pytest.mark.parametrize("bound", [False, True])
def test_a_router_gives_agreement_and_its_failures_give_no_label(bound):
    router = Knowing(TOPICS)
    with pytest.warns(UserWarning, match="calls failed and were skipped: timed out"):
        result = taught(router.classify if bound else router, budget=40)
    assert result.measure == "agreement"
    assert not asked(result.rows)["query"].str.contains("again").any()
    assert taught(budget=10, labelled=result.rows).measure == "agreement"


def test_a_router_that_is_down_is_not_asked_to_the_end():
    with pytest.raises(RoutingFailedError, match="timed out"):
        taught(Knowing(TOPICS), inbox=[query for query in TRUTH if "again" in query])


def test_an_interruption_loses_no_answer():
    questions = []

    def ask(query):
        questions.append(query)
        if len(questions) == 8:
            raise KeyboardInterrupt
        return TRUTH[query]

    with pytest.raises(KeyboardInterrupt) as stop:
        taught(ask)
    rows = asked(taught(ask, budget=5, labelled=stop.value.rows).rows)
    assert list(rows["query"]) == questions[:7] + questions[8:]
    assert rows["query"].is_unique


def test_labelled_rows_can_give_the_routes_and_are_not_scored():
    known = messages(slice(1))
    labelled = pd.DataFrame({"query": list(known), "routes": list(known.values())})
    result = taught(budget=0, routes=[], labelled=labelled)
    assert result.score is None and len(result.rows) == len(TRUTH)
    assert result.router.classify("a glitch at work") == ["tech"]


def test_skip_undo_and_a_new_route():
    work = Labeller(["billing", "tech"], list(TRUTH), embeddings=TopicEmbeddings())
    first, second, *_ = work.questions()
    work.answer(first, None)
    work.answer(second, "tech")
    assert work.undo() and work.answers == [] and work.questions()[0] == second
    work.add_route("orders")
    assert work.likeliest("see the parcel today")[0] == "orders"
    while questions := work.questions():
        assert first not in questions
        for query in questions:
            work.answer(query, TRUTH[query])
    assert len(work.answers) == len(TRUTH) - 1


def test_without_the_model_it_goes_by_words_and_says_so(monkeypatch, tmp_path):
    monkeypatch.setenv("ROUTING_LIB_EMBEDDINGS", str(tmp_path))
    with pytest.warns(UserWarning, match="words alone"):
        result = taught(budget=80, embeddings=None)
    assert result.router.score(list(TRUTH), list(TRUTH.values())) > 0.9


def test_one_message_and_one_route_are_enough():
    result = taught(lambda _: "a", routes=["a"], inbox=["hello there"], embeddings=False)
    assert list(result.rows["routes"]) == [["a"]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"budget": -1}, "budget must be"),
        ({"ask": "me"}, "ask must be a function or a router"),
        ({"ask": lambda _: "biling"}, "'biling'.* is not a route"),
        ({"ask": Knowing(["legal"])}, "other routes: legal"),
        ({"routes": []}, "no routes"),
        ({"inbox": [" "]}, "no messages"),
        ({"inbox": "one message"}, "must be a list"),
        ({"labelled": [("a", "tech")]}, "labelled must be a DataFrame"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        taught(**change)


@pytest.mark.parametrize(("embeddings", "floor"), [(None, 0.86), (False, 0.68)])
def test_200_answers_route_clinc150_and_the_confidence_is_honest(embeddings, floor):
    if not (public_sets.on_disk() and model_is_available()):
        pytest.skip("This needs `make data` and the embedding model.")
    data = public_sets.clinc150()
    data = data[data["routes"].str[0] != "general"]
    inbox = data.query("split == 'train'").sample(3_000, random_state=0)
    truth, rows = dict(inbox[["query", "routes"]].to_numpy()), data.query("split == 'validation'")
    names = sorted(set(data["routes"].str[0]))
    result = teach(names, list(truth), truth.get, embeddings=embeddings)
    router = result.router
    decisions = pd.DataFrame(each.to_dict() for each in router.decide_batch(rows["query"]))
    accuracy = router.score(rows["query"], rows["routes"])
    assert accuracy > floor
    # By words alone only the few test rows hold the confidence down, and they can be lucky.
    borne_out = max(accuracy, result.score) if embeddings is False else accuracy
    assert decisions["confidence"].mean() < borne_out + 0.04
    assert (decisions["outcome"] == "out_of_scope").mean() < 0.01
