"""Routing with a chat model. LangChain is imported only when `chat_model` builds one."""

from routing_lib.llm.providers import chat_model, model_is_set_up
from routing_lib.llm.router import LLMRouter

__all__ = ["LLMRouter", "chat_model", "model_is_set_up"]
