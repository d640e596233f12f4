"""What an LLM's tokens cost."""

from typing import Any

from routing_lib.errors import InputError

AMOUNTS = ("llm_calls", "input_tokens", "output_tokens", "cost")

Price = tuple[float, float]
"""US dollars for a million input tokens, and for a million output tokens."""


def check_price(price: object) -> None:
    match price:
        case None:
            return
        case [int() | float() as read, int() | float() as written] if read >= 0 and written >= 0:
            return
    raise InputError(f"The prices are dollars for a million (input, output) tokens, not {price!r}.")


def cost_of(read: int, written: int, price: Price | None) -> float | None:
    return None if price is None else (read * price[0] + written * price[1]) / 1e6


def add_up(*amounts: Any) -> Any:
    """A sum of calls, tokens or dollars. One unknown, `None`, makes it unknown."""
    return None if None in amounts else sum(amounts)
