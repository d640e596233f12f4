"""The contract that every router keeps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from time import perf_counter
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from routing_lib.checks import (
    Context,
    Labels,
    check_context,
    check_queries,
    check_query,
    check_rows,
)
from routing_lib.decision import Decision, html_table
from routing_lib.errors import (
    InputError,
    NoRouteError,
    RoutingError,
    RoutingFailedError,
    needs_extra,
)
from routing_lib.routes import Routes, RouteTable, as_table

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

Choice = Decision | Sequence[str] | str | None
Result = TypeVar("Result")


class Router(ABC):
    """Subclass this and write `choose`; validation, batches and async come with it.

    `default` is the route for a query that fits nothing. Left out, it is the route table's
    default, or "general".
    """

    costly = False
    """Whether a call costs money or seconds. A hybrid's `budget` limits such calls."""
    concurrency = 1
    """How many queries a costly router may be asked at once."""
    calibrated = False
    """Whether its confidence is a true chance. If not, a hybrid measures what it is worth."""

    def __init__(self, routes: Routes = (), *, default: str | EllipsisType | None = ...) -> None:
        table = as_table(routes)
        self.table = table if default is ... else replace(table, default=default)

    @abstractmethod
    def choose(self, query: str, context: Context) -> Choice:
        """Return route names best first, nothing if none fits, or a whole `Decision`.

        The query is a string that is not blank, and the context may be empty.
        """

    @property
    def table(self) -> RouteTable:
        return self._table

    @table.setter
    def table(self, table: RouteTable) -> None:
        self._table = table
        self.default = table.default
        self.specialists = {route.name: route for route in table if route.name != table.default}

    @property
    def name(self) -> str:
        """What `Decision.stage` calls this router: "keyword" for `KeywordRouter`."""
        return type(self).__name__.removesuffix("Router").lower()

    def fit(self, queries: Iterable[str], labels: Labels) -> Self:
        """Learn from a name or a list of names for each query. Here, only check them."""
        check_rows(queries, labels, self.specialists, self.default)
        return self

    def classify(self, query: str, context: Context | None = None) -> list[str]:
        """The routes for `query`: known, unique, best first and never empty.

        If routing fails, this raises `RoutingFailedError`, where `decide` returns the failure.
        """
        return self._routes_of(self.decide(query, context))

    def classify_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[list[str]]:
        return self._routes_of_each(self.decide_unexplained(queries, context))

    def decide(self, query: str, context: Context | None = None) -> Decision:
        """The routes for `query`, with how they were reached."""
        check_query(query)
        context, started = check_context(context), perf_counter()
        choice = self.choose(query, context) if query.strip() else self._blank()
        return self._finish(choice, started)

    def decide_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        return self.decide_each(lambda query: self.decide(query, context), check_queries(queries))

    def decide_each(self, decide: Callable[[str], Decision], queries: list[str]) -> list[Decision]:
        """A batch of one call a query. A costly router's calls overlap, and outlive an error."""
        if not self.costly:
            return list(map(decide, queries))
        from routing_lib.threads import map_in_threads  # slow to import

        with self._kept_on_error(len(queries)) as decisions:

            def work(row: int) -> None:
                decisions[row] = decide(queries[row])

            map_in_threads(work, range(len(queries)), self.concurrency)
        return decisions

    def decide_unexplained(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        """`decide_batch`, but free to leave out `scores`, `evidence`, `parts` and `seconds`.

        Override it where explaining is slow. A hybrid's `classify` calls it with one query, and
        its `classify_batch` with many.
        """
        return self.decide_batch(queries, context)

    async def aclassify(self, query: str, context: Context | None = None) -> list[str]:
        return self._routes_of(await self.adecide(query, context))

    async def aclassify_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[list[str]]:
        return await _in_thread(self.classify_batch, queries, context)

    async def adecide(self, query: str, context: Context | None = None) -> Decision:
        check_query(query)
        context, started = check_context(context), perf_counter()
        choice = await self.achoose(query, context) if query.strip() else self._blank()
        return self._finish(choice, started)

    async def adecide_batch(
        self, queries: Iterable[str], context: Context | None = None
    ) -> list[Decision]:
        return await _in_thread(self.decide_batch, queries, context)

    async def achoose(self, query: str, context: Context) -> Choice:
        """`choose` for async callers. It runs in a thread, because `choose` may block."""
        return await _in_thread(self.choose, query, context)

    def as_runnable(self) -> Runnable[str, list[str]]:
        """This router as a LangChain `Runnable` from a query to its routes."""
        with needs_extra("llm"):
            from langchain_core.runnables import RunnableLambda

        return RunnableLambda(self.classify, afunc=self.aclassify, name=self.name)

    def save(self, path: str | PathLike[str]) -> None:
        """Write this router to one file, which `load_router` reads."""
        from routing_lib.archive import save_router

        save_router(self, path)

    def _blank(self) -> Decision:
        return Decision([], stage=self.name)

    @contextmanager
    def _kept_on_error(self, count: int) -> Iterator[list[Decision]]:
        """A decision for each row to replace. Whatever stops the batch, even Ctrl-C, gets them."""
        decisions = [
            self._finish(Decision([], "failed", error="the batch was stopped"), perf_counter())
            for _ in range(count)
        ]
        try:
            yield decisions
        except BaseException as error:
            vars(error)["decisions"] = list(decisions)
            raise

    def _finish(self, choice: Choice, started: float) -> Decision:
        """Hold whatever `choose` returned to the contract."""
        if isinstance(choice, Decision):
            decision = choice
        else:
            names = [] if choice is None else [choice] if isinstance(choice, str) else list(choice)
            decision = Decision(names)
        chosen = [str(name) for name in dict.fromkeys(decision.routes) if name != self.default]
        for name in chosen:
            if name not in self.specialists:
                raise InputError(f"{type(self).__name__} chose {name!r}, which is not a route.")
        if not chosen and decision.outcome == "matched":
            decision.outcome = "out_of_scope"
        decision.routes = chosen if chosen or self.default is None else [self.default]
        if not decision.stage:
            decision.stage = self.name
            decision.costly = self.costly and decision.outcome != "failed"
        decision.seconds = decision.seconds or perf_counter() - started
        return decision

    def _routes_of(self, decision: Decision) -> list[str]:
        return self._routes_of_each([decision])[0]

    def _routes_of_each(self, decisions: list[Decision]) -> list[list[str]]:
        """The routes, or else an error that keeps every decision, since some were paid for."""
        error: RoutingError
        if failed := [decision for decision in decisions if decision.outcome == "failed"]:
            share = f" for {len(failed):,} of {len(decisions):,} queries" * (len(decisions) > 1)
            error = RoutingFailedError(f"Routing failed{share}: {failed[0].error}")
        elif all(routes := [decision.routes for decision in decisions]):
            return routes
        else:
            error = NoRouteError("No route fits, and this router has default=None.")
        error.decisions = decisions
        raise error

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.specialists)} routes, default {self.default!r}>"

    def _repr_html_(self) -> str:
        rows = [[route.name, route.description] for route in self.table]
        return html_table(repr(self).strip("<>"), ["route", "description"], rows)


async def _in_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    import asyncio  # slow to import, and only async callers need it

    return await asyncio.to_thread(function, *arguments)
