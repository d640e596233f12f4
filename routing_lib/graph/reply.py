"""The end of a turn: one reply from the specialists' answers, and the output around it."""

from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import Runnable

from routing_lib.errors import InputTypeError
from routing_lib.graph.attempt import Guard
from routing_lib.graph.callbacks import muted
from routing_lib.graph.facts import check_merge
from routing_lib.graph.node import Node
from routing_lib.graph.state import Event, Result, State, Update, event, total

NO_ROUTE_REPLY = "Sorry, I'm not sure how to help with that. Could you tell me more?"
HOLDING_REPLY = "I've passed this to a colleague, who will get it to the right place."
MISSING_REPLY = "Sorry, we couldn't answer the {topic} part of your message. Please try again."
LATE_REPLY = "Sorry, the {topic} part of your message is taking longer than usual."
MERGE_PROMPT = (
    "Write one short chat reply to the customer that includes all {count} answers above. "
    "Keep every fact, number and question in them, and add nothing: no greeting or signature."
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

    async def run(self, state: State, blocking: bool) -> Update:
        answers, query = list(_responses(state).values()), state["turn"]["query"]
        if self.synthesizer is None or len(answers) < 2:
            return reply(state)
        # Muted, because the customer must not read a merge that is then rejected.
        with self.guard.attempt(blocking) as attempt, muted():
            await attempt.answer(self.synthesizer, _prompt(query, answers))
            check_merge(attempt.text, answers, query)
        return reply(state, merge=attempt.result)


def reply(state: State, merge: Result | None = None) -> Update:
    routes = state["routes"]
    results = {route: state["results"][route] for route in routes}
    errors = {route: result["error"] for route, result in results.items() if result["error"]}
    responses = _responses(state)
    paragraphs = _labelled(responses) if len(routes) > 1 else list(responses.values())
    events = [_event("answered", result, route=route) for route, result in results.items()]
    work = list(results.values())
    if merge:
        work.append(merge)
        events.append(_event("merged", merge))
        if merge["error"]:
            errors.setdefault("synthesizer", merge["error"])
        else:
            paragraphs = [merge["text"]]
    # Added here, because a model can't be trusted to pass on what is missing.
    paragraphs += [_apology(route, errors[route]) for route in routes if route not in responses]
    answer = "\n\n".join(paragraphs) or NO_ROUTE_REPLY
    if len(routes) > 1 and (not merge or merge["error"]):
        events.append(event("joined"))
    longest = max((result["usage"]["seconds"] for result in results.values()), default=0.0)
    seconds = longest + (merge["usage"]["seconds"] if merge else 0.0)
    # Under the id that it streamed with, the reply is not streamed a second time. But a cached
    # reply repeats its id, and would replace the earlier message.
    message_id = results[routes[0]]["message_id"] if len(routes) == 1 else None
    if message_id and any(message.id == message_id for message in state["messages"]):
        message_id = None
    return {
        "answer": answer,
        "responses": responses,
        "errors": state["errors"] | errors,
        "events": state["events"] + events,
        "usage": state["usage"] | {"answering": total([each["usage"] for each in work], seconds)},
        "messages": [AIMessage(answer, id=message_id, response_metadata={"routes": list(routes)})],
    }


def _responses(state: State) -> dict[str, str]:
    results = ((route, state["results"][route]) for route in state["routes"])
    return {route: result["text"] for route, result in results if not result["error"]}


def _labelled(responses: dict[str, str]) -> list[str]:
    return [f"{route[0].upper()}{_topic(route)[1:]}: {text}" for route, text in responses.items()]


def _apology(route: str, error: str) -> str:
    """Late work may still finish, so the customer is not asked to send that request again."""
    wording = LATE_REPLY if "Timeout" in error.partition(":")[0] else MISSING_REPLY
    return wording.format(topic=_topic(route))


def _topic(route: str) -> str:
    return route.replace("_", " ")


def _event(name: str, result: Result, **details: Any) -> Event:
    usage = result["usage"]
    details |= {"at": result["started"], "tools": result["tools"], "error": result["error"]}
    return event("failed" if result["error"] else name, **details, **usage)


def _prompt(query: str, answers: list[str]) -> list[HumanMessage]:
    numbered = [f"Answer {number}: {text}" for number, text in enumerate(answers, 1)]
    task = MERGE_PROMPT.format(count=len(answers))
    return [HumanMessage("\n\n".join([f"Customer: {query}", *numbered, task]))]
