"""The end of a turn: one reply from the specialists' answers, and the output around it."""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import Runnable

from routing_lib.errors import InputTypeError
from routing_lib.graph.attempt import Guard, text_of
from routing_lib.graph.node import Node
from routing_lib.graph.state import Event, Result, State, Update, event, total

NO_ROUTE_REPLY = "Sorry, I'm not sure how to help with that. Could you tell me more?"
HOLDING_REPLY = "I've passed this to a colleague, who will get it to the right place."
MISSING_REPLY = "Sorry, we couldn't answer the {topic} part of your message. Please try again."
MERGE_PROMPT = (
    "Write one reply to the customer that includes all {count} answers above. "
    "Keep every fact, number and question in them, and add nothing."
)


class Join(Node):
    """Runs once, after all the branches of a fan-out."""

    def __init__(self, synthesizer: Runnable[Any, Any] | None, guard: Guard) -> None:
        if synthesizer is not None and not isinstance(synthesizer, Runnable):
            raise InputTypeError(
                "The synthesizer must be a chat model, or a runnable that takes messages, "
                f"not {type(synthesizer).__name__}."
            )
        self.synthesizer, self.guard = synthesizer, guard

    def run(self, state: State) -> Update:
        if self.synthesizer is None or len(_responses(state)) < 2:
            return reply(state, joined(state))
        with self.guard.attempt() as attempt:
            attempt.text = _whole_text(attempt.call(self.synthesizer.invoke, _prompt(state)))
        return _merged(state, attempt.result)

    async def arun(self, state: State) -> Update:
        if self.synthesizer is None or len(_responses(state)) < 2:
            return reply(state, joined(state))
        with self.guard.attempt() as attempt:
            attempt.text = _whole_text(
                await attempt.acall(self.synthesizer.ainvoke, _prompt(state))
            )
        return _merged(state, attempt.result)


def joined(state: State) -> str:
    """The answers whole and in route order, labelled if there are several routes."""
    responses = _responses(state)
    paragraphs = _labelled(responses) if len(state["routes"]) > 1 else list(responses.values())
    return "\n\n".join(paragraphs + _apologies(state))


def reply(
    state: State, answer: str, message_id: str | None = None, merge: Result | None = None
) -> Update:
    routes = state["routes"]
    results = {route: state["results"][route] for route in routes}
    errors = {route: result["error"] for route, result in results.items() if result["error"]}
    events = [_event("answered", result, route=route) for route, result in results.items()]
    work = list(results.values())
    if merge:
        work.append(merge)
        events.append(_event("merged", merge))
        if merge["error"]:
            errors.setdefault("synthesizer", merge["error"])
    if len(routes) > 1 and (not merge or merge["error"]):
        events.append(event("joined"))
    longest = max((result["usage"]["seconds"] for result in results.values()), default=0.0)
    seconds = longest + (merge["usage"]["seconds"] if merge else 0.0)
    # Under the id that it streamed with, the reply is not streamed a second time. But a cached
    # reply repeats its id, and would replace the earlier message.
    if message_id and any(message.id == message_id for message in state["messages"]):
        message_id = None
    return {
        "answer": answer,
        "responses": _responses(state),
        "errors": errors,
        "events": state["events"] + events,
        "usage": state["usage"] | {"answering": total([each["usage"] for each in work], seconds)},
        "messages": [AIMessage(answer, id=message_id, response_metadata={"routes": list(routes)})],
    }


def _responses(state: State) -> dict[str, str]:
    results = ((route, state["results"][route]) for route in state["routes"])
    return {route: result["text"] for route, result in results if not result["error"]}


def _labelled(responses: dict[str, str]) -> list[str]:
    return [f"{route[0].upper()}{_topic(route)[1:]}: {text}" for route, text in responses.items()]


def _apologies(state: State) -> list[str]:
    failed = [route for route in state["routes"] if state["results"][route]["error"]]
    return [MISSING_REPLY.format(topic=_topic(route)) for route in failed]


def _topic(route: str) -> str:
    return route.replace("_", " ")


def _event(name: str, result: Result, **details: Any) -> Event:
    usage = result["usage"]
    details |= {"at": result["started"], "tools": result["tools"], "error": result["error"]}
    return event("failed" if result["error"] else name, **details, **usage)


def _prompt(state: State) -> list[HumanMessage]:
    answers = [f"Answer {n}: {text}" for n, text in enumerate(_responses(state).values(), 1)]
    task = MERGE_PROMPT.format(count=len(answers))
    return [HumanMessage("\n\n".join([f"Customer: {state['turn']['query']}", *answers, task]))]


def _whole_text(returned: Any) -> str:
    metadata = getattr(returned, "response_metadata", {})
    if metadata.get("finish_reason") == "length" or metadata.get("stop_reason") == "max_tokens":
        raise ValueError("The merged reply was cut off.")
    return text_of(returned)


def _merged(state: State, merge: Result) -> Update:
    if merge["error"]:
        return reply(state, joined(state), merge=merge)
    # Added here, because a model can't be trusted to pass on what is missing.
    apologies = _apologies(state)
    answer = "\n\n".join([merge["text"], *apologies])
    return reply(state, answer, None if apologies else merge["message_id"], merge)
