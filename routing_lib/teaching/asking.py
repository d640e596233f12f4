"""Putting a labeller's questions to a function or a router."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from numbers import Integral
from threading import Lock
from typing import Literal

import pandas as pd

from routing_lib.embeddings.encoder import Embeddings
from routing_lib.errors import InputError, InputTypeError, RoutingFailedError
from routing_lib.progress import progress_bar
from routing_lib.router import Router
from routing_lib.routes import Routes
from routing_lib.teaching.labeller import Labeller
from routing_lib.teaching.result import Taught
from routing_lib.threads import map_in_threads

BUDGET = 200

Ask = Router | Callable[[str], str | Iterable[str] | None]


def teach(
    routes: Routes,
    inbox: Iterable[str],
    ask: Ask,
    budget: int = BUDGET,
    *,
    labelled: pd.DataFrame | None = None,
    embeddings: Embeddings | Literal[False] | None = None,
) -> Taught:
    """Ask about at most `budget` messages, infer the other labels, and fit a `TfidfRouter`.

    `ask` is a router, or a function that returns a name, several, `[]` for out of scope or `None`
    to skip. `labelled` holds earlier answers. If anything interrupts the work, the error's `rows`
    holds the answers so far, to pass as `labelled`.
    """
    if not isinstance(budget, Integral) or budget < 0:
        raise InputError(f"budget must be a whole number from 0 up, not {budget!r}.")
    if not isinstance(ask, Router) and not callable(ask):
        raise InputTypeError(f"ask must be a function or a router, not {type(ask).__name__}.")
    labeller = Labeller(routes, inbox, labelled=labelled, embeddings=embeddings, budget=budget)
    # `llm.classify` is no person either.
    router = getattr(ask, "__self__", None) if getattr(ask, "__name__", "") == "classify" else ask
    try:
        if isinstance(router, Router):
            ask_router(labeller, router, budget)
        else:
            for query in chain.from_iterable(_rounds(labeller, budget)):
                labeller.answer(query, ask(query))
        return labeller.result()
    except BaseException as error:
        error.rows = labeller.asked_rows()
        error.add_note("The answers so far are in this error's `rows`. Pass them as `labelled`.")
        raise


def ask_router(
    labeller: Labeller, router: Router, budget: int, on_answer: Callable[[], object] = lambda: None
) -> None:
    """A failed call is skipped, and never taken for "out of scope"."""
    if unknown := set(router.specialists) - {*labeller.names, labeller.table.default}:
        raise InputError(f"The router that answers has other routes: {', '.join(sorted(unknown))}.")
    errors, one_at_a_time = [], Lock()

    def put(query: str) -> bool:
        decision = router.decide(query)
        failed = decision.outcome == "failed"
        routes = [name for name in decision.routes if name != router.default]
        with one_at_a_time:
            labeller.answer(query, None if failed else routes, by=router.name)
            if failed:
                errors.append(decision.error)
            on_answer()
            bar.update()
        return not failed

    with progress_bar("Asking", budget) as bar:
        for questions in _rounds(labeller, budget):
            answered = map_in_threads(put, questions, router.concurrency)
            if not any(answered) and len(errors) >= min(budget, 5):
                raise RoutingFailedError(f"The router answered none of a round: {errors[-1]}")
    if errors:
        warnings.warn(f"{len(errors):,} calls failed and were skipped: {errors[-1]}", stacklevel=3)


def _rounds(labeller: Labeller, budget: int) -> Iterator[list[str]]:
    while budget and (questions := labeller.questions()[:budget]):
        yield questions
        budget -= len(questions)
