"""Work in other threads. Each inherits the caller's context, where LangChain keeps callbacks."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future, as_completed, wait
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def start_thread(function: Callable[..., Result], *arguments: object) -> Future[Result]:
    """A blocking call cannot be interrupted, so it gets a thread that can be left behind.

    In a pool, a few hung calls would starve the rest and keep the process from exiting.
    """
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*arguments))
        except StopIteration as error:  # an asyncio future refuses to carry it
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=copy_context().run, args=[work], daemon=True).start()
    return future


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], at_once: int
) -> list[Result]:
    """The results in order. An error or Ctrl-C ends it at once, and no further item is begun."""
    if at_once == 1:
        return list(map(function, items))
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}

    def work() -> None:
        while True:
            try:
                row, item = waiting.popleft()
            except IndexError:
                return
            results[row] = copy_context().run(function, item)

    try:
        workers = [start_thread(work) for _ in range(min(at_once, len(waiting)))]
        for worker in as_completed(workers):
            worker.result()
    finally:
        waiting.clear()
    return [results[row] for row in range(len(results))]


def result_within(seconds: float | None, future: Future[Result]) -> Result:
    """The result, or `TimeoutError`. Late work is cancelled if it can be, or else left behind."""
    try:
        if not wait([future], seconds).done:
            raise _late(seconds)
        return future.result()
    finally:
        future.cancel()


async def aresult_within(seconds: float | None, work: Awaitable[Result]) -> Result:
    """`result_within` for async callers."""
    import asyncio  # slow to import, and only async callers need it

    task = asyncio.ensure_future(work)
    try:
        # Not `wait_for`, which goes on waiting for a task that ignores its cancellation.
        done, _ = await asyncio.wait([task], timeout=seconds)
        if not done:
            raise _late(seconds)
        return task.result()
    finally:
        task.cancel()


def _late(seconds: float | None) -> TimeoutError:
    return TimeoutError(f"no answer within the deadline of {seconds:g} s")
