"""A circuit breaker, so that requests do not each wait for a provider that is down."""

from threading import Lock
from time import monotonic

FAILURES_TO_OPEN = 3
PAUSE_SECONDS = 30.0


class Breaker:
    """After a run of failures, lets one call through each pause, until one succeeds."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._failures = 0
        self._next_try = 0.0

    def allows(self) -> bool:
        with self._lock:
            if self._failures < FAILURES_TO_OPEN:
                return True
            if monotonic() < self._next_try:
                return False
            self._next_try = monotonic() + PAUSE_SECONDS
            return True

    def record(self, *, reached: bool) -> None:
        with self._lock:
            self._failures = 0 if reached else self._failures + 1
            self._next_try = monotonic() + PAUSE_SECONDS

    def __reduce__(self) -> tuple[type["Breaker"], tuple[()]]:
        return Breaker, ()  # a copy in another process starts afresh
