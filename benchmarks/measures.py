"""What the benchmarks share: the scikit-learn baseline, clocks, scores and Markdown tables."""

from statistics import median
from time import perf_counter, process_time

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from routing_lib.evaluation import interval


def tuned_scikit_learn():
    """Its features and its classifier."""
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )
    return features, LinearSVC(C=0.5, random_state=0)


def cpu_seconds(job):
    """The job's result and its processor time, which other programs on the machine don't add to."""
    started = process_time()
    return job(), process_time() - started


def median_seconds(call, inputs):
    times = []
    for each in inputs:
        started = perf_counter()
        call(each)
        times.append(perf_counter() - started)
    return median(times)


def rightness(answers, labels):
    return np.array([set(a) == set(b) for a, b in zip(answers, labels, strict=True)])


def with_interval(right):
    low, high = interval(int(right.sum()), len(right))
    return f"{100 * right.mean():.1f} ({100 * low:.1f}-{100 * high:.1f})"


def micro_f1(answers, labels):
    """Over specialists only, as NLU++ is scored: a row with no label has no true positive."""
    pairs = [({*a} - {"general"}, {*b} - {"general"}) for a, b in zip(answers, labels, strict=True)]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def calibration_error(confidence, right):
    """The expected calibration error, in ten bins of equal width."""
    confidence = np.array(confidence)
    bins = np.minimum((confidence * 10).astype(int), 9)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def print_table(title, rows):
    header = list(dict.fromkeys(column for row in rows for column in row))
    lines = [header, ["---"] * len(header), *([row.get(c, "") for c in header] for row in rows)]
    print(f"\n## {title}\n")
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), flush=True)
