"""The TF-IDF router: the decision path over the TF-IDF scorer."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Self, cast

from routing_lib.checks import Context
from routing_lib.router import Choice
from routing_lib.routes import Routes, RouteTable
from routing_lib.scored import ScoredRouter
from routing_lib.tfidf.format1 import upgraded
from routing_lib.tfidf.scorer import TfidfScorer
from routing_lib.tfidf.table import Table


class TfidfRouter(ScoredRouter):
    """Routes by word weights that it learns from labelled queries, or from the routes alone.

    `out_of_scope_share` is the part of live traffic that is expected to fit no route; left out,
    `fit` chooses it. `max_routes` limits the routes of one query.
    """

    def __init__(
        self,
        routes: Routes = (),
        *,
        default: str | EllipsisType | None = ...,
        out_of_scope_share: float | None = None,
        max_routes: int | None = None,
    ) -> None:
        super().__init__(
            routes,
            scorer=TfidfScorer(),
            default=default,
            out_of_scope_share=out_of_scope_share,
            max_routes=max_routes,
        )

    async def achoose(self, query: str, context: Context) -> Choice:
        if self._path is None or len(query) > 1_000:
            return await super().achoose(query, context)
        return self.choose(query, context)  # quicker than handing it to a thread

    def to_state(self) -> dict[str, Any]:
        table = cast(TfidfScorer, self.path.scorer).table
        return self.path_state() | {"terms": table.to_state()}

    @classmethod
    def from_state(cls, table: RouteTable, state: Mapping[str, Any], **_: Any) -> Self:
        state = upgraded(state) if "judge" in state else state
        router, scorer = cls(table), TfidfScorer()
        scorer.table = Table.from_state(state["terms"], len(router.specialists))
        return router.restore_path(state, scorer)
