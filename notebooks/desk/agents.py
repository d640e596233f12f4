"""An agent for each route of datasets/support.toml."""

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from desk.shop import Shop
from desk.tools import make_tools

PROMPTS = {
    "billing": "You are Lumora's billing agent. Look up orders, and refund a double charge.",
    "tech_support": "You are Lumora's tech support. Search the logs. Open a ticket if asked.",
    "sales": "You are Lumora's sales agent. Search the products for prices.",
    "orders": "You are Lumora's delivery agent. Look up the customer's orders.",
    "account": "You are Lumora's account agent. Reset the password if the customer is locked out.",
    "faq": "You answer questions on Lumora's policies. Search the knowledge base.",
}
STYLE = "Use a tool first, then tell the customer its result in one short sentence."


class DeskState(AgentState):
    """An agent is given each field of the handoff that its state names."""

    context: dict


def make_agents(model: BaseChatModel, shop: Shop) -> dict[str, Runnable]:
    return {
        route: create_agent(
            model,
            tools,
            system_prompt=f"{PROMPTS[route]} {STYLE}",
            state_schema=DeskState,
            middleware=[ModelCallLimitMiddleware(run_limit=5, exit_behavior="error")],
            name=route,
        )
        for route, tools in make_tools(shop).items()
    }
