"""A graph node that suits `invoke` and `ainvoke` alike."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig


class Node(Runnable[Any, Any]):
    """Subclasses write `run` once. When `blocking`, it blocks where it would otherwise suspend.

    Under `ainvoke`, LangGraph queues a plain function for the event loop's few threads, where
    it can wait behind other conversations. `RunnableLambda` adds a traced run to every call.
    """

    name: str | None = None

    async def run(self, state: Any, blocking: bool) -> Any:
        raise NotImplementedError

    # LangGraph has put the config in a context variable, where `get_config()` finds it.
    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        try:
            self.run(input, blocking=True).send(None)  # it never suspends, so it needs no loop
        except StopIteration as finished:
            return finished.value
        raise RuntimeError(f"{type(self).__name__} suspended in a blocking run.")

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self.run(input, blocking=False)
