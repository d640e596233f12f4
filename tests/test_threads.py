import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from routing_lib import threads
from routing_lib.threads import start_thread


def test_no_call_is_lost_while_threads_come_and_go(monkeypatch):
    monkeypatch.setattr(threads, "_LINGER_SECONDS", 1e-5)
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: start_thread(str, n).result(timeout=30), range(3000))
        assert list(results) == [str(n) for n in range(3000)]


def test_a_hung_call_delays_no_other_and_a_reused_thread_keeps_no_context():
    customer, release = ContextVar("customer", default=None), threading.Event()
    hung = start_thread(release.wait, 30)
    for _ in range(20):
        start_thread(customer.set, "ada").result(timeout=30)
        assert start_thread(lambda _: customer.get(), None).result(timeout=30) is None
    assert not hung.done()
    release.set()


def test_an_idle_thread_ends():
    thread = start_thread(lambda _: threading.current_thread(), None).result(timeout=30)
    thread.join(30)
    assert not thread.is_alive()
