"""Looking for a second request: the run of words in which a runner-up beats the best route."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import regex

from routing_lib.tfidf.lexicon import CLOSES, MASS, NEW_PAIR, OPENS, OTHER, Floats, Ints
from routing_lib.tfidf.words import split_words

_BREAK = regex.compile(r"[,;:.!。，、；！।،]+(?:\s|$)|[。，、；！\n—]|(?<=[?？؟])")
_JOINERS = frozenset("and also plus but then y et und e en i और 和".split())
CUE = [0.15, 0.5, 1.0, 0.6, 1.5]


class Spans(NamedTuple):
    """Each field has a row for each query and a column for each runner-up."""

    routes: Ints
    starts: Ints
    ends: Ints
    signals: Floats


def find_spans(
    texts: Sequence[str], words: Sequence[list[str]], rows: Floats, ranked: Ints
) -> Spans:
    """`rows` holds queries of one length, and `ranked` the best few routes of each."""
    count, length = len(rows), len(words[0])
    query, rival = np.arange(count)[:, None], np.arange(ranked.shape[1] - 1)
    columns = np.empty((count, ranked.shape[1] + 2), int)
    columns[:, :-2], columns[:, -2:] = ranked, (OTHER, MASS)
    terms = rows[query, :, columns]  # query, column, term

    # before[..., i] sums everything before word i; a pair counts with its second word.
    before = np.zeros((count, columns.shape[1], length + 1))
    np.cumsum(terms[..., :length] + terms[..., length:-1], axis=2, out=before[..., 1:])
    before[..., -1] += terms[..., -1]

    # The best run for every runner-up at once, by Kadane's rule, with a price on each cut.
    cue = _cut_cues(texts, words, rows)
    lead = before[:, 1:-2] - before[:, :1]
    opening = cue[:, None, :-1] - lead[..., :-1]
    closing = cue[:, None, 1:] + lead[..., 1:]
    ends = (closing + np.maximum.accumulate(opening, axis=2)).argmax(axis=2) + 1
    starts = np.where(np.arange(length) < ends[..., None], opening, -np.inf).argmax(axis=2)

    whole = before[:, None, :, -1]
    inside = before[query, :, ends] - before[query, :, starts]  # query, runner-up, column
    outside = whole - inside
    inside_scores, outside_scores, whole_scores = (
        part[..., :-1] / np.sqrt(part[..., -1:] + 0.5) for part in (inside, outside, whole)
    )
    own = inside_scores[:, rival, rival + 1]
    inside_scores[:, rival, rival + 1] = 0
    signals = np.empty((13, count, len(rival)))
    signals[0] = 1
    signals[1] = whole_scores[:, 0, 1:-1]
    signals[2] = whole_scores[..., 0]
    signals[3] = whole[:, 0, 1:-2].clip(0) ** 0.5
    signals[4] = np.minimum(own, 2)
    signals[5] = inside_scores[..., 0]
    signals[6] = inside_scores[..., 1:].max(axis=2)
    signals[7] = np.minimum(outside_scores[..., 0], 2)
    signals[8] = outside_scores[:, rival, rival + 1]
    signals[9] = 1 / (np.minimum(ends - starts, length - ends + starts) + 1)
    signals[10] = cue[query, starts] + cue[query, ends]
    signals[11] = np.minimum(own, outside_scores[..., 0])
    signals[12] = np.log(length)
    return Spans(ranked[:, 1:], starts, ends, signals.transpose(1, 2, 0))


def _cut_cues(texts: Sequence[str], words: Sequence[list[str]], rows: Floats) -> Floats:
    """How natural a cut is before each word and at the end: 0 at best, and else negative."""
    length = len(words[0])
    marks = np.zeros((len(rows), length + 1))
    for query, text in enumerate(texts):
        if not text.replace(" ", "").isalnum():
            clauses = _BREAK.split(text)[:-1]
            for cut in accumulate(len(split_words(clause)) for clause in clauses):
                marks[query, cut] = CUE[2]
        for cut, word in enumerate(words[query]):
            if word in _JOINERS:
                marks[query, cut] += CUE[3]
    marks[:, 1:-1] += (
        CUE[0] * (rows[:, : length - 1, CLOSES] + rows[:, 1:length, OPENS])
        + CUE[1] * (rows[:, length + 1 : -1, NEW_PAIR] > 0)
        - CUE[4]
    )
    marks[:, ::length] = 0
    return np.minimum(marks, 0)
