"""Run one router over labelled rows."""

from collections.abc import Collection, Iterator

import pandas as pd

from routing_lib.decision import Decision
from routing_lib.progress import progress_bar
from routing_lib.router import Router
from routing_lib.routes import DEFAULT_ROUTE

LLM_BATCH = 64
_KEPT = ["outcome", "stage", "error", "llm_calls", "seconds"]
_MAY_BE_UNKNOWN = ["confidence", "input_tokens", "output_tokens", "cost"]


def run_trial(name: str, router: Router, rows: pd.DataFrame, default: str) -> pd.DataFrame:
    """Give each row what the router `predicted`, whether that is `right`, and what it took."""
    records = []
    with progress_bar(name, len(rows)) as bar:
        for decision in _decisions(router, rows["query"].tolist()):
            # The default route that comes with a failure is no answer, even where it is the label.
            chosen = [route for route in decision.routes if route != router.default] or [default]
            predicted = [] if decision.outcome == "failed" else chosen
            records.append([predicted, *(getattr(decision, f) for f in _KEPT + _MAY_BE_UNKNOWN)])
            bar.update()
    trial = pd.DataFrame(records, rows.index, ["predicted", *_KEPT, *_MAY_BE_UNKNOWN])
    right = [set(a) == set(b) for a, b in zip(rows["routes"], trial["predicted"], strict=True)]
    trial = trial.astype(dict.fromkeys(_MAY_BE_UNKNOWN, float))
    return pd.concat([rows, trial.assign(right=right)], axis="columns")


def _decisions(router: Router, queries: list[str]) -> Iterator[Decision]:
    """One query at a time, as in service, until an LLM is called: then its waits may overlap."""
    done = 0
    for query in queries:
        decision = router.decide(query)
        done += 1
        yield decision
        if decision.llm_calls:
            break
    for start in range(done, len(queries), LLM_BATCH):
        yield from router.decide_batch(queries[start : start + LLM_BATCH])


def shared_default(routers: Collection[Router]) -> str:
    """The label of an out-of-scope row."""
    return next((r.default for r in routers if r.default is not None), DEFAULT_ROUTE)


def models_of(router: Router) -> list[str]:
    """The names of the chat models that a router or its stages may call."""
    names = [name for stage in getattr(router, "stages", ()) for name in models_of(stage)]
    model = getattr(router, "model", None)
    # LangChain's clients keep the name under one or the other.
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    if isinstance(name, str):
        names.append(name)
    return list(dict.fromkeys(names))
