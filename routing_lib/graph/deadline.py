"""Calling sync or async code, from sync or async code, without waiting past a deadline."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import cache
from inspect import isawaitable, iscoroutinefunction
from time import monotonic
from typing import Any

from routing_lib.threads import start_thread

MAX_THREADS = 1000

_starting_loop = threading.Lock()


class Deadline:
    """Late async work is cancelled. A thread cannot be, so it is left to finish unheeded.

    Each sync call has a thread of its own, and `threads` counts them.
    """

    def __init__(self, seconds: float | None, threads: threading.Semaphore) -> None:
        self.seconds, self.threads, self.started = seconds, threads, monotonic()

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if iscoroutinefunction(function):
            result = function(argument)
        else:
            result = self._wait(self._in_thread(function, argument))
        if isawaitable(result):
            with _starting_loop:
                loop = _shared_loop(os.getpid())
            return self._wait(asyncio.run_coroutine_threadsafe(_uncancelled(result), loop))
        return result

    async def acall(self, function: Callable[[Any], Any], argument: Any) -> Any:
        if iscoroutinefunction(function):
            result = function(argument)
        else:
            result = await self._await(asyncio.wrap_future(self._in_thread(function, argument)))
        if isawaitable(result):
            return await self._await(asyncio.create_task(_uncancelled(result)))
        return result

    def _wait(self, future: Future[Any]) -> Any:
        try:
            return self._result(future, bool(wait([future], self._seconds_left()).done))
        finally:
            future.cancel()

    async def _await(self, future: asyncio.Future[Any]) -> Any:
        try:
            # Not `wait_for`, which goes on waiting for a task that ignores its cancellation.
            done, _ = await asyncio.wait([future], timeout=self._seconds_left())
            return self._result(future, bool(done))
        finally:
            future.cancel()

    def _result(self, future: Future[Any] | asyncio.Future[Any], in_time: bool) -> Any:
        if not in_time:
            raise TimeoutError(f"No answer within {self.seconds:g} s.")
        return future.result()

    def _seconds_left(self) -> float | None:
        return None if self.seconds is None else self.started + self.seconds - monotonic()

    def _in_thread(self, function: Callable[[Any], Any], argument: Any) -> Future[Any]:
        def counted(argument: Any) -> Any:
            if not self.threads.acquire(blocking=False):
                raise RuntimeError(f"{MAX_THREADS:,} earlier calls have not returned.")
            try:
                return function(argument)
            finally:
                self.threads.release()

        return start_thread(counted, argument)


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
