"""A graph node that suits `invoke` and `ainvoke` alike."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig


class Node(Runnable[Any, Any]):
    """Subclasses write `run`, and `arun` if they wait for anything.

    Under `ainvoke`, LangGraph queues a plain function for the event loop's few threads, where
    it can wait behind other conversations. `RunnableLambda` adds a traced run to every call.
    """

    name: str | None = None

    def run(self, state: Any) -> Any:
        raise NotImplementedError

    async def arun(self, state: Any) -> Any:
        return self.run(state)

    # LangGraph has put the config in a context variable, where `get_config()` finds it.
    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return self.run(input)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self.arun(input)
