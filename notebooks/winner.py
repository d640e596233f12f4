"""The router that notebook 5 chooses. Run this file to print that notebook's comparison."""

import lineup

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


if __name__ == "__main__":
    result = compare(priced_routers(), lineup.support()[1])
    print("The support set is model-written and model-labelled.", result, sep="\n")
    print(
        f"Cost is at example prices: ${EXAMPLE_PRICES[0]:.2f} for a million tokens in and "
        f"${EXAMPLE_PRICES[1]:.2f} for a million out.\n"
        f"Winner on the validation rows, within ${MONTHLY_BUDGET} for {MONTHLY_QUERIES:,} "
        f"queries: {choose(result)}"
    )
