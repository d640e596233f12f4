"""Routers for the hybrid's tests, whose behaviour is written in the query.

"17 billing sales 0.4" is query 17, which belongs to billing; `Guesser` says sales, at 0.4.
"""

import random

from routing_lib import Decision, Router

ROUTES = ["billing", "sales", "orders"]


def traffic(count, seed=0, out_of_scope=0.0):
    """Queries on which `Guesser` is calibrated, and their labels. It is less sure out of scope."""
    rng, queries, labels = random.Random(seed), [], []
    for number in range(count):
        label, wrong = rng.sample(ROUTES, 2)
        confidence = 1 - 0.7 * rng.random() ** 3
        if rng.random() < out_of_scope:
            label, confidence = "general", rng.uniform(0.2, 0.8)
        guess = label if rng.random() < confidence else wrong
        queries.append(f"{seed}-{number} {label} {guess} {confidence:.4f}")
        labels.append(label)
    return queries, labels


class Guesser(Router):
    calibrated = True

    def __init__(self):
        super().__init__(ROUTES)

    def choose(self, query, context):
        _, _, guess, confidence, *_ = query.split()
        scores = dict.fromkeys([*ROUTES, "general"], (1 - float(confidence)) / 3)
        scores |= dict.fromkeys(guess.split("+"), float(confidence))
        return Decision(guess.split("+"), confidence=float(confidence), scores=scores)


class Oracle(Router):
    """Always right, and counts as an LLM call."""

    costly = True

    def __init__(self):
        super().__init__(ROUTES)
        self.asked = []

    def choose(self, query, context):
        self.asked.append((query, context))
        return Decision(self.answer(query), llm_calls=1, input_tokens=9, output_tokens=1, cost=0.5)

    def answer(self, query):
        return query.split()[1].split("+")


class Dice(Oracle):
    def answer(self, query):
        return [random.Random(query).choice(ROUTES)]


class Down(Oracle):
    error = ConnectionError("no route to host")

    def answer(self, query):
        if self.error:
            raise self.error
        return super().answer(query)
