"""The node in which one specialist answers."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.types import Command

from routing_lib.errors import InputTypeError
from routing_lib.graph.attempt import Guard, text_of
from routing_lib.graph.callbacks import muted
from routing_lib.graph.handoff import Extractor, Handoff, find_entities
from routing_lib.graph.node import Node
from routing_lib.graph.reply import joined, reply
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
        self.answer: Callable[[Any], Any]
        self.aanswer: Callable[[Any], Any]
        if isinstance(specialist, Runnable):
            self.answer, self.aanswer = specialist.invoke, specialist.ainvoke
            self.input_for = _input_for(specialist)
        else:
            self.answer = self.aanswer = specialist
            self.input_for = lambda handoff: handoff

    def run(self, state: State) -> Update | Command[str]:
        with self.guard.attempt() as attempt:
            handoff = self._handoff(state)
            if self.extract or self.hook:
                with muted():
                    if self.extract:
                        handoff.entities = attempt.call(self.extract, handoff.query)
                    if self.hook:
                        handoff = attempt.call(self.hook, handoff) or handoff
            attempt.text = text_of(attempt.call(self.answer, self.input_for(handoff)))
        return self._update(state, attempt.result)

    async def arun(self, state: State) -> Update | Command[str]:
        with self.guard.attempt() as attempt:
            handoff = self._handoff(state)
            if self.extract or self.hook:
                with muted():
                    if self.extract:
                        handoff.entities = await attempt.acall(self.extract, handoff.query)
                    if self.hook:
                        handoff = await attempt.acall(self.hook, handoff) or handoff
            attempt.text = text_of(await attempt.acall(self.aanswer, self.input_for(handoff)))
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
            context=dict(turn["context"]),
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
        state = cast(State, {**state, "results": results})
        return reply(state, joined(state), result["message_id"])


def _input_for(runnable: Runnable[Any, Any]) -> Callable[[Handoff], Any]:
    """Give a runnable the form of the handoff that its first step can take."""
    for wrapped in ("first", "bound", "runnable"):  # a sequence, a binding, fallbacks
        if isinstance(inner := getattr(runnable, wrapped, None), Runnable):
            return _input_for(inner)
    if isinstance(runnable, BaseLanguageModel):
        return lambda handoff: handoff.messages
    if isinstance(runnable, RunnableLambda):
        return lambda handoff: handoff
    return lambda handoff: {**vars(handoff), "messages": handoff.messages}
