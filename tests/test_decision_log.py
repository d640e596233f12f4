import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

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


def test_labelled_prefers_people_and_skips_guesses_and_rules(log):
    log.correct("a", ["sales"])
    log.record("a", Decision(["billing"], stage="llm"))
    log.record("b", Decision(["billing"], stage="llm"))
    log.record("b", Decision(["orders"], stage="tfidf"))
    log.record("c", Decision(["billing"], "unsure"))
    log.record("d", Decision(["general"], "failed"))
    log.record("e", Decision(["sales"], stage="rule"))
    log.record("yes please", Decision(["sales"], stage="follow_up"))
    assert log.labelled().to_numpy().tolist() == [
        ["a", ["sales"], "person"],
        ["b", ["orders"], "tfidf"],
    ]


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
    assert len(log.read()) == len(log.labelled()) == len(log.summary()) == 0


@pytest.mark.parametrize(
    ("line", "message"), [('{"format": 2}', "newer"), ('{"form', "not a logged line")]
)
def test_a_damaged_or_newer_line_is_named(log, line, message):
    log.correct("a", "sales")
    log.path.write_text(log.path.read_text() + line)
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        log.read()


def test_read_queries_does_not_need_to_write_to_a_log(log, monkeypatch):
    log.correct("Where is my parcel?", "orders")
    monkeypatch.delattr(DecisionLog, "_write")  # permissions would not stop a root user
    assert read_queries(log.path)["routes"].tolist() == [["orders"]]
