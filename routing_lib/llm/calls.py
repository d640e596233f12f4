"""One call to a chat model: under a deadline, with the options that its server accepts."""

from __future__ import annotations

import asyncio
import re
from concurrent.futures import wait
from time import monotonic
from typing import TYPE_CHECKING, Any

from routing_lib.errors import RoutingError, SetupError
from routing_lib.llm.prompt import QUERY_MARK, Question
from routing_lib.threads import start_thread

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import Runnable

RECORDED_SECONDS = "x-recorded-seconds"
"""The header in which a replayed reply tells how long the real one took."""

# What we ask for where we can, and how a server that rejects it says so.
_OPTIONS = {
    "schema": re.compile(r"response.format|schema|structured.output", re.IGNORECASE),
    "temperature": re.compile(r"temperature", re.IGNORECASE),
    "logprobs": re.compile(r"log.?prob", re.IGNORECASE),
}
# Some providers answer a wrong key or model with 400, not with 401 or 404.
_WRONG_SETUP = re.compile(
    r"api.key|(valid|unknown|no such) model|model.not.found|model \S+ (not found|does not exist)",
    re.IGNORECASE,
)


class Caller:
    """Retries of a failed request are left to the model's own client."""

    def __init__(self, model: BaseChatModel, deadline: float) -> None:
        self.model, self.deadline = model, deadline
        self._has_temperature = "temperature" in getattr(type(model), "model_fields", ())
        self._options = frozenset(["temperature"] if self._has_temperature else [])
        if hasattr(model, "extra_body"):  # the mark of a client for OpenAI's protocol
            self._options |= {"schema", "logprobs"}

    def ask(self, question: Question) -> AIMessage:
        reply = start_thread(self._ask, question)
        if not wait([reply], self.deadline).done:
            raise self._late()
        return reply.result()

    async def aask(self, question: Question) -> AIMessage:
        options = self._options
        try:
            async with asyncio.timeout(self.deadline):
                while True:
                    try:
                        reply = await self._bind(question, options).ainvoke(question.messages)
                    except Exception as error:
                        if str(error) == "Event loop is closed":
                            # A connection kept from an earlier `asyncio.run`, now dropped.
                            await asyncio.sleep(0.01)
                        else:
                            options = self._without_rejected(options, error)
                    else:
                        self._options &= options
                        return reply
        except TimeoutError:
            raise self._late() from None

    def _ask(self, question: Question) -> AIMessage:
        options, give_up = self._options, monotonic() + self.deadline
        while monotonic() < give_up:
            try:
                reply = self._bind(question, options).invoke(question.messages)
            except Exception as error:
                options = self._without_rejected(options, error)
            else:
                self._options &= options
                return reply
        raise self._late()

    def _bind(self, question: Question, options: frozenset[str]) -> Runnable[Any, AIMessage]:
        model, arguments = self.model, {}
        if self._has_temperature:
            temperature = 0 if "temperature" in options else None
            model = model.model_copy(update={"temperature": temperature})
        if hasattr(model, "extra_body"):
            # Sent as `extra_body`, the schema leaves the client's parser out, which would
            # raise on an odd reply and lose its text and usage.
            body = dict(model.extra_body or {})
            if "schema" in options:
                schema = {"name": "routes", "strict": True, "schema": question.schema}
                body["response_format"] = {"type": "json_schema", "json_schema": schema}
            if "logprobs" in options:
                body |= {"logprobs": True, "top_logprobs": 5}
            # The timeout ends a call that was left behind, just after the deadline.
            arguments = {"extra_body": body, "stream": False, "timeout": self.deadline + 0.1}
        return model.bind(**arguments).with_config(tags=["nostream"])

    def _without_rejected(self, options: frozenset[str], error: Exception) -> frozenset[str]:
        """The options for another try. Raises if dropping some cannot cure the error.

        They are dropped for good only once a request without them has worked.
        """
        if isinstance(error, RoutingError):
            raise error
        status, message = _status(error), _message(error)
        named = {name for name in options if _OPTIONS[name].search(message)}
        if named and status in (400, 403, 404, 422, 500, 501):
            return options - named
        if _is_setup_mistake(error):
            cause = self.describe(error)
            raise SetupError(f"Check the LLM's key, model name and base URL: {cause}") from None
        if status in (400, 422) and options and "context" not in message.lower():
            return frozenset()
        raise error

    def describe(self, error: Exception) -> str:
        """The error in one short line, without the key or query that a server may echo."""
        if isinstance(error, IndexError):  # all that LangChain makes of empty `choices`
            return f"the reply holds no choices ({error!r})"
        text = _message(error)
        key = getattr(self.model, "openai_api_key", None)
        if key is not None and hasattr(key, "get_secret_value") and key.get_secret_value():
            text = text.replace(key.get_secret_value(), "<key>")
        return f"{type(error).__name__}: {' '.join(text.split())[:300]}"

    def _late(self) -> TimeoutError:
        return TimeoutError(f"no reply within the deadline of {self.deadline:g} s")


def _message(error: Exception) -> str:
    """Up to any echo of a query, which must neither be logged nor be taken for the cause."""
    return re.split(rf'{QUERY_MARK}\\*"|flagged_input', str(error))[0]


def _status(error: Exception) -> object:
    if error.args and isinstance(error.args[0], dict):  # an error inside an HTTP 200
        return error.args[0].get("code")
    return getattr(error, "status_code", None)


def _is_setup_mistake(error: Exception) -> bool:
    from langchain_core.exceptions import ModelAuthenticationError, ModelNotFoundError

    status = _status(error)
    if status == 403:  # which is also how OpenRouter turns down one message
        return not re.search("moderation|flagged", _message(error))
    return (
        status in (401, 404, "invalid_api_key", "model_not_found")
        or (status == 400 and bool(_WRONG_SETUP.search(_message(error))))
        or isinstance(error, ModelAuthenticationError | ModelNotFoundError)
    )
