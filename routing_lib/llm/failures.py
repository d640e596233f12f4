"""What any client's error means: a refused option, a mistake in the set-up, or neither."""

import re
from collections.abc import Iterator
from typing import Any

from langchain_core import exceptions
from pydantic import SecretStr

from routing_lib.errors import RoutingError
from routing_lib.llm.prompt import QUERY_MARK

_OPTION_NAMES = {
    "logprobs": r"log.?prob",
    "temperature": r"temperature",
    "schema": r"response.format|text\.format|schema|structured.output|output.?config",
}
# No exception class or status marks these: they come as 400 or 429, or before any request.
_NO_CREDIT = r"insufficient.quota|credit balance|credits are depleted"
_WRONG_KEY_OR_MODEL = (
    r"api.key|locate credentials|(valid|unknown|no such) model|model identifier|on-demand through"
    r"|model.(not.found|decommissioned)|model \S+ (not found|does not exist)"
)
_ECHOES = ("flagged_input", "failed_generation")


def refused_option(error: Exception, options: list[str]) -> str | None:
    """The option to leave out of another try, or None if that cannot cure the error."""
    status, words = _status(error), _words(error).lower()
    if isinstance(error, RoutingError | exceptions.ContextOverflowError):
        return None
    named = [option for option in options if re.search(_OPTION_NAMES[option], words)]
    before_sending = status is None and isinstance(error, ValueError)
    if named and (before_sending or status in (400, 403, 404, 422, 500, 501)):
        return named[0]
    if status in (400, 422) and "context" not in words and not is_setup_mistake(error):
        return next(iter(options), None)
    return None


def is_setup_mistake(error: Exception) -> bool:
    status, words = _status(error), _words(error).lower()
    if status == 403:  # which is also how OpenRouter turns down one message
        return not re.search("moderation|flagged", words)
    return (
        isinstance(error, exceptions.ModelAuthenticationError | exceptions.ModelNotFoundError)
        or status in (401, 402, 404)
        or bool(re.search(_NO_CREDIT, words))
        or (status in (400, None) and bool(re.search(_WRONG_KEY_OR_MODEL, words)))
    )


def describe(error: Exception, model: object) -> str:
    """The error in one short line, without the key or query that a server may echo."""
    if isinstance(error, IndexError):  # all that LangChain makes of empty `choices`
        return f"the reply holds no choices ({error!r})"
    text = re.sub(r"Bearer \S+", "<key>", _words(error))
    for key in filter(None, _keys(model)):
        text = text.replace(key, "<key>")
    return f"{type(error).__name__}: {' '.join(text.split())[:400]}"


def _keys(model: object) -> Iterator[str]:
    for name, value in getattr(model, "__dict__", {}).items():
        if isinstance(value, SecretStr):
            yield value.get_secret_value()
        elif name in ("bound", "runnable", "default", "fallbacks"):  # LangChain's wrappers
            for inner in value if isinstance(value, list | tuple) else [value]:
                yield from _keys(inner)


def _words(error: Exception) -> str:
    """Up to any echo of a query, which must neither be logged nor be taken for the cause."""
    text = str(error)
    for detail in _texts(getattr(error, "body", None)):  # OpenAI's client keeps most of it there
        if detail not in text:
            text += f" ({detail})"
    return re.split("|".join([rf'{QUERY_MARK}\\*"', *_ECHOES]), text)[0]


def _texts(body: Any) -> list[str]:
    if isinstance(body, dict):
        body = [value for name, value in body.items() if name not in _ECHOES]
    if isinstance(body, list):
        return [text for item in body for text in _texts(item)]
    return [body] if isinstance(body, str) else []


def _status(error: BaseException) -> int | None:
    """The HTTP status, which each client keeps in a place of its own."""
    places = [getattr(error, "status_code", None), getattr(error, "code", None)]
    if error.args and isinstance(error.args[0], dict):  # an error inside an HTTP 200
        places.append(error.args[0].get("code"))
    if isinstance(response := getattr(error, "response", None), dict):  # botocore
        places.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    if statuses := [place for place in places if isinstance(place, int)]:
        return statuses[0]
    return _status(error.__cause__) if error.__cause__ else None
