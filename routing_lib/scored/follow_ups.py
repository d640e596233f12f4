"""Telling a reply to the last specialist from a change of topic."""

import regex

from routing_lib.checks import Context
from routing_lib.decision import Decision
from routing_lib.errors import InputTypeError
from routing_lib.words import split_words

PREVIOUS_ROUTES = "previous_routes"

# A detail that was asked for: "A-3391", "ana@example.com", "the order number is A-3391".
_DETAIL = regex.compile(
    r"(?:\b(?:my|our|the)\s+(?:\w+\s+){1,3}?(?:is|was)\s+|\border\s+(?:(?:number|no\.?)\s+)?)?"
    r"(?<!\S)[^\s\d@]*[\d@]\S*",
    regex.IGNORECASE,
)
# Words that only keep a conversation going. Others are caught by their lack of evidence.
_FILLERS = frozenset(
    split_words(
        "yes yeah yep yup no nope not ok okay sure fine right correct exactly great good sounds "
        "please thanks thank you go ahead do it's that's this is was the one first second both "
        "sorry I here and so ? sí gracias oui non merci ja nein bitte danke sim हाँ नहीं 是的 好"
    )
)
_POINTERS = frozenset(["it", "that", "this", "those", "one", "still"])
_LONGEST_MESSAGE = 300
# The confidence that it takes to leave the previous turn's specialist.
_CLEAR_CHANGE, _CLEAR_DESPITE_LEANING = 0.4, 0.8
_LONGEST_REPLY = 10  # words
_SHORTEST_NEW_TOPIC = 3  # words; an out-of-scope message of fewer is taken for a reply


def previous_routes(context: Context) -> list[str]:
    routes = context.get(PREVIOUS_ROUTES) or []
    if isinstance(routes, str):
        return [routes]
    if not isinstance(routes, list | tuple) or not all(isinstance(name, str) for name in routes):
        raise InputTypeError(f"context[{PREVIOUS_ROUTES!r}] must be a list of route names.")
    return list(routes)


def is_reply(query: str, decision: Decision, previous: list[str]) -> bool:
    """Whether the query goes on with the `previous` routes, whatever it looks like alone."""
    topic = _topic_words(query)
    if not topic:
        return True
    if decision.routes and set(decision.routes) <= set(previous):
        return False  # it stays anyway, and on its own evidence
    if not decision.routes and len(topic) < _SHORTEST_NEW_TOPIC:
        return True
    leans_back = len(topic) < _SHORTEST_NEW_TOPIC or not _POINTERS.isdisjoint(split_words(query))
    needed = _CLEAR_DESPITE_LEANING if leans_back else _CLEAR_CHANGE
    return len(topic) <= _LONGEST_REPLY and (decision.confidence or 0) < needed


def _topic_words(text: str) -> list[str]:
    """The words that could start a new topic: those left without details and fillers."""
    if len(text) <= _LONGEST_MESSAGE:
        text = _DETAIL.sub(" ", text)
    return [word for word in split_words(text) if word not in _FILLERS]
