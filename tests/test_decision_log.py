import json
import math
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from filelock import FileLock

from routing_lib import Decision, DecisionLog, InputError, read_queries


@pytest.fixture
def log(tmp_path):
    return DecisionLog(tmp_path / "logs" / "decisions.jsonl", log_text=True)


def test_no_text_is_logged_unless_asked_for(tmp_path):
    log = DecisionLog(tmp_path / "log.jsonl")
    said = {"evidence": {"billing": ["secret"]}, "parts": {"billing": "secret"}}
    log.record("secret", Decision(["billing"], error="the model said: secret", **said))
    log.correct("secret", "sales")
    assert "secret" not in log.path.read_text()
    assert log.summary()["total", "errors"].sum() == 1
    with pytest.raises(InputError, match="log_text=True"):
        log.labelled()


def test_any_text_stays_on_its_line_under_concurrent_writes(log):
    queries = [f'{n} "\n\u2028\ud800 é' + "x" * 20_000 for n in range(100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda query: log.record(query, Decision(["billing"])), queries))
    lines = [json.loads(line) for line in log.path.read_text().splitlines()]
    assert sorted(line["query"] for line in lines) == sorted(queries)
    assert {line["format"] for line in lines} == {1}


def test_labels_come_from_people_and_costly_stages_and_the_rest_is_an_inbox(log):
    log.correct("a", ["sales"])
    log.record("a", Decision(["billing"], stage="llm", costly=True))
    log.record("b", Decision(["billing"], stage="vendor", costly=True))
    log.record("b", Decision(["orders"], stage="tfidf"))
    log.record("c", Decision(["billing"], "unsure", costly=True))
    log.record("d", Decision(["general"], "failed", costly=True))
    log.record("e", Decision(["sales"], stage="rule"))
    log.record("f", Decision(["sales"], stage="tfidf"))
    log.record("f", Decision(["sales"], stage="llm", costly=False))
    assert log.labelled().to_numpy().tolist() == [
        ["a", ["sales"], "person"],
        ["b", ["billing"], "vendor"],
    ]
    assert log.inbox() == ["c", "d", "e", "f"]


def test_a_log_of_0_1_0_is_read_whole_and_can_be_added_to(log):
    shutil.copy(Path(__file__).parent / "fixtures/format-1/log.jsonl", log.path)
    old = [json.loads(line) for line in log.path.read_text().splitlines()]
    log.record("new", Decision(["sales"], stage="tfidf"))
    assert log.read()["routes"].tolist() == [*(line["routes"] for line in old), ["sales"]]
    labelled = {line["query"] for line in old if line["stage"] in ("llm", "person")}
    assert set(log.labelled()["query"]) == labelled
    assert set(log.inbox()) == {line["query"] for line in old} - labelled | {"new"}


def test_summary_counts_routes_stages_and_cost_by_period(log):
    log.record("a", Decision(["billing", "orders"], stage="llm", llm_calls=1, cost=0.25))
    log.record("b", Decision(["billing"], "unsure", stage="tfidf"))
    log.correct("b", "orders")
    log.record("c", Decision(["orders"], stage="llm", llm_calls=1, cost=None))
    lines = [json.loads(line) for line in log.path.read_text().splitlines()]
    for line, day in zip(lines, [1, 1, 1, 3], strict=True):
        line["time"] = f"2026-05-0{day}T10:00:00.000+00:00"
    log.path.write_text("".join(json.dumps(line) + "\n" for line in lines))

    summary = log.summary("D")
    assert summary["route"].to_dict("list") == {"billing": [2, 0, 0], "orders": [1, 0, 1]}
    assert summary["stage", "person"].tolist() == [1, 0, 0]
    assert summary["total", "unsure"].tolist() == [1, 0, 0]
    *known, unknown = summary["total", "cost"]
    assert known == [0.25, 0]
    assert math.isnan(unknown)


def test_an_empty_log_gives_empty_tables(log):
    assert len(log.read()) == len(log.labelled()) == len(log.summary()) == len(log.inbox()) == 0


@pytest.mark.parametrize(
    ("line", "message"), [('{"format": 2}', "newer"), ("[1, 2]", "not a logged line")]
)
def test_a_foreign_or_newer_line_is_named(log, line, message):
    log.correct("a", "sales")
    log.path.write_text(log.path.read_text() + line)
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        log.read()


def test_a_line_torn_at_any_byte_costs_only_itself(log):
    log.correct('say {"format": 1}', "sales")
    line = log.path.read_bytes()
    for cut in range(1, len(line) - 1, 7):
        log.path.write_bytes(line + line[:cut])
        log.correct("next", "orders")
        assert json.loads(log.path.read_bytes().splitlines()[-1])["query"] == "next"
        with pytest.warns(UserWarning, match="1 torn record.*line 2"):
            assert log.read()["query"].tolist() == ['say {"format": 1}', "next"]


def test_a_record_that_0_1_0_glued_to_a_torn_one_is_recovered(log):
    log.correct("a", "sales")
    log.path.write_bytes(log.path.read_bytes()[:30] + log.path.read_bytes())
    with pytest.warns(UserWarning, match="torn"):
        assert log.read()["query"].tolist() == ["a"]


def test_processes_share_a_log(log):
    program = """
import sys
from routing_lib import DecisionLog
log = DecisionLog(sys.argv[1], log_text=True)
for number in range(50):
    log.correct(f"{sys.argv[2]} {number} " + "x" * 20_000, "sales")
"""
    writers = [subprocess.Popen([sys.executable, "-c", program, log.path, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert log.read()["query"].nunique() == 100


def test_nothing_is_written_while_another_writer_holds_the_lock(log, monkeypatch):
    monkeypatch.setattr("routing_lib.decision_log._LOCK_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool, FileLock(f"{log.path}.lock"), pytest.raises(TimeoutError):
        pool.submit(log.correct, "a", "sales").result()
    assert log.path.read_bytes() == b""


def test_read_queries_does_not_need_to_write_to_a_log(log, monkeypatch):
    log.correct("Where is my parcel?", "orders")
    monkeypatch.delattr(DecisionLog, "_write")  # permissions would not stop a root user
    assert read_queries(log.path)["routes"].tolist() == [["orders"]]


def test_a_log_whose_first_line_is_torn_is_still_read_as_a_log(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"format": 1, "ti')
    DecisionLog(path, log_text=True).correct("Where is my parcel?", "orders")
    with pytest.warns(UserWarning):
        assert read_queries(path)["routes"].tolist() == [["orders"]]
