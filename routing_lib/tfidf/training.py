"""Fitting: the lexicon from every row, and the judge from trials on held-out rows."""

import re
from zlib import crc32

import numpy as np
from scipy import sparse

from routing_lib.errors import InputError
from routing_lib.routes import RouteTable
from routing_lib.tfidf.calibration import Observation, fit_judge, observe
from routing_lib.tfidf.judge import prior_for
from routing_lib.tfidf.model import Model
from routing_lib.tfidf.trials import Row, folds, sameness, traffic_weights
from routing_lib.tfidf.weights import Corpus
from routing_lib.tfidf.words import split_words

_TOPICS = re.compile(r"[,;:.，、；。]")  # a description is often a list, each item worth a row
_USUAL_LENGTH = 40  # words, unless the training rows are longer
_FACETS_FROM = 0.35  # with this share of several-route rows, labels are facets of one request


def train(table: RouteTable, queries: list[str], labels: list[list[str]], share: float) -> Model:
    rows, hints, route_count = _gather(table, queries, labels)
    everything = [*rows, *hints]
    words = [split_words(row.text) for row in everything]
    cells = [(i, r) for i, row in enumerate(everything) for r in row.routes or [route_count]]
    marks = (np.ones(len(cells)), np.array(cells, np.int32).T)
    corpus = Corpus(words, sparse.csr_array(marks, shape=(len(words), route_count + 1)))

    usual_length = max(_USUAL_LENGTH, int(1.5 * np.quantile([*map(len, words)], 0.95)))
    seen: list[Observation] = []
    same = sameness(words[: len(rows)])
    for kept, trials in folds(rows, hints, route_count, pad=same > 0):
        lexicon = corpus.learn(np.array(kept))
        seen += observe(lexicon, [trial for trial in trials if len(trial.words) <= usual_length])
    several = sum(len(row.routes) > 1 for row in rows) / max(len(rows), 1)
    weights = traffic_weights([observation.kind for observation in seen], share, several, same)
    weighted = list(zip(seen, weights, strict=True))
    judge = fit_judge(weighted, several >= _FACETS_FROM, prior_for(share))
    return Model(corpus.learn(np.arange(len(everything))), judge, usual_length)


def _gather(
    table: RouteTable, queries: list[str], labels: list[list[str]]
) -> tuple[list[Row], list[Row], int]:
    """The rows, the hints and the number of routes.

    Hints are the routes' names, descriptions and keywords. They teach the lexicon but are never
    held out, because they do not read like queries.
    """
    names = [route.name for route in table if route.name != table.default]
    number = {name: place for place, name in enumerate(names)}
    rows = {
        Row(query, tuple(sorted(number[name] for name in label)))
        for query, label in zip(queries, labels, strict=True)
        if query.strip()
    }
    hints = []
    for route in table:
        routes = (number[route.name],) if route.name in number else ()
        rows |= {Row(text, routes) for text in route.examples}
        texts = [route.description, *_TOPICS.split(route.description), *route.keywords]
        hints += [Row(text, routes) for text in dict.fromkeys(texts) if text.strip()]
    if not any(row.routes for row in [*rows, *hints]):
        raise InputError(
            "TfidfRouter has nothing to learn from: call fit with rows for at least one route, "
            "or give the routes examples or descriptions."
        )
    hints += [Row(name, (place,)) for name, place in number.items()]
    # A fixed order gives the same model for the same rows, however they were listed.
    ordered = sorted(rows, key=lambda row: (crc32(row.text.encode(errors="replace")), row))
    return ordered, hints, len(names)
