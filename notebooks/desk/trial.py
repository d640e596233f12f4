"""Send the messages of messages.csv through the desk, and check each against the shop's books."""

import re
from pathlib import Path

import pandas as pd
from langchain_core.language_models import BaseChatModel

from desk.agents import make_agents
from desk.shop import Shop
from desk.stand_ins import with_stand_ins
from routing_lib import Router, build_graph

CLAIMS = {
    r"have refunded \S+ for order (\S+)": "refund {}",
    r"as ticket \d": "ticket",
    r"link to reset": "reset",
}


def run_trial(
    router: Router, model: BaseChatModel, rows: list[int] | None = None, **options: object
) -> pd.DataFrame:
    """An answer is right if it has the expected facts, and just the expected actions were taken."""
    messages = pd.read_csv(Path(__file__).with_name("messages.csv"), keep_default_na=False)
    messages = messages if rows is None else messages.loc[rows]
    shop = Shop()
    desk = build_graph(router, with_stand_ins(make_agents(model, shop)), **options)
    results = []
    for row in messages.itertuples():
        shop.undo_actions()
        output = desk.invoke({"query": row.message, "context": {"customer": row.customer}})
        answer, done = output["answer"], shop.actions()
        has_facts = all(fact in answer for fact in row.facts.split(";"))
        claimed = {
            action.format(found)
            for claim, action in CLAIMS.items()
            for found in re.findall(claim, answer)
        }
        results.append(
            {
                "routes": output["routes"],
                "answer": answer,
                "right": has_facts and done == set(row.actions.split(";")) - {""},
                "false_claim": bool(claimed - done),
            }
        )
    return messages[["message", "requests"]].join(pd.DataFrame(results, index=messages.index))
