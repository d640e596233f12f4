"""One piece of work whose failure must not end the turn."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic, time
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langgraph.errors import GraphBubbleUp, is_invalid_resume

from routing_lib.errors import SetupError
from routing_lib.graph.callbacks import Meter, Prices, callbacks_within
from routing_lib.graph.deadline import MAX_THREADS, Deadline
from routing_lib.graph.state import Result

logger = logging.getLogger("routing_lib.graph")


class Attempt(Deadline):
    """Set `text` to the answer. `result` is there once the attempt is over."""

    text = ""
    result: Result


@dataclass
class Guard:
    """Holds the attempts of one specialist, or of the synthesizer, to their limits."""

    name: str
    timeout: float | None
    prices: Prices
    threads: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MAX_THREADS))

    @contextmanager
    def attempt(self) -> Iterator[Attempt]:
        attempt, meter = Attempt(self.timeout, self.threads), Meter()
        started, failure = time(), None
        try:
            with callbacks_within() as callbacks:
                callbacks.add_handler(meter)
                yield attempt
        except (GraphBubbleUp, SetupError):  # `interrupt()` is the first kind
            raise
        except Exception as error:
            if is_invalid_resume(error):
                raise
            failure = report(self.name, error)
        finally:
            meter.closed = True
        streamed = [
            reply.id for reply in meter.replies.copy().values() if reply.text == attempt.text
        ]
        attempt.result = Result(
            text=attempt.text,
            error=failure,
            message_id=streamed[-1] if streamed and not failure else None,
            tools=list(meter.tools),
            started=started,
            usage=meter.usage(monotonic() - attempt.started, self.prices),
        )


def report(name: str, error: Exception) -> str:
    """Log the traceback, and give the one line that goes into the output."""
    if getattr(error, "status_code", None) == 401:  # the provider's message may quote the key
        error = PermissionError("The provider refused the key.")
    logger.warning("%s failed", name, exc_info=error)
    return f"{type(error).__name__}: {error}"


def text_of(returned: Any) -> str:
    """The answer in whatever a function, model, agent or subgraph returned."""
    answer = returned
    if isinstance(returned, dict):
        answer = returned.get("answer")
        if not answer and returned.get("messages"):
            [answer] = convert_to_messages(returned["messages"][-1:])
    if isinstance(answer, BaseMessage):
        # An agent ends on a tool's message when the tool has `return_direct`.
        answer = answer.text if isinstance(answer, AIMessage) or answer.type == "tool" else ""
    if not isinstance(answer, str):
        raise TypeError(
            "Expected a string, a message, or a dict with 'answer' or 'messages', "
            f"not this {type(returned).__name__}."
        )
    if not answer.strip():
        raise ValueError("The answer is empty.")
    return str(answer)
