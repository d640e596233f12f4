"""`routing-lib label`, with a scripted person and a scripted LLM."""

import csv
import io

import pytest
from fake_provider import FakeProvider, error, routes
from topic_embeddings import TOPICS, TopicEmbeddings, messages

from routing_lib import load_router, read_queries
from routing_lib.cli import main
from routing_lib.teaching import Taught, guesses

TRUTH = messages()
LABEL = ["label", "inbox.csv", "--routes", "routes.toml", "-o", "out.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(guesses, "LocalEmbeddings", TopicEmbeddings)
    monkeypatch.setattr("sys.stdin", io.StringIO())
    (tmp_path / "routes.toml").write_text("".join(f"[routes.{name}]\n" for name in TOPICS))
    write_inbox(tmp_path, TRUTH)
    return tmp_path


def write_inbox(folder, queries):
    with (folder / "inbox.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["message"], *([query] for query in queries)])


def label(monkeypatch, *lines, options=()):
    """Run the command, typing `lines`. An exception among them is raised at its turn."""
    waiting = list(lines)

    def typed(_):
        line = waiting.pop(0) if waiting else EOFError
        if not isinstance(line, str):
            raise line
        return line

    monkeypatch.setattr("builtins.input", typed)
    return main([*LABEL, *options])


def answers():
    rows = read_queries("out.csv")
    return rows[rows["source"] == "asked"]


def test_every_key_and_then_train_and_compare(monkeypatch, capsys):
    keys = ["1", "o", "s", "tech", "u", "bil", "1 2", "n Legal; tax", "", "99", "m", "n TECH"]
    assert label(monkeypatch, *keys, *["1"] * 30, "q") == 0
    rows = answers()
    _, outside, redone, both, new, old, *_ = rows["routes"]
    assert (outside, redone, new, old) == (["general"], ["billing"], ["Legal; tax"], ["tech"])
    assert len(both) == 2 and len(rows) == 36 and len(read_queries("out.csv")) == len(TRUTH)
    shown = capsys.readouterr().out
    assert shown.count("That is not one route's") == 2
    assert "Add these routes to routes.toml: Legal; tax" in shown
    assert main(["train", "out.csv", "-o", "router"]) == main(["compare", "out.csv"]) == 0
    trained = load_router("router")
    again = Taught.from_rows(trained.table, read_queries("out.csv")).router
    assert "Legal; tax" in trained.specialists
    assert trained.decide("my refund").confidence == again.decide("my refund").confidence
    assert label(monkeypatch, "leg") == 0
    assert list(answers()["routes"])[-1] == ["Legal; tax"]


def test_ctrl_c_or_a_crash_loses_no_answer_and_the_same_command_resumes(monkeypatch):
    assert label(monkeypatch, "1", "u", KeyboardInterrupt) == 130
    assert label(monkeypatch, "1", "2", KeyboardInterrupt) == 130
    with pytest.raises(MemoryError):
        label(monkeypatch, "3", MemoryError)
    before = answers()
    assert label(monkeypatch, *["1"] * 9, options=["--budget", "7"]) == 0
    assert len(before) == 3 and answers()[:3].equals(before)
    assert answers()["query"].nunique() == 7


def test_text_stays_text_on_the_screen_and_in_a_spreadsheet(folder, monkeypatch, capsys):
    inbox = ["=SUM(A1:A9)", "'=quoted already", "+44 refund", '- a, "b"\nc; d', "'tis a bug"]
    inbox += ["\x1b[2Jclear \u202eright \x9b0m", "naïve 日本語 🙂"]
    write_inbox(folder, inbox)
    assert label(monkeypatch, "m", "1", "1", "1", "q") == label(monkeypatch, *["1"] * 4) == 0
    assert not {"\x1b", "\u202e", "\x9b"} & set(capsys.readouterr().out)
    with (folder / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(
            cell.lstrip()[:1] in tuple("=+-@") for row in csv.reader(file) for cell in row
        )
    assert sorted(answers()["query"]) == sorted(inbox)


@pytest.mark.parametrize("text", ["query,routes\nmine,tech\n", "notes\n"])
def test_another_file_is_not_overwritten(folder, monkeypatch, text):
    (folder / "out.csv").write_text(text)
    assert label(monkeypatch, "1") == 2
    assert (folder / "out.csv").read_text() == text


def test_the_llm_says_how_many_calls_and_an_outage_loses_none(monkeypatch, capsys):
    def reply(body):
        # By name, because calls of the first run may still be arriving during the second.
        if len(provider.requests) > 10 and body["model"] != "renewed":
            return error(401, "The key has expired.")
        return routes(next(TRUTH[q] for q in TRUTH if q in body["messages"][-1]["content"]))

    with FakeProvider(reply) as provider:
        for name, value in provider.environment().items():
            monkeypatch.setenv(name, value)
        assert main([*LABEL, "--llm", "--budget", "25"]) == 2
        assert "asked about 25 messages" in capsys.readouterr().out
        assert len(answers()) == 10
        monkeypatch.setenv("ROUTING_LIB_MODEL", "renewed")
        assert main([*LABEL, "--llm", "--budget", "25"]) == 0
    shown = capsys.readouterr().out
    assert "asked about 15 messages" in shown and "Agreement 100%" in shown
    assert list(answers()["answered_by"]) == ["llm"] * 25
