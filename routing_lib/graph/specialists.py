"""The node in which one specialist answers."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from routing_lib.errors import InputTypeError
from routing_lib.graph.attempt import Guard
from routing_lib.graph.callbacks import muted
from routing_lib.graph.context import plain, run_context
from routing_lib.graph.handoff import Extractor, Handoff, find_entities
from routing_lib.graph.node import Node
from routing_lib.graph.reply import reply
from routing_lib.graph.state import Result, State, Update

Specialist = Runnable[Any, Any] | Callable[[Handoff], str | Awaitable[str]]
Hook = Callable[[Handoff], Handoff | Awaitable[Handoff | None] | None]


class SpecialistNode(Node):
    def __init__(
        self, specialist: Specialist, guard: Guard, extract: Extractor | None, hook: Hook | None
    ) -> None:
        if not isinstance(specialist, Runnable) and not callable(specialist):
            raise InputTypeError(
                f"The specialist for {guard.name!r} must be an agent, a runnable or a function, "
                f"not {type(specialist).__name__}."
            )
        self.route, self.guard, self.extract, self.hook = guard.name, guard, extract, hook
        self.specialist, self.input_for = specialist, _input_for(specialist)

    async def run(self, state: State, blocking: bool) -> Update | Command[str]:
        if kept := state.get("results", {}).get(self.route):
            return self._update(state, kept)
        with self.guard.attempt(blocking) as attempt:
            handoff = self._handoff(state)
            if self.extract or self.hook:
                with muted():
                    if self.extract:
                        handoff.entities = await attempt.call(self.extract, handoff.query)
                    if self.hook:
                        handoff = await attempt.call(self.hook, handoff) or handoff
            await attempt.answer(self.specialist, self.input_for(handoff))
        return self._update(state, attempt.result)

    def _handoff(self, state: State) -> Handoff:
        turn, decision, messages = state["turn"], state["decision"], state["messages"]
        # The parts cover the query only if it goes to the very routes that it was split for.
        is_split = len(state["routes"]) > 1 and set(state["routes"]) == set(decision["routes"])
        return Handoff(
            route=self.route,
            query=turn["query"],
            part=(is_split and decision["parts"].get(self.route)) or turn["query"],
            entities={} if self.extract else find_entities(turn["query"]),
            context=turn["context"] | run_context(),
            history=messages[: turn["history_length"]],
            attachments=[
                block
                for message in messages[turn["history_length"] :]
                if isinstance(message.content, list)
                for block in message.content
                if isinstance(block, dict) and block.get("type") != "text"
            ],
        )

    def _update(self, state: State, result: Result) -> Update | Command[str]:
        """One of several goes on to the join. A lone specialist ends the turn itself."""
        results = {self.route: result}
        if len(state["routes"]) > 1:
            return Command(update={"results": results}, goto="join")
        return reply(cast(State, {**state, "results": results}))


def _input_for(runnable: Specialist) -> Callable[[Handoff], Any]:
    """Give a specialist the form of the handoff that its first step can take."""
    if not isinstance(runnable, Runnable) or isinstance(runnable, RunnableLambda):
        return lambda handoff: handoff
    for wrapped in ("first", "bound", "runnable"):  # a sequence, a binding, fallbacks
        if isinstance(inner := getattr(runnable, wrapped, None), Runnable):
            return _input_for(inner)
    if isinstance(runnable, BaseLanguageModel):
        return lambda handoff: handoff.messages
    if isinstance(runnable, CompiledStateGraph):
        # A graph checkpoints all of its input, even the fields that its state does not name.
        named = runnable.channels
        return lambda handoff: {k: plain(v) for k, v in _fields(handoff).items() if k in named}
    return _fields


def _fields(handoff: Handoff) -> dict[str, Any]:
    return {**vars(handoff), "messages": handoff.messages}
