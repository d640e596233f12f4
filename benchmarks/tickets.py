"""TfidfRouter beside tuned scikit-learn on real tickets and long emails: accuracy and time."""

import random
from functools import partial

from measures import (
    calibration_error,
    cpu_seconds,
    median_seconds,
    print_table,
    rightness,
    tuned_scikit_learn,
    with_interval,
)
from sklearn.pipeline import make_pipeline
from wrappings import WRAPPINGS

from routing_lib import TfidfRouter, public_sets
from routing_lib.evaluation import format_seconds


def halves(data):
    for rows in data[data["split"] == "train"], data[data["split"] == "test"]:
        yield list(rows["query"]), list(rows["routes"].str[0])


def emails(texts, labels, count):
    """Synthetic emails of 300 to 2,000 words: tickets of one route, joined and wrapped."""
    dice, made = random.Random(0), []
    wrappers = [wrap for kind in ("signature", "footer") for wrap in WRAPPINGS[kind]]
    for label in dice.choices(labels, k=count):
        own = [text for text, other in zip(texts, labels, strict=True) if other == label]
        words = "\n\n".join(dice.choices(own, k=300)).split(" ")[: dice.randint(300, 2_000)]
        made.append((dice.choice(wrappers)(" ".join(words)), label))
    return tuple(map(list, zip(*made, strict=True)))


def contest(title, train, test):
    queries, labels = test[0], [[label] for label in test[1]]
    router, pipeline = TfidfRouter(), make_pipeline(*tuned_scikit_learn())
    table = []
    for name, model, one, many in [
        ("TfidfRouter", router, router.classify, router.classify_batch),
        ("tuned scikit-learn", pipeline, lambda query: pipeline.predict([query]), pipeline.predict),
    ]:
        _, fit = cpu_seconds(partial(model.fit, *train))
        answers, seconds = cpu_seconds(partial(many, queries))
        answers = answers if model is router else answers[:, None]
        table.append(
            {
                "router": name,
                "exact": with_interval(rightness(answers, labels)),
                "fit": format_seconds(fit),
                "one query": format_seconds(median_seconds(one, queries[:200])),
                "batch, each": format_seconds(seconds / len(queries)),
            }
        )
    decisions = router.decide_batch(queries)
    best = [[max(decision.scores, key=decision.scores.get)] for decision in decisions]
    right = rightness([decision.routes for decision in decisions], labels)
    error = calibration_error([decision.confidence for decision in decisions], right)
    table[0] |= {
        "top-1": f"{100 * rightness(best, labels).mean():.1f}",
        "calibration": f"{error:.3f}",
    }
    print_table(title, table)


def main():
    train, test = halves(public_sets.corefx())
    contest("corefx", train, test)
    contest("corefx, 100 training rows", [part[:100] for part in train], test)
    contest("600 synthetic emails from corefx", emails(*train, 600), emails(*test, 200))


if __name__ == "__main__":
    main()
