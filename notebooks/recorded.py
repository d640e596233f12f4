"""The notebooks' LLM: replayed from recordings/, or live once you have set up an endpoint.

The samples that were recorded are defined here, once, because a replay needs the very same rows.
"""

from pathlib import Path

import pandas as pd

from routing_lib import LLMRouter, Route, RouteTable, chat_model
from routing_lib.folds import text_hash
from routing_lib.llm import model_is_set_up
from routing_lib.llm.examples import choose_examples, shorten
from routing_lib.llm.providers import setting
from routing_lib.llm.recording import recording_model, replaying_model

RECORDINGS = Path(__file__).parent.parent / "recordings"
PATIENCE = 600
"""Seconds. On a CPU, a local model can take minutes over the first prompt."""

CLINC_DESCRIPTIONS = {
    "banking": "Bank accounts: balances, transfers, bills, transactions, checks, PINs, fraud.",
    "credit_cards": "Credit cards: limits, rewards, APR, lost or declined cards, credit scores.",
    "kitchen_and_dining": "Recipes, cooking, nutrition, restaurants and table reservations.",
    "home": "Shopping and to-do lists, reminders, calendar, music, orders, smart home devices.",
    "auto_and_commute": "Cars and getting around: traffic, directions, gas, tires, oil, rides.",
    "travel": "Flights, hotels, rental cars, luggage, visas, currency, time zones, translation.",
    "utility": "Time, date, weather, alarms, timers, calls, texts, sums, units, spelling, dice.",
    "work": "The user's job: time off, meetings, pay, taxes, insurance, retirement plans.",
    "small_talk": "Greetings, thanks, jokes, fun facts, personal questions to the assistant.",
    "meta": "The assistant's settings (name, voice, volume, language), yes, no, repeat, cancel.",
    "general": "Anything else, which the assistant cannot help with.",
}


def model(name, **options):
    """A `ChatOpenAI` that replays recordings/<name>.jsonl, goes live, or records into it."""
    path, options = RECORDINGS / f"{name}.jsonl", {"timeout": PATIENCE, **options}
    if setting("ROUTING_LIB_RECORD") == "1":
        return recording_model(path, **options)
    return chat_model(**options) if model_is_set_up() else replaying_model(path, **options)


def answer_model(name, **options):
    """`model`, but the stronger one named by ROUTING_LIB_ANSWER_MODEL if there is one."""
    if setting("ROUTING_LIB_RECORD") == "1":  # so that a recording can be made again
        options.setdefault("temperature", 0)
    return model(name, model=setting("ROUTING_LIB_ANSWER_MODEL") or None, **options)


def llm_router(routes, name, **options):
    """An `LLMRouter` on `model(name)`. It makes one call at a time, so no latency is a queue's."""
    return LLMRouter(routes, model(name), **{"deadline": PATIENCE, "concurrency": 1, **options})


def sample(data, size):
    """The rows whose queries have the lowest hashes: random, and the same on every platform."""
    return _shuffled(data).head(size).sort_index()


def few_examples(data, n, default="general"):
    """`n` training rows a route, where a row counts for its first route.

    They include the rows that `LLMRouter.fit` picks from the whole training split, so with ten
    a route the LLM has the same prompt as with all of them. The others are random.
    """
    train = _shuffled(data[data["split"] == "train"])
    labels = [[name for name in routes if name != default] for routes in train["routes"]]
    shown = {query for query, _ in choose_examples(zip(train["query"], labels, strict=True))}
    train = train.sort_values(
        "query", key=lambda queries: ~queries.map(shorten).isin(shown), kind="stable"
    )
    return train.groupby(train["routes"].str[0]).head(n).sort_index()


def inbox(data):
    """400 training rows, on which the LLM was recorded before `fit`, in recordings/inbox.jsonl."""
    return sample(data[data["split"] == "train"], 400)


def clinc():
    """The routes of CLINC150 by domain, and its rows: all to train on, but for 300 test rows."""
    from routing_lib.public_sets import clinc150

    data = clinc150(by="domain")
    is_test = data["split"] == "test"
    rows = pd.concat([data[~is_test].assign(split="train"), sample(data[is_test], 300)])
    return RouteTable([Route(name, text) for name, text in CLINC_DESCRIPTIONS.items()]), rows


def _shuffled(data):
    return data.sort_values("query", key=lambda queries: queries.map(text_hash), kind="stable")
