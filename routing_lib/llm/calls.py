"""Calls to a chat model, each with the options that its server accepts.

Retries of a failed request are left to the model's own client.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.retry import RunnableRetry

from routing_lib.llm.failures import refused_option
from routing_lib.llm.providers import TIMEOUT

Json = dict[str, Any]
Model = Runnable[Any, AIMessage]

REFUSALS_TO_DROP = 3
"""In a row. Fewer may be a passing error, and cost only those calls the option."""
CALLS_TO_TRY_AGAIN = 100


def with_options(model: Model, schema: Json, deadline: float) -> Model:
    """`model` in the user's own wrappers, with a `Caller` around each chat model inside them."""
    changes: Json
    if isinstance(model, RunnableWithFallbacks):
        first, *rest = (with_options(each, schema, deadline) for each in model.runnables)
        changes = {"runnable": first, "fallbacks": rest}
    elif isinstance(model, RunnableBinding | RunnableRetry):
        changes = {"bound": with_options(model.bound, schema, deadline)}
    else:
        return Caller(model, schema, deadline) if isinstance(model, BaseChatModel) else model
    return model.model_copy(update=changes)


class Caller(Model):
    def __init__(self, model: BaseChatModel, schema: Json, deadline: float) -> None:
        self.model, self.deadline = model, deadline
        fields = type(model).model_fields
        self._schema_arguments = _structured_output(model, schema)
        offered = {  # in the order in which they are given up
            "logprobs": "top_logprobs" in fields and vars(model).get("logprobs") is not False,
            "temperature": "temperature" in fields,
            "schema": bool(self._schema_arguments),
        }
        self._options = [name for name in offered if offered[name]]
        self._calls_without: Counter[str] = Counter()

    def invoke(self, input: Any, config: RunnableConfig | None = None, **bound: Any) -> AIMessage:
        options, refused = self._accepted(), None
        while True:
            model, arguments = self._request(options, bound)
            try:
                reply = model.invoke(input, config, **arguments)
            except Exception as error:
                if not (refused := refused_option(error, options)):
                    raise
                options.remove(refused)
            else:
                self._remember(options, refused)
                return reply

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **bound: Any
    ) -> AIMessage:
        options, refused = self._accepted(), None
        while True:
            model, arguments = self._request(options, bound)
            try:
                reply = await model.ainvoke(input, config, **arguments)
            except Exception as error:
                if str(error) == "Event loop is closed":
                    # A connection kept from an earlier `asyncio.run`, now dropped.
                    await asyncio.sleep(0.01)
                elif refused := refused_option(error, options):
                    options.remove(refused)
                else:
                    raise
            else:
                self._remember(options, refused)
                return reply

    def _accepted(self) -> list[str]:
        calls = self._calls_without
        return [o for o in self._options if calls[o] % CALLS_TO_TRY_AGAIN < REFUSALS_TO_DROP]

    def _remember(self, sent: list[str], refused: str | None) -> None:
        """Of the options given up in a call, only the last is known to have been in the way."""
        for option in self._options:
            if option in sent:
                self._calls_without[option] = 0
            elif option == refused or option not in self._accepted():
                self._calls_without[option] += 1

    def _request(self, options: list[str], bound: Json) -> tuple[BaseChatModel, Json]:
        """The model and its arguments for one try. What the user set or bound stands."""
        model = self.model
        if "temperature" in options:
            takes_one = (model.profile or {}).get("temperature", True)
            if takes_one and "temperature" not in model.model_fields_set:
                model = model.model_copy(update={"temperature": 0})
        elif "temperature" in self._options:  # refused, so the user's own must go too
            model = model.model_copy(update={"temperature": None})
            bound = {name: value for name, value in bound.items() if name != "temperature"}
        logprobs = {"logprobs": True, "top_logprobs": 5} if "logprobs" in options else {}
        schema = self._schema_arguments if "schema" in options else {}
        if _is_openai(model):
            return model, self._for_openai(model, logprobs, schema, bound)
        return model, logprobs | schema | bound

    def _for_openai(self, model: Any, logprobs: Json, schema: Json, bound: Json) -> Json:
        if model._use_responses_api(model.model_kwargs | bound):
            arguments = schema | bound  # its log-probabilities are of another form, and not read
        else:
            # Sent as `extra_body`, the schema leaves the client's parser out, which would
            # raise on an odd reply and lose its text and usage.
            theirs = bound.get("extra_body", model.extra_body) or {}
            arguments = logprobs | bound | {"extra_body": schema | theirs}
        if model.request_timeout in (None, TIMEOUT):  # ends a call that was left behind
            arguments.setdefault("timeout", self.deadline + 0.1)
        return arguments | {"stream": False}


def _is_openai(model: BaseChatModel) -> bool:
    """Whether it is built on `ChatOpenAI`, without the slow import that `isinstance` needs."""
    return hasattr(model, "_use_responses_api")


def _structured_output(model: BaseChatModel, schema: Json) -> Json:
    """The arguments with which the client holds a reply's text to a schema, if it can."""
    if _is_openai(model):
        named = {"name": "routes", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    if (model.profile or {}).get("structured_output", True):
        with suppress(NotImplementedError, TypeError, ValueError):
            match model.with_structured_output({"title": "routes", **schema}, method="json_schema"):
                # Without the parser that follows, which loses an odd reply's text and usage.
                case RunnableSequence(first=RunnableBinding(kwargs=kwargs)):
                    return {} if "tools" in kwargs else dict(kwargs)
    return {}
