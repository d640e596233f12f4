"""From a model's reply to routes, or to the reason why it holds none."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

import regex

from routing_lib.prices import Price, cost_of

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

    from routing_lib.llm.prompt import Message

RECORDED_SECONDS = "x-recorded-seconds"
"""The header in which a replayed reply tells how long the real one took."""
SMALLEST_CONTEXT = 1000
"""Tokens. A lower count is no sign of a cut: some servers leave out the part that was cached."""

# Tokenizers split text into such pieces first, so each piece takes at least one token.
_PIECE = regex.compile(
    r"[^\w\n]?(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,4}|[\p{L}\p{M}_]{1,20})"
    r"|\d{1,3}|[^\w\s]+"
)
ROUTES_KEY = re.compile(r'"routes"\s*:\s*')
_ENDING_KEYS = ("normalized_finish_reason", "finish_reason", "done_reason")
_CUT_OFF = {"length", "context_exceeded", "error", "incomplete"}
_THOUGHTS = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.DOTALL)


class BadReplyError(Exception):
    """The message never quotes the reply, which may repeat a customer's words."""


def why_incomplete(message: AIMessage) -> str | None:
    """Whether any client's reply was cut off, filtered or refused, in words for a log."""
    metadata = message.response_metadata
    endings = {str(metadata.get(key)) for key in _ENDING_KEYS}
    if "refusal" in endings or any(block["type"] == "refusal" for block in message.content_blocks):
        return "the model refused"
    if "content_filter" in endings:
        return "the provider's filter refused it"
    return "the reply was cut off" if endings & _CUT_OFF else None


def usage_of(reply: AIMessage | None, price: Price | None) -> dict[str, Any]:
    """What one call used. `None` is unknown, as for a call that got no reply."""
    if reply is None or not reply.usage_metadata:
        return {"llm_calls": 1, "input_tokens": None, "output_tokens": None, "cost": None}
    read, written = reply.usage_metadata["input_tokens"], reply.usage_metadata["output_tokens"]
    cost = cost_of(read, written, price)
    return {"llm_calls": 1, "input_tokens": read, "output_tokens": written, "cost": cost}


def check_prompt_was_read(messages: list[Message], tokens_read: int | None) -> None:
    """Ollama cuts a prompt to its context without a word. Only the count of tokens shows it."""
    if tokens_read is None or tokens_read < SMALLEST_CONTEXT:
        return
    fewest = sum(1 + len(_PIECE.findall(text)) for _, text in messages)
    if tokens_read < 0.95 * fewest:
        raise BadReplyError(
            f"the server cut the prompt short, to {tokens_read:,} of at least {fewest:,} tokens: "
            "give the model a longer context"
        )


def read_reply(reply: AIMessage, allowed: list[str], nothing: str) -> list[str]:
    """The allowed names that the reply gives. An empty list in it stands for `nothing`."""
    if reason := why_incomplete(reply):
        raise BadReplyError(reason)
    if not reply.text.strip():
        raise BadReplyError("the reply is empty")
    answers = _answers(_THOUGHTS.sub("", reply.text))
    if not answers:
        raise BadReplyError('the reply holds no JSON with "routes"')
    spelling = {name.casefold(): name for name in allowed} | {name: name for name in allowed}
    choices = []
    for answer in answers:
        names = (spelling.get(n) or spelling.get(n.strip().casefold()) for n in answer or [nothing])
        if known := list(dict.fromkeys(filter(None, names))):
            choices.append(known)
    if not choices:
        raise BadReplyError("the reply names only unknown routes")
    if any(set(choice) != set(choices[-1]) for choice in choices):
        raise BadReplyError("the reply holds several answers that disagree")
    return choices[-1]


def _answers(text: str) -> list[list[str]]:
    """Each value of "routes", whatever fences or prose stand around it."""
    answers = []
    for key in ROUTES_KEY.finditer(text):
        try:
            value, _ = json.JSONDecoder().raw_decode(text, key.end())
        except (ValueError, RecursionError):
            if ROUTES_KEY.search(text, key.end()):
                continue  # a sketch of the format, ahead of the answer
            raise BadReplyError("the reply's JSON is broken or cut off") from None
        names = value if isinstance(value, list) else [value]
        if not all(isinstance(name, str) for name in names):
            raise BadReplyError('"routes" in the reply is not a list of names')
        answers.append(names)
    return answers
