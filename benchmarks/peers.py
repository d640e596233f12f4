"""The rivals, behind one interface.

`fit` takes queries and lists of labels. `scores` gives a column for each of `names`, for measuring
accuracy. `one` and `batch` are the rival's own calls, for measuring speed.
"""

import re
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import fasttext
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from measures import tuned_scikit_learn
from semantic_router import IndexedRouter, Route
from semantic_router.encoders.base import DenseEncoder
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"


class MiniLM:
    def __init__(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.model = onnxruntime.InferenceSession(
            hf_hub_download(MINILM, "onnx/model.onnx"), options
        )
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json")).compile()
        self.known = {}

    def embed(self, texts):
        """In batches of similar length, so that little is padding."""
        order = np.argsort([len(text) for text in texts])
        vectors = np.empty((len(texts), 384), np.float32)
        for start in range(0, len(texts), 32):
            places = order[start : start + 32]
            encoded = [self._tokens(texts[place]) for place in places]
            ids = np.array(list(zip_longest(*encoded, fillvalue=0))).T.copy()
            mask = np.sign(ids)  # 0 is the padding token
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[places] = (self.model.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _tokens(self, text):
        """At most 256, the length that the model is meant for."""
        *tokens, end = self.tokenizer.encode(text, padding=None, truncation=None).ids
        return [*tokens[:255], end]

    def remembered(self, texts):
        """`embed` with a cache, for everything that is not timed."""
        new = list(set(texts) - self.known.keys())
        self.known.update(zip(new, self.embed(new), strict=True))
        return np.array([self.known[text] for text in texts])


ENCODER = MiniLM()


def _fit_classifier(classifier, features, labels):
    """The classifier, one against the rest if rows have several labels, and its names."""
    if all(len(label) == 1 for label in labels):
        classifier.fit(features, [label[0] for label in labels])
        return classifier, list(classifier.classes_)
    marks = MultiLabelBinarizer().fit(labels)
    return OneVsRestClassifier(classifier).fit(features, marks.transform(labels)), list(
        marks.classes_
    )


class TunedScikitLearn:
    name = "tuned scikit-learn"
    settings = ({},)

    def fit(self, queries, labels):
        features, svm = tuned_scikit_learn()
        svm, self.names = _fit_classifier(svm, features.fit_transform(queries), labels)
        pipeline = make_pipeline(features, svm)
        self.scores, self.batch = pipeline.decision_function, pipeline.predict
        return self

    def one(self, query):
        return self.batch([query])


class FastText:
    name = "fastText"
    settings = ({},)
    _PUNCTUATION = re.compile(r"[^\w\s]")

    def fit(self, queries, labels):
        lines = [
            " ".join([*(f"__label__{name}" for name in label), self._clean(query)])
            for query, label in zip(queries, labels, strict=True)
        ]
        np.random.default_rng(0).shuffle(lines)
        several = any(len(label) > 1 for label in labels)
        with TemporaryDirectory() as folder:
            path = Path(folder, "rows.txt")
            path.write_text("\n".join(lines), encoding="utf-8")
            # With fewer than ten threads it leaves part of its matrix uninitialised.
            self.model = fasttext.train_supervised(
                str(path), epoch=100 if several else 25, lr=1, wordNgrams=2, minn=3, maxn=5, dim=64,
                loss="ova" if several else "softmax", bucket=500_000, thread=10, verbose=0,
            )  # fmt: skip
        self.names = [label.removeprefix("__label__") for label in self.model.labels]
        return self

    def scores(self, queries):
        found = (self.one(query, count=-1) for query in queries)
        rows = [{label: chance for chance, label in pairs} for pairs in found]
        labels = self.model.labels
        return np.array([[row.get(label, 0) for label in labels] for row in rows])

    def one(self, query, count=1):
        # Its Python wrapper fails on NumPy 2. The call beneath is the faster one anyway.
        return self.model.f.predict(self._clean(query) + "\n", count, 0.0, "strict")

    def batch(self, queries):
        return self.model.predict([self._clean(query) for query in queries])

    def _clean(self, query):
        return self._PUNCTUATION.sub(r" \g<0> ", query.lower().replace("\n", " "))


class MiniLMLogistic:
    name = "MiniLM + logistic regression"
    settings = ({"C": 20}, {"C": 100})

    def __init__(self, C):
        self.classifier = LogisticRegression(C=C, max_iter=300)

    def fit(self, queries, labels):
        self.model, self.names = _fit_classifier(
            self.classifier, ENCODER.remembered(queries), labels
        )
        return self

    def scores(self, queries):
        return self.model.predict_proba(ENCODER.remembered(queries))

    def one(self, query):
        return self.batch([query])

    def batch(self, queries):
        return self.model.predict(ENCODER.embed(queries))


class _Encoder(DenseEncoder):
    def __call__(self, docs):
        return (ENCODER.embed if len(docs) == 1 else ENCODER.remembered)(docs).tolist()


class SemanticRouter:
    """Accuracy comes from a vectorised copy of its rule, which `check` holds to the real one."""

    name = "semantic-router"
    settings = (
        {"aggregation": "mean", "top_k": 5},
        {"aggregation": "max", "top_k": 5},
        {"aggregation": "sum", "top_k": 5},
        {"aggregation": "sum", "top_k": 15},
    )

    def __init__(self, aggregation, top_k):
        self.aggregation, self.top_k = aggregation, top_k

    def fit(self, queries, labels):
        self.queries, self.vectors = queries, ENCODER.remembered(queries)
        self.names, self.routes = np.unique([label[0] for label in labels], return_inverse=True)
        return self

    def scores(self, queries):
        scores = np.zeros((len(queries), len(self.names)))
        aggregate = getattr(np, self.aggregation)
        for start in range(0, len(queries), 500):
            similar = ENCODER.remembered(queries[start : start + 500]) @ self.vectors.T
            for place, row in enumerate(similar, start):
                nearest = np.argpartition(row, -self.top_k)[-self.top_k :]
                for route in set(self.routes[nearest]):
                    scores[place, route] = aggregate(row[nearest[self.routes[nearest] == route]])
        return scores

    def check(self, queries):
        texts = np.array(self.queries, object)
        routes = [
            Route(name=name, utterances=list(texts[self.routes == number]))
            for number, name in enumerate(self.names)
        ]
        self.one = IndexedRouter(
            _Encoder(name=MINILM), routes, top_k=self.top_k, aggregation=self.aggregation
        )
        copied = self.names[self.scores(queries).argmax(axis=1)]
        agreed = np.mean(
            [self.one(q).name == name for q, name in zip(queries, copied, strict=True)]
        )
        assert agreed >= 0.98, f"The copy agrees with semantic-router on only {agreed:.0%}."

    def batch(self, queries):
        return [self.one(query) for query in queries]
