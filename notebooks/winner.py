"""Compare the four routers, choose one on the validation rows, and put it to work in the graph."""

from pathlib import Path

import recorded
from desk import Shop, make_agents, with_stand_ins

from routing_lib import (
    HybridRouter,
    KeywordRouter,
    TfidfRouter,
    build_graph,
    compare,
    read_queries,
    read_routes,
)

DATASETS = Path(__file__).parent.parent / "datasets"
QUERY = "I was charged twice and now the app won't work"

EXAMPLE_PRICES = (0.15, 0.60)
"""US dollars for a million input and output tokens: an example, and no provider's quote."""


def main():
    routes, data = read_routes(DATASETS / "support.toml"), read_queries(DATASETS / "support.csv")
    train = data[data["split"] == "train"]
    llm = recorded.llm_router(routes, "support", prices=EXAMPLE_PRICES)
    hybrid = HybridRouter([KeywordRouter(routes), TfidfRouter(routes), llm])
    hybrid.fit(train["query"], train["routes"])
    routers = {router.name: router for router in [*hybrid.stages, hybrid]}

    result = compare(routers, data)
    name = result.winner()
    print("\nThe support set is model-written and model-labelled.", result, sep="\n")
    print(
        f"Cost is at example prices: ${EXAMPLE_PRICES[0]:.2f} for a million tokens in and "
        f"${EXAMPLE_PRICES[1]:.2f} for a million out.\n"
        f"Most accurate on the validation rows: {name}"
    )

    model, shop = recorded.answer_model("desk"), Shop()
    agents = with_stand_ins(make_agents(model, shop))
    graph = build_graph(routers[name], agents, timeout=recorded.PATIENCE)
    output = graph.invoke({"query": QUERY, "context": {"customer": "ada"}})
    print(f"\nThe graph, with {name} routing and {model.model_name} choosing the tools:")
    print(f"\nCustomer: {QUERY}\n\n{output['answer']}\n")
    print(f"In the shop's database: {', '.join(sorted(shop.actions())) or 'no change'}\n")


if __name__ == "__main__":
    main()
