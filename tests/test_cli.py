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

from routing_lib import KeywordRouter, Route, RouteTable, TfidfRouter, load_router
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
    for said in (
        "72 cross-validated rows",
        "drawn from the training rows",
        "ROUTING_LIB_MODEL",
        "Recommend",
    ):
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
    assert "No scored row has these routes: 'account', 'orders'." in out
    assert run("compare", "split.csv", "--fail-under", "0.25")[0] == 0
    assert "4 rows marked as test were left out" in run("train", "split.csv", "-o", "m")[1]


def test_drawn_keywords_are_telling_words_in_any_script_and_not_lucky_ones():
    queries = ["my refund 退款了", "My REFUND isn't in, 要退款"] * 5 + ["my पार्सल"] * 10
    queries += ["refund and", "it was and", "and was"]
    table = RouteTable([Route("a"), Route("b")])
    drawn = with_drawn_keywords(table, queries, [["a"]] * 10 + [["b"]] * 10 + [["a"]] * 3)
    assert [route.keywords for route in drawn] == [("refund", "退款"), ("पार्सल",)]


def test_no_keyword_is_drawn_from_a_signature():
    queries = ["refund\n\nKind regards,\nDana Reyes"] * 12 + ["parcel"] * 12
    drawn = with_drawn_keywords(RouteTable([Route("a")]), queries, [["a"]] * 12 + [[]] * 12)
    assert [route.keywords for route in drawn] == [("refund",)]


def test_the_verdict_agrees_with_the_table_and_admits_a_tie(run):
    out = run("compare", "tickets.csv", "--report", "r.html")[1]
    names, exact = (line.split() for line in out.split("Scored on")[1].splitlines()[1:3])
    table = dict(zip(names, exact[2:], strict=True))
    assert list(table) == ["keyword", "tfidf", "scikit-learn", "commonest"]
    assert f"Recommendation: tfidf\ntfidf has an exact match of {table['tfidf']} on 72" in out
    assert "cannot be told apart from the baseline scikit-learn" in out
    assert "More labelled rows are needed" in out
    assert "general" not in out + Path("r.html").read_text(encoding="utf-8")


def test_only_a_teams_own_keywords_are_a_stage_of_the_hybrid(run):
    Path("own.toml").write_text("".join(f"[routes.{r}]\nkeywords={w}\n" for r, w in TOPICS.items()))
    for more, stages in [([], ["tfidf"]), (["--routes", "own.toml"], ["keyword", "tfidf"])]:
        run("train", "tickets.csv", "-o", "model", "--router", "hybrid", *more)
        assert [stage.name for stage in load_router("model").stages] == stages


def test_saved_routers_are_scored_and_their_changes_listed(run):
    words = TOPICS | {"billing": ["invoice", "refund", "charge"]}
    KeywordRouter([Route(name, keywords=words[name]) for name in words]).save("new")
    models = ["--model", "keywords", "--model", "new"]
    status, out, err = run("compare", "tickets.csv", *models, "--fail-under", "95", "--report", "r")
    assert (status, "of new, 91.67%" in err) == (1, True)
    assert "new is worse than keywords" in out
    assert out.count(", broken: ") == 6
    assert "row 20, broken: ['billing'] -> ['general'] (labelled ['billing']) 'my receipt'" in out
    assert "my receipt" in Path("r").read_text(encoding="utf-8").split("routes changed</h2>")[1]


def test_a_route_table_alone_is_enough_and_settings_reach_the_router(run):
    Path("own.toml").write_text("".join(f"[routes.{r}]\nexamples={w}\n" for r, w in TOPICS.items()))
    settings = ["--max-routes", "1", "--out-of-scope-share", "5%"]
    status, out, _ = run("train", "--routes", "own.toml", "-o", "model", *settings)
    router = load_router("model")
    assert (status, router.max_routes, router.out_of_scope_share) == (0, 1, 0.05)
    assert router.assumptions in out
    assert router.classify("my parcel") == ["orders"]
    Path("inbox.txt").write_text("".join(f"{query}\n\n" for query, _ in ROWS))
    assert "72 unlabelled" in run("train", "tickets.csv", "-o", "m", "--unlabelled", "inbox.txt")[1]


def test_inferred_rows_are_trained_on_and_never_scored(run, monkeypatch):
    rows = [(*row, ["asked", "inferred", "email"][n % 3]) for n, row in enumerate(ROWS)]
    write_csv("taught.csv", rows, ["query", "routes", "source"])
    marks, fit = [], TfidfRouter.fit

    def noting_marks(self, queries, labels, *, inferred):
        marks.append(sum(inferred))
        return fit(self, queries, labels, inferred=inferred)

    monkeypatch.setattr(TfidfRouter, "fit", noting_marks)
    assert "Scored on 48 cross-validated rows" in run("compare", "taught.csv")[1]
    run("train", "taught.csv", "-o", "model")
    assert marks == [24] * 6


def test_a_hybrid_is_not_saved_while_its_llm_is_down(run, go_live):
    with FakeProvider(*["no JSON"] * 100) as provider:
        go_live(provider)
        status, _, err = run("train", "tickets.csv", "-o", "model", "--router", "hybrid")
    assert (status, "not fitted" in err, Path("model").exists()) == (1, True, False)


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
    assert out.endswith(" --prices 1.0 2.0\n"), "the train command lost the prices"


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
    assert f">{len(rows) + 2}</td>" in page.split("probably wrong")[1]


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


def test_every_row_and_column_comes_back_and_a_bad_row_fails_alone(run):
    lines = ["Id,Subject,Body,routes,=x", "007,Refund,now,a,=1", "", ",,,,", f"8,,{'x' * 200_000}"]
    Path("inbox.csv").write_text("\n".join([*lines, "9,a,b,c,d,e", "10,parcel,,,"]))
    status, out, err = run("classify", "keywords", "-f", "inbox.csv")
    header, *rows = csv.reader(io.StringIO(out))
    assert (status, "2 of 6" in err) == (1, True)
    assert header[:9] == [
        *["query", "routes", "outcome", "confidence"],
        *["Id", "Subject", "Body", "routes.3", "'=x"],
    ]
    assert rows[0][:2] + rows[0][4:9] == [
        *["Refund\n\nnow", "billing"],
        *["007", "Refund", "now", "a", "'=1"],
    ]
    assert [row[4] for row in rows] == ["007", "", "", "8", "9", "10"]
    assert [row[1] for row in rows[3:]] == ["", "", "orders"]
    assert "row 5: The query has 200,000" in rows[3][header.index("error")]

    Path("inbox.jsonl").write_text('{"id": 1, "text": "refund"}\n{cut\n{"id": 3, "text": ["a"]}\n')
    status, out, _ = run("classify", "keywords", "-f", "inbox.jsonl", "--json")
    found = [(r["row"].get("id"), r["outcome"]) for r in map(json.loads, out.splitlines())]
    assert (status, found) == (1, [(1, "matched"), (None, "failed"), (3, "failed")])


def test_standard_input_is_answered_before_it_ends_and_a_closed_pipe_is_quiet():
    with python("sys.exit(main())", "classify", "keywords", stdin=-1) as process:
        process.stdin.write("refund\n" * 1000)
        process.stdin.flush()
        lines = [process.stdout.readline() for _ in range(1001)]
        assert lines[-1] == '"refund","billing","matched","",""\n'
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
        ("train -o model", "--routes"),
        ("train tiny.csv -o model --router keyword", "No word"),
        ("train tickets.csv -o model --max-routes 0", "max_routes"),
        ("compare tickets.csv --model keywords --report keywords", "overwrite"),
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
