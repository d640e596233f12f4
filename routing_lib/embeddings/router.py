"""The embedding router: the decision path over the embedding scorer."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import asdict
from types import EllipsisType
from typing import Any, Self, cast

from routing_lib.checks import Labels
from routing_lib.embeddings.encoder import Embeddings, Encoder, Memory
from routing_lib.embeddings.prototypes import Prototypes
from routing_lib.embeddings.scorer import EmbeddingScorer
from routing_lib.router import Router
from routing_lib.routes import Routes, RouteTable
from routing_lib.scored import ScoredRouter
from routing_lib.tfidf import TfidfRouter, TfidfScorer
from routing_lib.tfidf.table import Table


class EmbeddingRouter(ScoredRouter):
    """Routes by meaning, with any LangChain `Embeddings` or else a small local model.

    The other settings are those of `TfidfRouter`.
    """

    scorer: EmbeddingScorer

    def __init__(
        self,
        routes: Routes = (),
        embeddings: Embeddings | None = None,
        *,
        default: str | EllipsisType | None = ...,
        out_of_scope_share: float | None = None,
        max_routes: int | None = None,
    ) -> None:
        super().__init__(
            routes,
            scorer=EmbeddingScorer(Encoder(embeddings)),
            default=default,
            out_of_scope_share=out_of_scope_share,
            max_routes=max_routes,
        )
        self.embeddings = embeddings
        self._memory: Memory | None = None

    def fit(
        self,
        queries: Iterable[str],
        labels: Labels,
        *,
        unlabelled: Iterable[str] | None = None,
        inferred: Iterable[bool] | None = None,
    ) -> Self:
        """Each text is embedded once, however many folds it is in."""
        encoder = copy(self.scorer.encoder)
        encoder.memory, self._memory = {} if self._memory is None else self._memory, None
        self.scorer = EmbeddingScorer(encoder, self.scorer.words)
        try:
            return super().fit(queries, labels, unlabelled=unlabelled, inferred=inferred)
        finally:
            encoder.memory = None

    def after(self, earlier: Sequence[Router]) -> Self:
        """This router as a hybrid's stage. After a `TfidfRouter`, it adds TF-IDF's scores.

        It also takes that stage's routes and settings, where it has none of its own.
        """
        stage = copy(self)
        stage._memory = {}  # shared by the copies that one fit of the hybrid makes
        for router in earlier:
            if isinstance(router, TfidfRouter):
                stage.scorer = EmbeddingScorer(self.scorer.encoder, TfidfScorer())
                if not self.specialists:
                    stage.routes = stage.table = router.routes
                if self.out_of_scope_share is None:
                    stage.out_of_scope_share = router.out_of_scope_share
                stage.max_routes = self.max_routes or router.max_routes
        return stage

    def to_state(self) -> dict[str, Any]:
        scorer = cast(EmbeddingScorer, self.path.scorer)
        return self.path_state() | {
            "model": scorer.encoder.model,
            "origin": scorer.encoder.origin,
            "prototypes": asdict(scorer.prototypes),
            "terms": scorer.words and scorer.words.table.to_state(),
        }

    @classmethod
    def from_state(cls, table: RouteTable, state: Any, embeddings: Any, **_: Any) -> Self:
        router = cls(table, embeddings)
        router.scorer.encoder.check_is(state["model"], state["origin"])
        scorer = EmbeddingScorer(router.scorer.encoder)
        scorer.prototypes = Prototypes(**state["prototypes"])
        if state["terms"]:
            router.scorer.words, scorer.words = TfidfScorer(), TfidfScorer()
            scorer.words.table = Table.from_state(state["terms"], len(router.specialists))
        return router.restore_path(state, scorer)
