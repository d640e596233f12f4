"""Work in other threads. Each inherits the caller's context, where LangChain keeps callbacks."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], at_once: int
) -> list[Result]:
    caller = copy_context()
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(lambda item: caller.copy().run(function, item), items))


def start_thread(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    """A blocking call cannot be interrupted, so it gets a thread that can be left behind.

    In a pool, a few hung calls would starve the rest and keep the process from exiting.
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

    Thread(target=copy_context().run, args=[work], daemon=True).start()
    return future
