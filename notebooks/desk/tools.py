"""The few tools of each specialist."""

from langchain.tools import BaseTool, ToolRuntime, tool

from desk.shop import Shop

SIGN_IN = "The customer must sign in first."


def make_tools(shop: Shop) -> dict[str, list[BaseTool]]:
    @tool
    def look_up_orders(runtime: ToolRuntime) -> str:
        """List the customer's orders and charges."""
        if not (customer := _customer(runtime)):
            return SIGN_IN
        return "\n".join(map(_describe, shop.orders(customer))) or "There are no orders."

    @tool
    def refund_order(order_number: str, runtime: ToolRuntime) -> str:
        """Refund a double charge or a returned order."""
        if not (customer := _customer(runtime)):
            return SIGN_IN
        number = order_number.strip().upper()
        if cents := shop.refund(customer, number):
            return f"Refunded {_dollars(cents)} on order {number}."
        for order in shop.orders(customer):
            if order["number"] == number and order["refunded"]:
                return f"Order {number} was already refunded earlier. It cannot be refunded again."
            if order["number"] == number:
                return f"No refund is due. {_describe(order)}"
        return "This customer has no such order. Ask for the order number."

    @tool
    def search_logs(words: str, runtime: ToolRuntime) -> str:
        """Search the customer's error logs."""
        if not (customer := _customer(runtime)):
            return SIGN_IN
        return shop.search_logs(customer, words) or "The logs show nothing."

    @tool
    def open_ticket(summary: str, runtime: ToolRuntime) -> str:
        """Open a ticket for an engineer."""
        if not (customer := _customer(runtime)):
            return SIGN_IN
        return f"Ticket {shop.open_ticket(customer, summary)} is open."

    @tool
    def reset_password(runtime: ToolRuntime) -> str:
        """Email the customer a link to reset their password."""
        if not (customer := _customer(runtime)):
            return "Use 'Forgot password' on the sign-in page."
        shop.request_password_reset(customer)
        return "A reset link will go to the email address on the account."

    @tool
    def search_knowledge_base(words: str) -> str:
        """Search the company's policies."""
        return shop.search_articles(words) or "No article covers that."

    @tool
    def search_products(words: str) -> str:
        """Search the products, plans and prices."""
        return shop.search_products(words) or "We sell nothing like that."

    return {
        "billing": [look_up_orders, refund_order],
        "tech_support": [search_logs, open_ticket],
        "sales": [search_products],
        "orders": [look_up_orders],
        "account": [reset_password],
        "faq": [search_knowledge_base],
    }


def _customer(runtime: ToolRuntime) -> str | None:
    """Who is asking comes from the application's context. The model has no say in it."""
    return runtime.state.get("context", {}).get("customer")


def _describe(order: dict) -> str:
    times = {1: "once", 2: "twice"}.get(order["charges"], f"{order['charges']} times")
    refunded = f", refunded {_dollars(order['refunded'])}" if order["refunded"] else ""
    return (
        f"Order {order['number']}: {order['item']}, {order['status']}, "
        f"{_dollars(order['price'])} charged {times}{refunded}."
    )


def _dollars(cents: int) -> str:
    return f"${cents / 100:.2f}"
