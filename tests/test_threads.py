import signal
import threading
from contextvars import ContextVar

import pytest

from routing_lib.threads import map_in_threads


def test_each_item_gets_the_callers_context_and_no_other():
    customer = ContextVar("customer")
    customer.set("ada")
    assert map_in_threads(lambda n: customer.set(n).old_value, range(50), 3) == ["ada"] * 50


def test_ctrl_c_waits_for_no_call_and_begins_no_other():
    release, begun, ended = threading.Event(), [], []

    def hang(item):
        begun.append(threading.current_thread())
        if item == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        ended.append(release.wait(30))

    with pytest.raises(KeyboardInterrupt):
        map_in_threads(hang, range(9), 2)
    assert not ended
    release.set()
    begun[0].join(30)
    begun[1].join(30)
    assert [thread.daemon for thread in begun] == [True, True]


def test_one_at_a_time_stays_in_the_callers_thread():
    assert (
        map_in_threads(lambda _: threading.current_thread(), "ab", 1)
        == [threading.current_thread()] * 2
    )
