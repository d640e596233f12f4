"""One piece of work whose failure must not end the turn."""

import asyncio
import logging
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from inspect import isawaitable, iscoroutinefunction
from time import monotonic, time
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langgraph.errors import GraphBubbleUp, is_invalid_resume

from routing_lib.errors import SetupError
from routing_lib.graph.callbacks import Meter, Prices, callbacks_within
from routing_lib.graph.state import Result
from routing_lib.llm.replies import why_incomplete
from routing_lib.threads import aresult_within, result_within, start_thread

MAX_THREADS = 1000

logger = logging.getLogger("routing_lib.graph")
_starting_loop = threading.Lock()


@dataclass
class Guard:
    """Holds the attempts of one specialist, or of the synthesizer, to their limits."""

    name: str
    timeout: float | None
    prices: Prices
    threads: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MAX_THREADS))

    @contextmanager
    def attempt(self, blocking: bool) -> Iterator["Attempt"]:
        attempt, started, failure = Attempt(self, blocking), time(), None
        try:
            with callbacks_within() as callbacks:
                callbacks.add_handler(attempt.meter)
                yield attempt
        except (GraphBubbleUp, SetupError):  # `interrupt()` is the first kind
            raise
        except Exception as error:
            if is_invalid_resume(error):
                raise
            if isinstance(error, TimeoutError) and attempt.seconds_left() == 0:
                error = TimeoutError(f"No answer within {self.timeout:g} s.")
            failure = report(self.name, error)
        finally:
            attempt.meter.closed = True
        attempt.result = Result(
            text=attempt.text,
            error=failure,
            message_id=None if failure else attempt.message_id,
            tools=list(attempt.meter.tools),
            started=started,
            usage=attempt.meter.usage(monotonic() - attempt.started, self.prices),
        )

    def counted(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if not self.threads.acquire(blocking=False):
            raise RuntimeError(f"{MAX_THREADS:,} earlier calls have not returned.")
        try:
            return function(argument)
        finally:
            self.threads.release()


class Attempt:
    """Late async work is cancelled. A thread cannot be, so it is left to finish unheeded."""

    text = ""
    message_id: str | None = None
    result: Result
    """There once the attempt is over."""

    def __init__(self, guard: Guard, blocking: bool) -> None:
        self.guard, self.blocking, self.meter, self.started = guard, blocking, Meter(), monotonic()

    async def answer(self, work: Any, argument: Any) -> None:
        """Set `text` to what `work` answers, which must be whole."""
        returned = await self.call(work, argument)
        self.text = text_of(returned)
        # The meter has the model's own message, even where a parser has kept only its text.
        sources = [r for r in self.meter.replies.copy().values() if r.text == self.text][-1:]
        for source in [*sources, returned]:
            if isinstance(source, AIMessage) and (reason := why_incomplete(source)):
                raise ValueError(f"The answer is not whole: {reason}.")
        self.message_id = sources[0].id if sources else None

    async def call(self, work: Any, argument: Any) -> Any:
        """Call a runnable, or a sync or async function, without waiting past the deadline."""
        if isinstance(work, Runnable):
            work = work.invoke if self.blocking else work.ainvoke
        if iscoroutinefunction(work):
            result = work(argument)
        else:
            thread = start_thread(self.guard.counted, work, argument)
            if self.blocking:
                result = result_within(self.seconds_left(), thread)
            else:
                result = await aresult_within(self.seconds_left(), asyncio.wrap_future(thread))
        if not isawaitable(result):
            return result
        if not self.blocking:
            return await aresult_within(self.seconds_left(), _uncancelled(result))
        with _starting_loop:
            loop = _shared_loop(os.getpid())
        running = asyncio.run_coroutine_threadsafe(_uncancelled(result), loop)
        return result_within(self.seconds_left(), running)

    def seconds_left(self) -> float | None:
        timeout = self.guard.timeout
        return None if timeout is None else max(0.0, self.started + timeout - monotonic())


def report(name: str, error: Exception) -> str:
    """Log the traceback, and give the one line that goes into the output."""
    if getattr(error, "status_code", None) == 401:  # the provider's message may quote the key
        error = PermissionError("The provider refused the key.")
    logger.warning("%s failed", name, exc_info=error)
    return f"{type(error).__name__}: {error}"


def text_of(returned: Any) -> str:
    """The answer in whatever a function, model, agent or subgraph returned."""
    answer = returned
    if isinstance(returned, dict):
        answer = returned.get("answer")
        if not answer and returned.get("messages"):
            [answer] = convert_to_messages(returned["messages"][-1:])
    if isinstance(answer, BaseMessage):
        # An agent ends on a tool's message when the tool has `return_direct`.
        answer = answer.text if isinstance(answer, AIMessage) or answer.type == "tool" else ""
    if not isinstance(answer, str):
        raise TypeError(
            "Expected a string, a message, or a dict with 'answer' or 'messages', "
            f"not this {type(returned).__name__}."
        )
    if not answer.strip():
        raise ValueError("The answer is empty.")
    return str(answer)


async def _uncancelled(work: Awaitable[Any]) -> Any:
    """Await `work`, whose own cancellation must not pass for that of the whole run."""
    try:
        return await work
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("Something that it awaited was cancelled.") from error


@cache
def _shared_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop a process for sync callers, as async clients are tied to their first loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="routing_lib loop", daemon=True).start()
    return loop
