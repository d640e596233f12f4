"""Telling a reply to the last specialist from a change of topic."""

import regex

from routing_lib.checks import Context
from routing_lib.errors import InputTypeError
from routing_lib.tfidf.words import split_words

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
_LONGEST_MESSAGE = 300


def previous_routes(context: Context) -> list[str]:
    routes = context.get(PREVIOUS_ROUTES) or []
    if isinstance(routes, str):
        return [routes]
    if not isinstance(routes, list | tuple) or not all(isinstance(name, str) for name in routes):
        raise InputTypeError(f"context[{PREVIOUS_ROUTES!r}] must be a list of route names.")
    return list(routes)


def topic_words(text: str) -> list[str]:
    """The words that could start a new topic: those left without details and fillers."""
    if len(text) <= _LONGEST_MESSAGE:
        text = _DETAIL.sub(" ", text)
    return [word for word in split_words(text) if word not in _FILLERS]
