"""The few tools of each specialist. What a tool returns is what the customer reads."""

from collections.abc import Callable
from functools import wraps
from typing import Literal

from langchain.tools import BaseTool, ToolRuntime, tool

from desk.shop import Shop
from routing_lib.graph import find_entities

DEVICES = ["app", "camera", "doorbell", "thermostat"]


class CannotHelpError(Exception):
    """Raised by a tool, with the reason in words for the customer."""


def final_tool(function: Callable[..., str]) -> BaseTool:
    """A tool that ends the agent's run, so that the model is not asked to retell its result."""

    @wraps(function)
    def answer(**arguments: object) -> str:
        try:
            return function(**arguments)
        except CannotHelpError as reason:
            return str(reason)

    return tool(answer, return_direct=True)


def make_tools(shop: Shop) -> dict[str, list[BaseTool]]:
    policies, products = shop.policies(), shop.products()

    @final_tool
    def refund(runtime: ToolRuntime) -> str:
        """Refund a double charge or a returned item. Finds the order itself."""
        customer, orders = _customer(runtime), _orders_meant(shop, runtime)
        paid = [
            f"We have refunded {_dollars(cents)} for {_name(order)}, which was {_why_owed(order)}."
            for order in orders
            if (cents := shop.refund(customer, order["number"]))
        ]
        return " ".join(paid or ["No refund is due.", *map(_charges, orders)])

    @final_tool
    def list_charges(runtime: ToolRuntime) -> str:
        """Say how much the customer paid."""
        return " ".join(map(_charges, _orders_meant(shop, runtime)))

    @final_tool
    def track_order(runtime: ToolRuntime) -> str:
        """Say where an order is and when it arrives. Finds the order itself."""
        orders = _orders_meant(shop, runtime)
        return " ".join(f"Your {_name(order)} is {order['status']}." for order in orders)

    @final_tool
    def check_logs(runtime: ToolRuntime) -> str:
        """Find the cause of a fault, and its fix."""
        faults = shop.faults(_customer(runtime))
        named = [device for device in DEVICES if device in runtime.state["part"].lower()]
        found = [faults[device] for device in named or faults if device in faults]
        return " ".join(found) or "Your logs show no such fault. Shall we ask an engineer to look?"

    @final_tool
    def reset_password(runtime: ToolRuntime) -> str:
        """Reset the password of a customer who is locked out or cannot sign in."""
        if not runtime.state["context"].get("customer"):
            return "Please use 'Forgot password' on the sign-in page."
        shop.request_password_reset(_customer(runtime))
        return "A link to reset your password is on its way to the email address on your account."

    @final_tool
    def look_up_price(product: Literal[*products]) -> str:
        """Give the price of one product."""
        return products[product]

    @final_tool
    def look_up_policy(topic: Literal[*policies]) -> str:
        """Give the company's policy."""
        return policies[topic]

    @final_tool
    def open_ticket(runtime: ToolRuntime) -> str:
        """Pass any other request to a person."""
        number = shop.open_ticket(_customer(runtime), runtime.state["query"])
        return f"We have passed this to a colleague as ticket {number}. They will write to you."

    return {
        "billing": [refund, list_charges, open_ticket],
        "tech_support": [check_logs, open_ticket],
        "sales": [look_up_price, open_ticket],
        "orders": [track_order, open_ticket],
        "account": [reset_password, open_ticket],
        "faq": [look_up_policy, open_ticket],
    }


def _customer(runtime: ToolRuntime) -> str:
    """Who is asking comes from the application's context. The model has no say in it."""
    if customer := runtime.state["context"].get("customer"):
        return customer
    raise CannotHelpError("Please sign in first, so that we can find your account.")


def _orders_meant(shop: Shop, runtime: ToolRuntime) -> list[dict]:
    """Those that the customer gave by number or by item, or else all of theirs.

    They are read from the customer's words, because a model that lacks a number makes one up.
    """
    orders, words = shop.orders(_customer(runtime)), runtime.state["part"]
    if not orders:
        raise CannotHelpError("There are no orders on your account.")
    if numbers := find_entities(words.upper())["order_numbers"]:
        if found := [order for order in orders if order["number"] in numbers]:
            return found
        raise CannotHelpError(f"We can't find order {' or '.join(numbers)} on your account.")
    return [order for order in orders if order["item"] in words.lower()] or orders


def _name(order: dict) -> str:
    return f"order {order['number']} ({order['item']})"


def _why_owed(order: dict) -> str:
    return "returned" if order["status"] == "returned" else f"charged {_times(order)}"


def _charges(order: dict) -> str:
    back = f", and {_dollars(order['refunded'])} was refunded earlier" if order["refunded"] else ""
    return f"Your {_name(order)} was charged {_dollars(order['price'])} {_times(order)}{back}."


def _times(order: dict) -> str:
    return {1: "once", 2: "twice"}.get(order["charges"], f"{order['charges']} times")


def _dollars(cents: int) -> str:
    return f"${cents / 100:.2f}"
