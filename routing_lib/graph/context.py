"""What the application says about a message."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from langgraph.runtime import get_runtime


def run_context() -> dict[str, Any]:
    """LangGraph's own `invoke(..., context=...)`. It may hold connections, so no turn keeps it."""
    try:
        context = getattr(get_runtime(), "context", None)
    except RuntimeError:  # a node that is called outside any graph
        return {}
    if is_dataclass(context):
        return {field.name: getattr(context, field.name) for field in fields(context)}
    return dict(context if isinstance(context, Mapping) else getattr(context, "__dict__", {}))


def plain(value: Any) -> Any:
    """A copy with Python's numbers in place of NumPy's, which a checkpointer refuses."""
    if type(value) is dict:
        return {plain(key): plain(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value
