"""Calls to a stage, behind a circuit breaker so that queries do not each wait out an outage."""

import logging
from dataclasses import replace
from threading import Lock
from time import monotonic

from routing_lib.checks import Context
from routing_lib.decision import Decision
from routing_lib.errors import SetupError
from routing_lib.router import Router

FAILURES_TO_OPEN = 3
PAUSE_SECONDS = 30.0

logger = logging.getLogger("routing_lib.hybrid")


class Caller:
    """Whatever goes wrong in a costly router, short of a `SetupError`, is a failed decision.

    After a run of failures, one call is let through each pause, until one succeeds.
    """

    def __init__(self, router: Router) -> None:
        self._router, self._lock = router, Lock()
        self._failures, self._next_try = 0, 0.0

    def __reduce__(self) -> tuple[type["Caller"], tuple[Router]]:
        return Caller, (self._router,)  # a copy in another process starts afresh

    def ask(self, query: str, context: Context) -> Decision:
        started = monotonic()
        try:
            return self._refusal() or self._noted(self._router.decide(query, context))
        except Exception as error:
            return self._raised(error, started)

    async def aask(self, query: str, context: Context) -> Decision:
        started = monotonic()
        try:
            return self._refusal() or self._noted(await self._router.adecide(query, context))
        except Exception as error:
            return self._raised(error, started)

    def ask_all(self, queries: list[str], context: Context, explain: bool) -> list[Decision]:
        router, started = self._router, monotonic()
        if router.costly and type(router).decide_batch is Router.decide_batch:
            # Its batch is one call a query anyway, and this way the breaker can cut it short.
            return router.decide_each(lambda query: self.ask(query, context), queries)
        batch = router.decide_batch if explain else router.decide_unexplained
        try:
            if not (failure := self._refusal()):
                return list(map(self._noted, batch(queries, context)))
        except Exception as error:
            failure = self._raised(error, started)
        return [replace(failure) for _ in queries]

    def _refusal(self) -> Decision | None:
        with self._lock:
            if self._failures < FAILURES_TO_OPEN:
                return None
            if monotonic() >= self._next_try:
                self._next_try = monotonic() + PAUSE_SECONDS
                return None
        name = self._router.name
        cause = f"The {name} stage was skipped, because its last calls failed."
        return Decision([], "failed", stage=name, error=cause)

    def _noted(self, reply: Decision) -> Decision:
        failed = reply.outcome == "failed"
        if self._router.costly:
            with self._lock:
                # A reply that cannot be used still shows that the provider is up.
                self._failures = self._failures + 1 if failed and not reply.output_tokens else 0
                self._next_try = monotonic() + PAUSE_SECONDS
        if failed:
            reply = replace(reply, error=f"The {self._router.name} stage failed: {reply.error}")
            # An unusable reply may quote the query, and customers' text stays out of logs.
            cause = "Its reply could not be used." if reply.output_tokens else reply.error
            logger.warning("The hybrid goes on without its %s stage: %r", self._router.name, cause)
        return reply

    def _raised(self, error: Exception, started: float) -> Decision:
        if isinstance(error, SetupError) or not self._router.costly:
            raise error
        failure = Decision([], "failed", stage=self._router.name, seconds=monotonic() - started)
        failure.error = f"{type(error).__name__}: {error}"
        return self._noted(failure)
