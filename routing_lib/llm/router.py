"""The router that asks a chat model."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from math import inf
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self

from routing_lib.checks import Context, Labels, check_queries, check_rows
from routing_lib.decision import Decision
from routing_lib.errors import (
    InputError,
    InputTypeError,
    MissingModelError,
    RoutingError,
    SetupError,
)
from routing_lib.llm.examples import Example, as_shown, choose_examples
from routing_lib.llm.logprobs import weigh
from routing_lib.llm.prompt import Message, Prompt
from routing_lib.llm.replies import (
    RECORDED_SECONDS,
    BadReplyError,
    check_prompt_was_read,
    read_reply,
    usage_of,
)
from routing_lib.prices import Price, check_price
from routing_lib.request import request_text
from routing_lib.router import Router
from routing_lib.routes import Routes, RouteTable
from routing_lib.threads import aresult_within, result_within, start_thread

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage

_SETTINGS = ("deadline", "concurrency", "prices")


class LLMRouter(Router):
    """Asks any LangChain chat model which routes a query needs.

    `deadline` is the seconds that one query may take, retries included. `concurrency` bounds
    the calls that a batch has under way. `prices` are US dollars for a million input tokens
    and a million output tokens; without them the cost is unknown.
    """

    costly = True

    def __init__(
        self,
        routes: Routes,
        model: BaseChatModel,
        *,
        default: str | EllipsisType | None = ...,
        deadline: float = 30.0,
        concurrency: int = 8,
        prices: Price | None = None,
    ) -> None:
        super().__init__(routes, default=default)
        if not self.specialists:
            raise InputError("LLMRouter needs at least one route besides the default.")
        if not hasattr(model, "ainvoke"):
            raise InputTypeError(
                "The model must be a LangChain chat model, such as chat_model(), "
                f"not {type(model).__name__}."
            )
        _check_settings(deadline, concurrency, prices)
        from routing_lib.llm.calls import with_options  # imports LangChain

        self.model, self.deadline = model, deadline
        self.concurrency, self.prices = concurrency, prices and (prices[0], prices[1])
        self._show(choose_examples(self._route_examples()))
        self._caller = with_options(model, self._prompt.schema, deadline).with_config(
            tags=["nostream"]
        )

    def fit(self, queries: Iterable[str], labels: Labels) -> Self:
        """Choose the examples that the prompt shows. It makes no call to the model."""
        queries, rows = check_rows(queries, labels, self.specialists, self.default)
        self._show(choose_examples(self._route_examples(), zip(queries, rows, strict=True)))
        return self

    def has_seen(self, query: str) -> bool:
        """Whether the prompt shows `query` as an example, which makes it no test of the model."""
        return as_shown(query) in dict(self.examples)

    def messages(self, query: str, context: Context | None = None) -> list[Message]:
        """What the model would be sent for `query`, as (role, text) pairs."""
        return self._prompt.messages(request_text(query), context or {})

    def choose(self, query: str, context: Context) -> Decision:
        if not (request := request_text(query)).strip():
            return self._blank()
        messages = self._prompt.messages(request, context)
        try:
            reply = result_within(self.deadline, start_thread(self._caller.invoke, messages))
        except Exception as error:
            return self._no_reply(error)
        return self._read(reply, messages)

    async def achoose(self, query: str, context: Context) -> Decision:
        if not (request := request_text(query)).strip():
            return self._blank()
        messages = self._prompt.messages(request, context)
        try:
            reply = await aresult_within(self.deadline, self._caller.ainvoke(messages))
        except Exception as error:
            return self._no_reply(error)
        return self._read(reply, messages)

    async def adecide_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        queries = check_queries(queries)
        waiting = enumerate(queries)
        with self._kept_on_error(len(queries)) as decisions:

            async def work() -> None:
                for row, query in waiting:
                    decisions[row] = await self.adecide(query, context)

            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(self.concurrency):
                        workers.create_task(work())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
        return decisions

    async def aclassify_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[list[str]]:
        return self._routes_of_each(await self.adecide_batch(queries, context))

    def to_state(self) -> dict[str, Any]:
        """Everything but the route table and the model, so never a key."""
        return {name: getattr(self, name) for name in ("examples", *_SETTINGS)}

    @classmethod
    def from_state(cls, table: RouteTable, state: dict[str, Any], model: Any, **_: Any) -> Self:
        if model is None:
            raise MissingModelError(
                "A saved LLM router needs its model: load_router(path, model=...)."
            )
        router = cls(table, model, **{name: state[name] for name in _SETTINGS})
        router._show([(query, routes) for query, routes in state["examples"]])
        return router

    def _route_examples(self) -> list[Example]:
        return [
            (query, [] if route.name == self.default else [route.name])
            for route in self.table
            for query in route.examples
        ]

    def _show(self, examples: list[Example]) -> None:
        self.examples = examples
        self._prompt = Prompt(self.table, examples)

    def _no_reply(self, error: Exception) -> Decision:
        from routing_lib.llm.failures import describe, is_setup_mistake  # imports LangChain

        if isinstance(error, RoutingError):
            raise error
        cause = describe(error, self.model)
        if is_setup_mistake(error):
            raise SetupError(f"Check the LLM's key, model, base URL and credit: {cause}") from None
        return Decision([], "failed", error=cause, **usage_of(None, self.prices))

    def _read(self, reply: AIMessage, messages: list[Message]) -> Decision:
        seconds = reply.response_metadata.get("headers", {}).get(RECORDED_SECONDS, 0)
        decision = Decision([], seconds=float(seconds), **usage_of(reply, self.prices))
        nothing = self._prompt.nothing
        try:
            check_prompt_was_read(messages, decision.input_tokens)
            names = read_reply(reply, self._prompt.names, nothing)
        except BadReplyError as error:
            decision.outcome, decision.error = "failed", str(error)
            return decision
        decision.routes = [name for name in names if name != nothing]
        with suppress(KeyError, TypeError):  # log-probabilities are often absent or null
            found = reply.response_metadata["logprobs"]
            tokens = found if isinstance(found, list) else found["content"]
            decision.confidence, decision.scores = weigh(tokens, self._prompt.names)
        if self.default is None:
            decision.scores.pop(nothing, None)
        return decision


def _check_settings(deadline: object, concurrency: object, prices: object) -> None:
    if not isinstance(deadline, int | float) or not 0 < deadline < inf:
        raise InputError(f"The deadline must be a positive number of seconds, not {deadline!r}.")
    if not isinstance(concurrency, int) or concurrency < 1:
        raise InputError(f"The concurrency must be a whole number from 1, not {concurrency!r}.")
    check_price(prices)
