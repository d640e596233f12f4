"""Watching, and muting, the model calls that are made inside a node."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager, CallbackManager
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM

from routing_lib.graph.state import Usage, total
from routing_lib.llm.replies import usage_of
from routing_lib.prices import Price

Prices = Price | Mapping[str, Price] | None


class Meter(BaseCallbackHandler):
    """Counts model and tool calls. Once closed it refuses them, which stops a late agent."""

    raise_error = True
    run_inline = True

    def __init__(self) -> None:
        self.closed = False
        self.models: dict[UUID, str] = {}
        self.replies: dict[UUID, AIMessage] = {}
        self.tools: list[str] = []

    def on_llm_start(self, *_: Any, run_id: UUID, **details: Any) -> None:
        self._refuse_if_closed()
        self.models[run_id] = (details.get("metadata") or {}).get("ls_model_name", "")

    on_chat_model_start = on_llm_start

    def on_llm_new_token(self, *_: Any, **__: Any) -> None:
        self._refuse_if_closed()

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        self.replies[run_id] = getattr(response.generations[0][0], "message", AIMessage(""))

    def on_tool_start(self, serialized: dict[str, Any], *_: Any, **__: Any) -> None:
        self._refuse_if_closed()
        self.tools.append(serialized["name"])

    def usage(self, seconds: float, prices: Prices) -> Usage:
        calls = [
            usage_of(
                self.replies.get(run), prices.get(model) if isinstance(prices, Mapping) else prices
            )
            for run, model in self.models.copy().items()
        ]
        return total(calls, seconds)

    def _refuse_if_closed(self) -> None:
        if self.closed:
            raise TimeoutError("The customer has had a reply, so this work must stop.")


@contextmanager
def callbacks_within() -> Iterator[BaseCallbackManager]:
    """The callbacks to be inherited by LangChain calls, even those inside a plain function."""
    config = var_child_runnable_config.get() or {}
    outer = config.get("callbacks")
    inner = outer.copy() if isinstance(outer, BaseCallbackManager) else CallbackManager([])
    token = var_child_runnable_config.set({**config, "callbacks": inner})
    try:
        yield inner
    finally:
        var_child_runnable_config.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Keep the model calls inside out of the customer's stream. Tracers still see them."""
    with callbacks_within() as callbacks:
        callbacks.add_tags([TAG_NOSTREAM])
        # `astream_events` ignores the tag, so the handlers that tap streams are also left out.
        for handler in [h for h in callbacks.handlers if hasattr(h, "tap_output_iter")]:
            callbacks.remove_handler(handler)
        yield
