"""The router that notebook 5 chooses. Run this file to see it chosen and put to work."""

import lineup
import recorded

from routing_lib import LLMRouter, compare

EXAMPLE_PRICES = (0.15, 0.60)
"""US dollars for a million input and output tokens: an example, and no provider's quote."""

MONTHLY_QUERIES = 1_000_000
MONTHLY_BUDGET = 50
"""US dollars. A budget in money, unlike one in seconds, picks the same router on any machine."""


def priced_routers():
    """The four fitted routers, with every LLM charging the example prices."""
    routers = lineup.support_routers()
    for router in [routers["llm"], *routers["hybrid"].stages]:
        if isinstance(router, LLMRouter):
            router.prices = EXAMPLE_PRICES
    return routers


def choose(comparison):
    """The name of the most accurate router on the validation rows that is within the budget."""
    return comparison.winner(max_cost_per_1000=1000 * MONTHLY_BUDGET / MONTHLY_QUERIES)


def winner():
    """That router, fitted."""
    routers, (_, data) = priced_routers(), lineup.support()
    return routers[choose(compare(routers, data, split="validation"))]


def main():
    from desk import Shop, make_agents

    from routing_lib import build_graph

    result = compare(priced_routers(), lineup.support()[1])
    name = choose(result)
    print("\nThe support set is model-written and model-labelled.", result, sep="\n")
    print(
        f"Cost is at example prices: ${EXAMPLE_PRICES[0]:.2f} for a million tokens in and "
        f"${EXAMPLE_PRICES[1]:.2f} for a million out.\n"
        f"Winner on the validation rows, within ${MONTHLY_BUDGET} for {MONTHLY_QUERIES:,} "
        f"queries: {name}"
    )
    model = recorded.answer_model("desk", temperature=0, max_tokens=120)
    graph = build_graph(result.routers[name], make_agents(model, Shop()), timeout=recorded.PATIENCE)
    query = "I was charged twice and now the app won't work"
    output = graph.invoke({"query": query, "context": {"customer": "ada"}})
    print(f"\nThe graph, with {name} routing and {model.model_name} answering:")
    print(f"\nCustomer: {query}\n\n{output['answer']}\n")


if __name__ == "__main__":
    main()
