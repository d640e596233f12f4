"""Small routers, specialists and scripted models for the graph's tests."""

import asyncio
import json
import re
from collections.abc import Callable

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from routing_lib import Decision, Router, build_graph

ROUTES = ["billing", "tech_support", "faq"]
USAGE = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
PATIENCE = 20
"""Seconds after which a test that waits for another thread gives up."""


class NamedRouter(Router):
    """Chooses the routes that the query names. "hmm" makes it unsure, and "boom" raise."""

    def choose(self, query, context):
        if "boom" in query:
            raise ConnectionError("the router is down")
        named = [word for word in query.split() if word in self.specialists]
        if "hmm" in query:
            return Decision(named, "unsure", scores={"billing": 0.4, "faq": 0.3})
        return named


class FixedRouter(Router):
    def __init__(self, routes, decision, **options):
        super().__init__(routes, **options)
        self.decision, self.contexts = decision, []

    def choose(self, query, context):
        self.contexts.append(context)
        return Decision(**self.decision.to_dict())


class ScriptedModel(BaseChatModel):
    """Replies with `script(messages)`, and streams it word by word."""

    script: Callable
    model_name: str = "scripted"
    _llm_type = property(lambda self: "scripted")

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **kwargs):
        reply = self.script(messages)
        message = AIMessage(reply, usage_metadata=USAGE) if isinstance(reply, str) else reply
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _stream(self, messages, *args, **kwargs):
        message = self._generate(messages).generations[0].message
        for word in re.findall(r"\S+\s*", message.text):
            yield ChatGenerationChunk(message=AIMessageChunk(word))
        calls = [{**call, "args": json.dumps(call["args"])} for call in message.tool_calls]
        last = AIMessageChunk("", tool_call_chunks=calls, usage_metadata=message.usage_metadata)
        yield ChatGenerationChunk(message=last)


def saying(reply):
    return ScriptedModel(script=lambda messages: reply)


def calling(tool, **arguments):
    """A model that calls one tool and then repeats its result."""

    def script(messages):
        if messages[-1].type == "tool":
            return messages[-1].text
        call = {"name": tool, "args": arguments, "id": "call"}
        return AIMessage("", tool_calls=[call], usage_metadata=USAGE)

    return ScriptedModel(script=script)


def echo(handoff):
    return f"{handoff.route} got {handoff.query}"


def broken(_):
    raise KeyError("secret_table")


def desk(specialists=None, router=None, **options):
    specialists = dict.fromkeys(ROUTES, echo) | (specialists or {})
    return build_graph(router or NamedRouter(ROUTES), specialists, **options)


def thread(name="one"):
    return {"configurable": {"thread_id": name}}


def invoke(graph, *arguments, **options):
    return graph.invoke(*arguments, **options)


def ainvoke(graph, *arguments, **options):
    return asyncio.run(graph.ainvoke(*arguments, **options))


both_ways = pytest.mark.parametrize("run", [invoke, ainvoke])
