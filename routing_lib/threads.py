"""Work in other threads. Each inherits the caller's context, where LangChain keeps callbacks."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Inbox = SimpleQueue[Callable[[], None]]

_LINGER_SECONDS = 0.02
_idle: list[Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # a child process has none of the threads


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], at_once: int
) -> list[Result]:
    caller = copy_context()
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(lambda item: caller.copy().run(function, item), items))


def start_thread(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    """A blocking call cannot be interrupted, so it gets a thread that can be left behind.

    In a fixed pool, a few hung calls would starve the rest and keep the process from exiting.
    """
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(item))
        except StopIteration as error:  # an asyncio future refuses to carry it
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        Thread(target=_serve, args=[inbox], daemon=True).start()
    inbox.put(partial(copy_context().run, work))
    return future


def _serve(inbox: Inbox) -> None:
    """Starting a thread costs as much as the rest of a call, so under load one serves several."""
    while True:
        inbox.get()()
        _idle.append(inbox)
        try:
            inbox.put(inbox.get(timeout=_LINGER_SECONDS))
        except Empty:
            with suppress(ValueError):  # a caller has just taken this thread
                _idle.remove(inbox)
                return
