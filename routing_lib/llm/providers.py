"""A `ChatOpenAI` for the endpoint that the user chose, with that endpoint's key and no other."""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from routing_lib.errors import SetupError, needs_extra

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI

BASE_URL, MODEL, API_KEY = "ROUTING_LIB_BASE_URL", "ROUTING_LIB_MODEL", "ROUTING_LIB_API_KEY"
HOW_TO_GO_LIVE = f"set {BASE_URL}, {MODEL} and {API_KEY}, or put them in .env (see docs/llm.md)"
NO_KEY = "no-key"
"""Given no key at all, `ChatOpenAI` would send `OPENAI_API_KEY` to any endpoint."""
TIMEOUT = 60
"""Seconds for one request. `LLMRouter` puts its deadline in the place of this default."""

_OPENAI = "https://api.openai.com"
_USUAL_KEYS = {_OPENAI: "OPENAI_API_KEY", "https://openrouter.ai": "OPENROUTER_API_KEY"}


def chat_model(
    model: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    **options: Any,
) -> ChatOpenAI:
    """A client for OpenAI, OpenRouter, Ollama, vLLM, llama.cpp or any server like them.

    What is left out comes from the environment or `.env`. `options` go to `ChatOpenAI`.
    """
    model, base_url = model or setting(MODEL), base_url or setting(BASE_URL)
    if not model or not base_url:
        raise SetupError(f"No LLM is set up: {HOW_TO_GO_LIVE}.")
    if not base_url.startswith(("http://", "https://")):
        raise SetupError(f"The base URL ({BASE_URL}) must start with http:// or https://.")
    if os.environ.get("OPENAI_CUSTOM_HEADERS") and _origin(base_url) != _OPENAI:
        raise SetupError("Unset OPENAI_CUSTOM_HEADERS, or they would go to another provider.")
    with needs_extra("llm"):
        from langchain_openai import ChatOpenAI
        from pydantic import SecretStr

    key = SecretStr(api_key or _key_for(base_url))
    # With socket options of its own, the client warns of any proxy variable.
    options = {"timeout": TIMEOUT, "stream_usage": True, "http_socket_options": (), **options}
    return ChatOpenAI(model=model, base_url=base_url, api_key=key, **options)


def model_is_set_up() -> bool:
    """Whether the user has chosen to go live. A key alone is no such choice."""
    return bool(setting(MODEL))


def setting(name: str) -> str:
    """A variable of the environment, even a blank one, or else of the nearest `.env`."""
    return next(((source[name] or "").strip() for source in _sources() if name in source), "")


def _sources() -> list[Mapping[str, str | None]]:
    if not find_spec("dotenv"):  # the command line asks even without the llm extra
        return [os.environ]
    from dotenv import dotenv_values, find_dotenv

    return [os.environ, dotenv_values(find_dotenv(usecwd=True), encoding="utf-8-sig")]


def _key_for(base_url: str) -> str:
    origin = _origin(base_url)
    for source in _sources():
        # A key belongs to the URL written beside it, which an override may have replaced.
        if (key := source.get(API_KEY)) and _origin(source.get(BASE_URL) or "") == origin:
            return key.strip()
    if origin not in _USUAL_KEYS:
        return NO_KEY
    if key := setting(_USUAL_KEYS[origin]):
        return key
    raise SetupError(f"{origin} needs a key: set {API_KEY} beside {BASE_URL}.")


def _origin(url: str) -> str:
    parts = urlsplit(url.strip())
    return f"{parts.scheme}://{parts.netloc}".lower()
