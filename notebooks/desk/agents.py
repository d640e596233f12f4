"""A specialist for each route of datasets/support.toml. The model picks a tool, and no more."""

from itertools import takewhile

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelCallLimitMiddleware,
    ModelRequest,
    ModelResponse,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, get_buffer_string
from langchain_core.runnables import Runnable, RunnableLambda
from langgraph.constants import TAG_NOSTREAM

from desk.shop import Shop
from desk.tools import make_tools

PROMPT = "You work at a shop's help desk. Answer each request with one tool call and no text."
NOTHING_DONE = "We haven't changed anything. Could you tell us more about what you need?"
GENERAL = (
    "Thank you for writing. I can help with your bills, orders, devices and account, "
    "and with questions on our prices and policies."
)


class DeskState(AgentState):
    """An agent is given each field of the handoff that its state names."""

    query: str
    part: str
    context: dict
    answer: str


class OnlyToolsSpeak(AgentMiddleware):
    """The model's own words are dropped, since they may tell of things that it never did."""

    def wrap_model_call(self, request, handler) -> ModelResponse:
        return _without_words(handler(_history_as_note(request)))

    async def awrap_model_call(self, request, handler) -> ModelResponse:
        return _without_words(await handler(_history_as_note(request)))

    def after_agent(self, state: DeskState, runtime) -> dict[str, str]:
        this_run = list(takewhile(lambda m: m.type != "human", reversed(state["messages"])))[::-1]
        results = [m.text for m in this_run if m.type == "tool" and m.status == "success"]
        return {"answer": " ".join(dict.fromkeys(results)) or NOTHING_DONE}


def _history_as_note(request: ModelRequest) -> ModelRequest:
    """Shown earlier replies as its own, a small model copies them and calls no tool."""
    *history, latest = request.messages
    if not history:
        return request
    earlier = get_buffer_string(history[-4:], human_prefix="Customer", ai_prefix="Desk")
    note = f"{latest.text}\n\n(For context only, this came before:\n{earlier})"
    return request.override(messages=[HumanMessage(note)])


def _without_words(response: ModelResponse) -> ModelResponse:
    return ModelResponse([reply.model_copy(update={"content": ""}) for reply in response.result])


def make_agents(model: BaseChatModel, shop: Shop) -> dict[str, Runnable]:
    unstreamed = model.model_copy(update={"tags": [TAG_NOSTREAM]})
    agents = {
        route: create_agent(
            unstreamed,
            tools,
            system_prompt=PROMPT,
            state_schema=DeskState,
            middleware=[ModelCallLimitMiddleware(run_limit=1), OnlyToolsSpeak()],
            name=route,
        )
        for route, tools in make_tools(shop).items()
    }
    return agents | {"general": RunnableLambda(lambda handoff: GENERAL)}
