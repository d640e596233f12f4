import csv
import io
import json
import os
import subprocess
import sys
from html.parser import HTMLParser
from itertools import product
from pathlib import Path

import pytest
from fake_provider import FakeProvider, error, routes

from routing_lib import KeywordRouter, Route, RouteTable, load_router
from routing_lib.cli import main
from routing_lib.keywords import with_drawn_keywords

TOPICS = {
    "billing": ["invoice", "refund", "charge", "receipt"],
    "orders": ["parcel", "courier", "delivery", "tracking"],
    "account": ["password", "login", "username", "profile"],
}
FORMS = ["my {}", "about the {}", "{} problem", "help with {}", "{} is wrong", "check the {}"]
ROWS = [
    (form.format(word), route)
    for route, words in TOPICS.items()
    for word, form in product(words, FORMS)
]


def write_csv(path, rows, header=("Message", "Category")):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROUTING_LIB_MODEL", "")
    write_csv("tickets.csv", ROWS)
    KeywordRouter([Route(name, keywords=words) for name, words in TOPICS.items()]).save("keywords")


@pytest.fixture
def run(capsys):
    return lambda *words: (main(words), *capsys.readouterr())


@pytest.fixture
def go_live(monkeypatch):
    def point_at(provider):
        for name, value in provider.environment().items():
            monkeypatch.setenv(name, value)

    return point_at


def python(code, *arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
    command = [sys.executable, "-c", f"import sys; from routing_lib.cli import main; {code}"]
    return subprocess.Popen(
        [*command, *arguments], env=environment, stdout=-1, stderr=-1, text=True, **options
    )


def test_three_commands_from_a_ticket_export(run):
    status, out, _ = run("compare", "tickets.csv")
    assert status == 0
    for said in ("stratified", "drawn from the training rows", "ROUTING_LIB_MODEL", "Recommend"):
        assert said in out
    assert run(*out.split("Next: routing-lib ")[1].split())[0] == 0
    assert run("classify", "model", "where is my parcel") == (0, "orders\n", "")


def test_a_bare_compare_uses_the_bundled_set_and_says_who_wrote_it(run):
    status, out, _ = run("compare")
    assert status == 0
    assert "model-written and model-labelled" in out
    assert "drawn" not in out


def test_keywords_come_from_training_rows_only_and_the_gate_reads_test_rows(run):
    rows = [(*row, "validation" if n % 4 == 0 else "train") for n, row in enumerate(ROWS)]
    unseen = [(f"zebra {n}", "billing", "test") for n in range(3)]
    write_csv("split.csv", [*rows, *unseen, (*ROWS[1], "test")], ["text", "label", "split"])
    status, out, err = run("compare", "split.csv", "--fail-under", "90")
    assert (status, err.count("\n")) == (1, 1)
    assert "25.00%, is under 90.00%" in err
    assert "1 test rows repeat a training row" in out
    assert "No test row has these routes: 'account', 'orders'." in out
    assert run("compare", "split.csv", "--fail-under", "0.25")[0] == 0
    assert "4 rows marked as test were left out" in run("train", "split.csv", "-o", "m")[1]


def test_drawn_keywords_are_telling_words_in_any_script():
    queries = ["my refund", "My REFUND isn't in", "it isn't 退款了", "要退款", "my पार्सल", "पार्सल"]
    table = RouteTable([Route("a"), Route("b")])
    drawn = with_drawn_keywords(table, queries, [["a"]] * 4 + [["b"]] * 2)
    assert [route.keywords for route in drawn] == [("refund", "退款"), ("पार्सल",)]


def test_the_default_route_can_be_the_teams_own(run):
    write_csv("tickets.csv", [*ROWS, ("hello", "Other"), ("good morning", "other")])
    run("train", "tickets.csv", "-o", "model", "--default", "other")
    router = load_router("model")
    assert (router.default, set(router.specialists)) == ("other", set(TOPICS))


def test_a_label_that_looks_like_a_typo_is_pointed_out(run):
    write_csv("tickets.csv", [*ROWS, ("my bill", "biling")])
    assert "typos: 'biling'." in run("train", "tickets.csv", "-o", "m", "--router", "keyword")[1]


def test_an_llm_is_compared_and_named_once_it_is_set_up(run, go_live):
    with FakeProvider() as provider:
        go_live(provider)
        status, out, _ = run("compare", "tickets.csv", "--prices", "1", "2")
    assert status == 0
    assert "LLM in llm" in out
    assert ": fake" in out
    zero_shot = [r for r in provider.requests if len(r["messages"]) == 2]
    assert zero_shot == [], "the LLM was asked without examples"
    assert "$0.12" in out  # 100 tokens in and 10 out, a thousand times


def test_a_key_alone_starts_no_llm(run, monkeypatch):
    with FakeProvider() as provider:
        monkeypatch.setenv("OPENAI_API_KEY", "a-key")
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        assert "No LLM is set up" in run("compare", "tickets.csv")[1]
    assert provider.requests == []


def test_a_saved_llm_router_needs_its_llm_and_its_failure_is_no_route(run, go_live, monkeypatch):
    with FakeProvider(routes("orders"), "no JSON", "no JSON", error(401, "bad key")) as provider:
        go_live(provider)
        run("train", "tickets.csv", "-o", "model", "--router", "llm")
        assert run("classify", "model", "hi")[:2] == (0, "orders\n")
        assert run("classify", "model", "hi")[:2] == (1, "")
        Path("inbox.txt").write_text("hi\n")
        status, out, err = run("classify", "model", "-f", "inbox.txt")
        assert (status, '"failed"' in out, "1 of 1 queries" in err) == (1, True, True)
        assert run("classify", "model", "hi")[:2] == (2, "")
    monkeypatch.setenv("ROUTING_LIB_MODEL", "")
    assert "No LLM is set up" in run("classify", "model", "hi")[2]


def test_the_report_is_self_contained_keeps_text_as_text_and_finds_a_wrong_label(run):
    markup = "<script>x</script><img src=x>"
    rows = [(f"{query} {end}", f"<i>{route}") for query, route in ROWS for end in ("now", "again")]
    write_csv("tickets.csv", [*rows, (f"my refund invoice charge receipt {markup}", "<i>orders")])
    assert run("compare", "tickets.csv", "--report", "out/report.html")[0] == 0
    page, tags = Path("out/report.html").read_text(encoding="utf-8"), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    assert not {"script", "i", "link", "a"} & {tag for tag, _ in tags}
    assert {found["src"][:14] for _, found in tags if "src" in found} == {"data:image/svg"}
    assert "receipt &lt;script&gt;" in page.split("probably wrong")[1]


def test_json_has_evidence_and_options_may_come_before_the_query(run):
    record = json.loads(run("classify", "keywords", "--json", "=refund my parcel")[1])
    assert record["query"] == "=refund my parcel"
    assert record["evidence"] == {"billing": ["refund"], "orders": ["parcel"]}
    assert run("classify", "keywords", "--", "-refund")[1] == "billing\n"


def test_a_file_keeps_its_order_and_no_cell_becomes_a_formula(run):
    queries = ["=1+1", "+refund", "-2", "@SUM(A1)", 'a;=1,"b"\n=2', "", *map(str, range(1200))]
    write_csv("inbox.csv", enumerate(queries), ["id", "text"])
    rows = list(csv.DictReader(io.StringIO(run("classify", "keywords", "-f", "inbox.csv")[1])))
    assert [row["query"] for row in rows] == [f"'{q}" for q in queries[:4]] + queries[4:]
    assert rows[1]["routes"] == "billing"


def test_standard_input_is_answered_before_it_ends_and_a_closed_pipe_is_quiet():
    with python("sys.exit(main())", "classify", "keywords", stdin=-1) as process:
        process.stdin.write("refund\n" * 1000)
        process.stdin.flush()
        lines = [process.stdout.readline() for _ in range(1001)]
        assert lines[-1] == '"refund","billing","matched",""\n'
        process.stdout.close()
        process.stdin.write("refund\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (141, "")


@pytest.mark.parametrize("kind", ["tfidf", "hybrid"])
def test_one_query_loads_no_heavy_library_even_with_an_llm_set_up(run, monkeypatch, kind):
    run("train", "tickets.csv", "-o", "model", "--router", kind)
    monkeypatch.setenv("ROUTING_LIB_MODEL", "any")
    monkeypatch.setenv("ROUTING_LIB_BASE_URL", "http://127.0.0.1")
    out, _ = python("main(); print(*sys.modules)", "classify", "model", "my refund").communicate()
    route, *modules = out.split()
    assert route == "billing"
    assert not {"pandas", "sklearn", "scipy", "matplotlib", "langchain_core"} & set(modules)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "required"),
        ("rout", "'rout'"),
        ("compare absent.csv", "absent.csv"),
        ("compare tiny.csv", "too few"),
        ("compare tickets.csv --fail-under nan", "'nan'"),
        ("compare tickets.csv --label-column Team", "'Team'"),
        ("compare tickets.csv --routes few.toml", "'account', 'orders'"),
        ("compare tickets.csv --report ./tickets.csv", "overwrite"),
        ("train tickets.csv -o tickets.csv", "overwrite"),
        ("train tickets.csv -o .", "folder"),
        ("train tickets.csv", "--output"),
        ("train tickets.csv -o model --router llm", "No LLM is set up"),
        ("classify tickets.csv hello", "not a saved router"),
        ("classify keywords tickets.csv", "--file tickets.csv"),
        ("classify keywords -f absent.txt", "absent.txt"),
    ],
)
def test_an_error_is_one_line_that_names_its_cause(run, command, cause):
    write_csv("tiny.csv", ROWS[:2])
    Path("few.toml").write_text("[routes.billing]\n")
    before = Path("tickets.csv").read_bytes()
    status, out, err = run(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert Path("tickets.csv").read_bytes() == before
