"""Runs on one thread: keeping them in order, and saving the work of one that was cut short."""

import asyncio
import threading
from collections.abc import AsyncIterator, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import aclosing, contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_config
from langgraph.graph.state import CompiledStateGraph

from routing_lib.graph.context import plain
from routing_lib.graph.state import Input, Output, Result, State

_open_runs: dict[Hashable, dict[Future[None], object]] = {}
"""For each thread, the end of each run that has begun or is queued, and who called it."""
_changing_runs = threading.RLock()  # the garbage collector can end a stream at any point


class OrderedGraph(CompiledStateGraph[State, None, Input, Output]):
    """LangGraph starts a second run on a thread at once, from the first one's half-done state.

    Here it waits its turn. `invoke`, `batch` and the other ways to run all call these two.
    """

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        with self._queued(config, threading.current_thread()) as ahead:
            if ahead:
                wait(ahead)
            yield from super().stream(self._storable(input), config, **options)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        with self._queued(config, asyncio.current_task()) as ahead:
            for run in ahead:
                await asyncio.wrap_future(run)
            chunks: Any = super().astream(self._storable(input), config, **options)
            async with aclosing(chunks):
                async for chunk in chunks:
                    yield chunk

    def _storable(self, input: Any) -> Any:
        return plain(input) if self.checkpointer else input

    @contextmanager
    def _queued(
        self, config: RunnableConfig | None, caller: object
    ) -> Iterator[list[Future[None]]]:
        if not isinstance(self.checkpointer, BaseCheckpointSaver):
            yield []
            return
        where = (self.config or {}).get("configurable", {}) | ensure_config(config)["configurable"]
        key = id(self.checkpointer), str(where.get("thread_id")), where.get("checkpoint_ns") or ""
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()  # so that a waiter that gives up cannot cancel it
        with _changing_runs:
            runs = _open_runs.setdefault(key, {})
            # A caller that resumes while it is still reading a stream must not wait for itself.
            ahead = [] if caller in list(runs.values()) else list(runs)
            runs[ended] = caller
        try:
            yield ahead
        finally:
            with _changing_runs:
                del runs[ended]
                if not runs:
                    _open_runs.pop(key, None)
            ended.set_result(None)


def running_checkpointer() -> BaseCheckpointSaver[Any] | None:
    """This graph's own or its parent's, which LangGraph hands down in each node's config."""
    handed_down = get_config()["configurable"].values()
    return next((each for each in handed_down if isinstance(each, BaseCheckpointSaver)), None)


async def finished_results(state: State, blocking: bool) -> dict[str, Result]:
    """What the last turn's specialists finished. A new message makes LangGraph set it aside."""
    results, where = dict(state["results"]), get_config()["configurable"]
    if saver := running_checkpointer():
        namespace = where["checkpoint_ns"].rpartition("|")[0]
        thread = RunnableConfig(
            configurable={"thread_id": where["thread_id"], "checkpoint_ns": namespace}
        )
        # This run has saved two checkpoints at most, since the one at which that turn stopped.
        if blocking:
            recent = list(saver.list(thread, limit=3))
        else:
            recent = [saved async for saved in saver.alist(thread, limit=3)]
        for saved in recent:
            if saved.checkpoint["channel_values"].get("turn") != state["turn"]:
                continue
            for _, channel, value in saved.pending_writes or []:
                if channel == "results" and isinstance(value, dict):  # not the router's `Overwrite`
                    results |= {route: value[route] for route in state["routes"] if route in value}
    return {route: result for route, result in results.items() if not result["error"]}
