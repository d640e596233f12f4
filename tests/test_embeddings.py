"""The embedding router with a scripted model, and then with the real one."""

import os
import pickle
import socket
import subprocess
import sys
from collections import Counter
from threading import Lock

import numpy as np
import pytest
from sklearn.base import clone
from topic_embeddings import TOPICS, TopicEmbeddings, messages

from routing_lib import (
    EmbeddingRouter,
    HybridRouter,
    InputError,
    SetupError,
    TfidfRouter,
    load_router,
    read_queries,
    read_routes,
)
from routing_lib.embeddings import LocalEmbeddings, model_is_available, prototypes

SEEN, UNSEEN = dict(list(messages(slice(3)).items())[::3]), messages(slice(3, None))


def fitted(router):
    return router.fit(list(SEEN), list(SEEN.values()))


@pytest.fixture(scope="module")
def hybrid():
    stages = [TfidfRouter(out_of_scope_share=0), EmbeddingRouter(embeddings=TopicEmbeddings())]
    # A stage that is never wrong would be asked about everything, so some rows are anyone's guess.
    rows = SEEN | {f"hello {n}": topic for n, topic in enumerate([*TOPICS] * 4)}
    return HybridRouter(stages).fit(list(rows), list(rows.values()))


@pytest.mark.parametrize("offset", [0, 2])
def test_words_that_no_row_has_are_routed_by_meaning(offset):
    router = fitted(EmbeddingRouter(embeddings=TopicEmbeddings(offset=offset)))
    assert router.score(list(UNSEEN), list(UNSEEN.values())) > 0.95
    assert router.classify("penguins juggle marmalade") == router.classify("?!") == ["general"]
    both = router.classify("help with my refund today, and see the crash at work")
    assert sorted(both) == ["billing", "tech"]


@pytest.mark.parametrize("in_hybrid", [False, True])
def test_a_fit_embeds_a_row_once_and_then_forgets_it(in_hybrid):
    model = TopicEmbeddings()
    model.lock = Lock()  # like a real client, it cannot be copied
    router = EmbeddingRouter(embeddings=model)
    if in_hybrid:
        router = fitted(HybridRouter([TfidfRouter(), router])).stages[1]
    else:
        fitted(router)
    counts, row = Counter(model.seen), next(iter(SEEN))
    # A hybrid also routes the rows that it held out.
    assert max(counts[text] for text in SEEN) == 1 + in_hybrid
    router.classify(row)
    fitted(router)
    assert model.seen.count(row) == counts[row] + 2


def test_a_hosted_model_is_not_called_once_for_each_text():
    model, rows = TopicEmbeddings(), messages()
    router = EmbeddingRouter(embeddings=model).fit(list(rows), list(rows.values()))
    assert len(model.seen) > 30 * model.calls
    pairs = [f"{a}, and {b}" for a, b in zip(rows, reversed(rows), strict=True)]
    emails = [pair.replace(", and ", ".\n\n") for pair in pairs]
    for batch in router.classify_batch, router.decide_batch:
        model.calls = 0
        assert len(batch(pairs + emails)) > 30 * model.calls
    assert router.classify_batch(pairs + emails) == list(map(router.classify, pairs + emails))


def test_after_tfidf_the_scores_are_added_under_its_settings():
    earlier = TfidfRouter(["billing", "tech", "orders"], out_of_scope_share=0, max_routes=1)
    alone = EmbeddingRouter(embeddings=TopicEmbeddings())
    added = fitted(alone.after([earlier]))
    assert (added.out_of_scope_share, added.max_routes) == (0, 1)
    assert list(added.specialists) == ["billing", "tech", "orders"]
    # Only TF-IDF reads a misspelling, and only the embeddings know the synonym.
    assert added.classify_batch(["invoicce", "parcell", "glitch"]) == [
        ["billing"],
        ["orders"],
        ["tech"],
    ]
    assert "refund" in added.decide("my refund").evidence["billing"]
    assert fitted(alone).decide("my refund").evidence == {"billing": []}


def test_a_hybrid_embeds_only_what_tfidf_doubts(hybrid):
    model = hybrid.stages[1].embeddings
    model.seen.clear()
    assert hybrid.classify("refund the charge on my invoice") == ["billing"]
    assert model.seen == []
    assert hybrid.classify("see the glitch today") == ["tech"]
    assert model.seen == ["see the glitch today"]


def test_a_saved_router_needs_its_own_model(hybrid, tmp_path):
    for router in hybrid, fitted(EmbeddingRouter(embeddings=TopicEmbeddings())):
        router.save(tmp_path / "router")
        loaded = load_router(tmp_path / "router", embeddings=TopicEmbeddings())
        for query in ["glitch", "my overpaid parcel", "penguins"]:
            before, after = router.decide(query), loaded.decide(query)
            assert (after.routes, after.confidence) == (before.routes, before.confidence)
        with pytest.raises(InputError, match="model topics-0, and topics-1 gives other"):
            load_router(tmp_path / "router", embeddings=TopicEmbeddings(seed=1))


def test_it_clones_and_pickles():
    router = fitted(clone(EmbeddingRouter(embeddings=TopicEmbeddings(), max_routes=1)))
    assert pickle.loads(pickle.dumps(router)).classify("a glitch") == ["tech"]


def test_many_rows_make_few_prototypes_and_a_small_route_keeps_its_own(monkeypatch):
    monkeypatch.setattr(prototypes, "_MAX_PROTOTYPES", 20)
    columns = np.repeat([0, 1, 3], [200, 200, 2])
    vectors = prototypes.unit(
        np.eye(32)[columns] + np.random.default_rng(0).normal(0, 0.1, (402, 32))
    )
    model = prototypes.Prototypes.fit(vectors, np.eye(4, dtype=bool)[columns], penalty=0.1)
    assert Counter(model.columns.tolist()) == {0: 9, 1: 9, 3: 2}
    for found in model.score_with_nearest(vectors):
        assert (found.argmax(axis=1) == columns).all()


def test_a_bad_model_is_named():
    with pytest.raises(InputError, match=r"must be a LangChain Embeddings.*not str"):
        EmbeddingRouter(embeddings="all-MiniLM-L6-v2")
    model = TopicEmbeddings()
    model.embed_documents = lambda texts: [[float("nan")]] * len(texts)
    with pytest.raises(SetupError, match="topics-0 did not return a vector"):
        fitted(EmbeddingRouter(embeddings=model))


def test_a_folder_without_the_model_says_what_it_needs(tmp_path):
    with pytest.raises(SetupError, match=r"must hold tokenizer\.json and onnx/model_quantized"):
        LocalEmbeddings(tmp_path)


@pytest.mark.parametrize(
    ("before", "advice"),
    [("", "Go online once"), ("sys.modules['onnxruntime'] = None", 'pip install ".[embeddings]"')],
)
def test_offline_or_without_the_extra_one_line_says_what_to_do(before, advice, tmp_path):
    program = f"""import sys; {before}
from routing_lib.embeddings import EmbeddingRouter, model_is_available
print(model_is_available())
EmbeddingRouter()"""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        empty = {"HF_HUB_CACHE": str(tmp_path), "ROUTING_LIB_EMBEDDINGS": ""}
        run = subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | hub | empty,
            capture_output=True,
            text=True,
        )
    assert run.stdout == "False\n"
    assert advice in run.stderr.splitlines()[-1]


@pytest.fixture(scope="module")
def local():
    if not model_is_available():
        pytest.skip("The embedding model is not downloaded, and this machine is offline.")
    return LocalEmbeddings()


def test_a_vector_does_not_depend_on_its_batch(local):
    texts = [*list(SEEN)[:10], "", "\ud800", "[SEP]", "word " * 300]
    assert local.embed_documents(texts) == [local.embed_query(text) for text in texts]


def test_the_end_of_a_long_text_is_read(local):
    story = "We spent the summer by the lake and it rained on most days. " * 20
    plain, asking, request = local.embed_documents(
        [story, story + "Please refund my payment. " * 20, "Please refund my payment."]
    )
    assert np.dot(asking, request) > np.dot(plain, request) + 0.2


def test_the_real_model_beats_tfidf_before_fit(local):
    routes = read_routes("datasets/support.toml")
    rows = read_queries("datasets/support.csv").query("split == 'validation'")
    router = EmbeddingRouter(routes)
    scores = [each.score(rows["query"], rows["routes"]) for each in (router, TfidfRouter(routes))]
    assert scores[0] > max(scores[1], 0.45)
    assert router.classify("You took my money two times") == ["billing"]
    assert router.classify_batch(["asdkj qwpoe zzx", "sdfsdf", "89"]) == [["general"]] * 3
    story = "I hope that you are well. We had a lovely weekend by the sea with the children. "
    assert router.classify(f"{story * 30}I was charged twice. {story * 30}") == ["billing"]
