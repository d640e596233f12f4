"""One small router of each kind. Run this file to write the fixture of a new saved format."""

from pathlib import Path

from fake_provider import FakeProvider

from routing_lib import HybridRouter, KeywordRouter, LLMRouter, Route, RouteTable, Rule, TfidfRouter
from routing_lib.archive import FORMAT

FIXTURES = Path(__file__).parent / "fixtures"
TABLE = RouteTable(
    [
        Route("loans", "Borrowing books", keywords=["borrow", "renew"], patterns=[r"ISBN \d+"]),
        Route("rooms", "Study rooms", keywords=["study room"], examples=["Is a desk free?"]),
    ],
    default="other",
    version="7",
)
ROWS = {
    "Can I borrow this novel": "loans",
    "Renew my books for a week": "loans",
    "When are my books due back": "loans",
    "I lost a book that I had on loan": "loans",
    "How many books can I take home": "loans",
    "My novel is overdue": "loans",
    "Reserve a study room for Monday": "rooms",
    "Is the quiet room free today": "rooms",
    "We need a room with a projector": "rooms",
    "Cancel my room reservation": "rooms",
    "Reserve a desk by the window": "rooms",
    "Which room seats six people": "rooms",
    "Will it rain tomorrow": "other",
    "Tell me a joke": "other",
}


def is_overdue(context):
    return context["days_late"] > 0


PREDICATES = {"overdue": is_overdue}


def routers(model):
    rules = [Rule("rooms", {"kiosk": "upstairs"}), Rule("loans", is_overdue, name="overdue")]
    stages = {
        "keyword": KeywordRouter(TABLE, rules=rules),
        "tfidf": TfidfRouter(TABLE),
        "llm": LLMRouter(TABLE, model, prices=(1.0, 2.0)),
    }
    for stage in stages.values():
        stage.fit(ROWS.keys(), ROWS.values())
    hybrid = HybridRouter(stages.values(), budget=0.3).fit(ROWS.keys(), ROWS.values())
    return stages | {"hybrid": hybrid}


if __name__ == "__main__":
    with FakeProvider() as provider:
        routers(provider.model())["hybrid"].save(FIXTURES / f"format-{FORMAT}" / "library.router")
