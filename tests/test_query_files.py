import csv
import io
import json
import shlex
import subprocess
import sys
import tracemalloc

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from routing_lib import Decision, DecisionLog, InputError, Route, RouteTable, read_queries
from routing_lib.query_files import stream_queries
from routing_lib.text import as_cell

ROWS = [
    ["I was charged twice", "billing"],
    ['Hi, it says "error 7"; why?', "tech_support"],
    ["Charged twice\nand it crashes", "billing|tech_support"],
    ["NA", "general"],
    ["0042", "billing"],
    ["Où est ma facture ?", "billing"],
    ["It froze", "tech_support"],
]
QUERIES = [query for query, _ in ROWS]
CLEAN = {"query": QUERIES, "routes": [label.split("|") for _, label in ROWS]}


def delimited(header=("query", "routes"), rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows([header, *rows])
    return text.getvalue()


def with_labels(label):
    return delimited(rows=[*ROWS[:2], [QUERIES[2], label], *ROWS[3:]])


def write(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


OBJECTS = [{"Text": query, "Intent": label.split("|")} for query, label in ROWS]
JSON_LINES = "".join(json.dumps(row) + "\n" for row in OBJECTS)
SAME_AS_CLEAN = {
    "clean.csv": delimited(),
    "mark.csv": "\ufeff" + delimited(quoting=csv.QUOTE_ALL),
    "semicolons.csv": delimited(delimiter=";"),
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "tabs.txt": delimited(delimiter="\t"),
    "pipes.csv": delimited(delimiter="|"),
    "crlf.CSV": delimited().replace("\n", "\r\n"),
    "old_mac.csv": delimited().replace("\n", "\r"),
    "empty_rows.csv": "\n" + delimited(rows=[[], *ROWS[:3], ["", " "], *ROWS[3:], []]),
    "title.csv": "Messages\nExported 1 May, 09:00, all queues\n\n" + delimited(delimiter=";"),
    "names.csv": delimited([" Utterance", "CATEGORY "]),
    "padded.csv": delimited(["", "text", "label", ""], [["", f" {q} ", r, ""] for q, r in ROWS]),
    "joined.csv": delimited(rows=ROWS[:3]) + "\ufeff" + delimited(rows=ROWS[3:]),
    "commas.csv": with_labels("billing, tech_support"),
    "semicolon_labels.csv": with_labels("billing; tech_support;"),
    "pandas_list.csv": with_labels("['billing', 'tech_support']"),
    "pandas_array.csv": with_labels("['billing' 'tech_support']"),
    "bare_list.csv": with_labels("[billing, tech_support]"),
    "spelling.csv": with_labels(" BILLING | Tech  Support.|billing").replace("general", "General"),
    "lines.jsonl": JSON_LINES,
    "windows.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n").replace("\\n", "\\r\\n"),
    "no_suffix": JSON_LINES,
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.filterwarnings("ignore:.*is the header")
@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_each_way_of_saving_gives_the_clean_result(tmp_path, name):
    path = write(tmp_path, name, SAME_AS_CLEAN[name])
    assert read_queries(path).to_dict("list") == CLEAN
    assert [list(filter(None, chunk)) for chunk in stream_queries(path)] == [QUERIES]


def test_excel_is_read_as_it_is_shown(tmp_path):
    book = Workbook()
    book.active.append(["Notes about this export"])
    sheet = book.create_sheet("Tickets")
    for row in [["Tickets, May"], [], ["Message", "Label"], *ROWS]:
        sheet.append(row)
    sheet["A6"] = "Charged twice_x000D_\nand it crashes"
    sheet["A8"], sheet["A8"].number_format = 42, "0000"
    book.save(path := tmp_path / "t.xlsx")
    assert read_queries(path).to_dict("list") == CLEAN

    sheet["D4"] = "a note in the margin"
    book.save(path)
    assert read_queries(path)["Unnamed: 3"][0] == "a note in the margin"

    sheet["A4"] = "#NAME?"
    book.save(path)
    with pytest.warns(UserWarning, match="sheet 'Tickets'.* 1 with no text .first at row 4"):
        read_queries(path)

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match=r"'Tickets', 'Tickets Copy'.* all hold queries"):
        read_queries(path)


REFUSED = [
    ("t.csv", "text,label\n\nbye,\n", "No row can be used: 1 with no label .first at row 3"),
    ("t.csv", "text,label\nhi, there,a\n", "row 2: There are more cells"),
    ("t.csv", "text,label,\nhi, there,a\n", "row 2: There are more cells"),
    ("t.csv", 'text,label\nok,a\n"hi,a\nbye,b\n', "row 3: A cell has a stray quotation"),
    ("t.csv", 'text,label\nhi,"Returns, Fees"\nho,Fees', "row 2: .* could be one label or 2"),
    ("t.csv", "text,intent,category\nhi,a,b\n", "row 1: .*'intent', 'category'.*label_column"),
    ("t.csv", "text,text,label\nhi,ho,b\n", "row 1: Could not find the query column"),
    ("t.csv", "hi,a\nbye,b\n", "row 1: .*add a header row"),
    ("t.tsv", "hi you\ta\nquestion\tb\nbye\ta\n", "row 1: This file has no header row"),
    ("t.json", '{\n"tickets": [\n{"text": "hi"}]}', "one object with the keys ..tickets"),
    ("t.json", '{"billing": ["hi"]}', "one object with the keys ..billing"),
    ("t.json", '[["hi", "a"]]', "item 1: This JSON is not an object"),
    ("t.json", '{"intents": [{"name": "a"}]}', "intent 1: Each intent needs"),
    ("t.json", '[\n{"text": "hi"},\n{"text" 1}]', "line 3: This is not JSON"),
    ("t.yml", "intents: [a]", "must be Rasa's nlu.yml"),
    ("t.yml", "nlu: [", "not YAML"),
    ("t.csv", "text,label\n", "no queries"),
    ("t.csv", b"text,label\n" + b"hi,a\n" * 5000 + b"caf\xe9,a", "line 5002: This is not utf-8"),
    ("t.jsonl", '{"text": "hi", "label": "a"}\n{"text": "cut', "line 2: This is not JSON"),
    ("t.jsonl", '{"text": ["hi"], "label": "a"}', "line 1: The query must be a string"),
    ("t.jsonl", '{"text": "hi", "label": {"a": 1}}', "line 1: The label .* is not a name"),
    ("t.jsonl", '"hi"', "line 1: This JSON is not an object"),
    ("t.xlsx", "text,label", "damaged"),
    ("t.xls", "", "Save it as CSV"),
]


@pytest.mark.parametrize(("name", "text", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_an_unusable_row_is_named_with_its_file(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_queries(write(tmp_path, name, text))


@pytest.mark.parametrize(
    "header",
    [
        "Id,Subject,Description,Group,Status",  # Zendesk, Freshdesk
        "Number,Short description,Description,Assignment group,Category",  # ServiceNow
        "Issue key,Summary,Description,Component/s,Labels",  # Jira
        "number,title,body,Area,state",  # GitHub
    ],
)
def test_a_usual_export_needs_no_option_and_its_subject_is_read(tmp_path, header):
    rows = "7,Refund,Twice!,Money,x\n8,Crash,,Tech,x\n9,It froze,It froze today,Tech,x"
    path = write(tmp_path, "t.csv", f"{header}\n{rows}")
    data = read_queries(path)
    assert list(data["query"]) == ["Refund\n\nTwice!", "Crash", "It froze today"]
    assert list(data["routes"]) == [["Money"], ["Tech"], ["Tech"]]
    assert list(stream_queries(path)) == [list(data["query"])]
    first, _, body, *_ = header.split(",")
    assert read_queries(path, query_column=[body, first])["query"][0] == "Twice!\n\n7"
    assert read_queries(path, query_column=first)["query"][0] == "7"


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("first", ["Ticket", ""])
def test_data_is_never_the_header_and_the_error_gives_flags_that_work(tmp_path, first, gap):
    rows = [f"{n},Web,my parcel {n} is late,{'Question' if n % 2 else 'Task'}" for n in range(6)]
    path = write(tmp_path, "t.csv", gap.join([f"{first},Via,Customer's text,Kind of work", *rows]))
    with pytest.raises(InputError, match=r"row 1: .*'Via'") as raised:
        read_queries(path)
    flags = shlex.split(str(raised.value).split("likely: ")[1])
    assert flags == ["--query-column", "Customer's text", "--label-column", "Kind of work"]
    assert len(read_queries(path, query_column=flags[1], label_column=flags[3])) == 6
    with pytest.raises(InputError, match=r"row 1: .*likely: --query-column 'Customer.*text'$"):
        list(stream_queries(path))


def test_unusable_rows_are_counted_and_the_rest_keep_their_numbers(tmp_path):
    text = f'text,label\n"two\nlines",a\n,a\n\nhi,\n{"x" * 200_000},a\n,b\nbye,b\n'
    with pytest.warns(UserWarning) as said:
        data = read_queries(write(tmp_path, "t.csv", text), numbered=True)
    assert data["query"].to_dict() == {2: "two\nlines", 8: "bye"}
    assert [str(warning.message).split("t.csv: ")[1] for warning in said] == [
        "4 of 6 rows are left out: 2 with no text (first at row 3), 1 with no label "
        "(first at row 5), 1 over 100,000 characters (first at row 6)."
    ]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["Fees", "Loans, leases, or hire"], ["Loans, leases, or hire"]),
        (["Loans", "Loans, leases, or hire"], ["Loans, leases, or hire"]),
        (["Fees", "Loans", "Loans, Fees"], ["Loans", "Fees"]),
        (["Fees", "Loans", "Loans, Fees", "Fees, Late post"], ["Fees", "Late post"]),
    ],
)
def test_the_file_shows_whether_a_comma_parts_labels(tmp_path, cells, last):
    path = write(tmp_path, "t.csv", delimited(rows=[["hi", cell] for cell in cells]))
    assert read_queries(path)["routes"].iloc[-1] == last


def test_jira_repeats_its_label_column_and_github_lists_objects(tmp_path):
    path = write(tmp_path, "t.csv", "Summary,Labels,Labels\nhi,a,b\nho,a,\n")
    assert list(read_queries(path)["routes"]) == [["a", "b"], ["a"]]
    issues = [{"title": "hi", "body": None, "labels": names} for names in ([{"name": "a"}], [])]
    with pytest.warns(UserWarning, match="1 with no label"):
        data = read_queries(write(tmp_path, "t.json", json.dumps(issues)))
    assert data.to_dict("list") == {"query": ["hi"], "routes": [["a"]]}


@pytest.mark.parametrize("line", ["{0}\t{1}\n", "{1}\t{0}\n"])
def test_stray_quotation_marks_in_a_tsv_file_merge_no_rows(tmp_path, line):
    texts = [
        '"it broke',
        "no quote",
        'my monitor is 27"',
        '"Hello" it says',
        '"never closed',
        "end",
    ]
    rows = [("text", "label"), *((text, "a") for text in texts)]
    path = write(tmp_path, "t.tsv", "".join(line.format(*row) for row in rows))
    assert list(read_queries(path)["query"]) == texts


def test_a_quoted_stack_trace_in_a_tsv_file_is_one_cell(tmp_path):
    path = write(tmp_path, "t.tsv", 'label\ttext\na\t"Error:\n\tat main"\n')
    assert list(read_queries(path)["query"]) == ["Error:\n\tat main"]


RASA = """version: "3.1"
nlu:
- intent: no
  examples: |
    - not to [Paris](city)
    - [two]{"entity": "count", "value": "2"} or [3][{"entity": "a"}, {"entity": "b"}]
- synonym: city
  examples: |
    - town
- intent: greet
  examples:
  - text: |
      hi [sic]
    metadata: {mood: good}
"""
INTENTS = [
    {"tag": "no", "patterns": ["not to Paris", "two or 3"], "responses": ["Fine."]},
    {"tag": "greet", "patterns": ["hi [sic]"]},
    {"tag": "fallback", "patterns": []},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("nlu.yml", RASA),
        *(("t.json", json.dumps({"intents": INTENTS}, indent=n)) for n in (None, 1)),
    ],
)
def test_the_intents_of_chatbot_tools(tmp_path, name, text):
    assert read_queries(write(tmp_path, name, text)).to_dict("list") == {
        "query": ["not to Paris", "two or 3", "hi [sic]"],
        "routes": [["no"], ["no"], ["greet"]],
    }


def test_named_columns_and_encoding_and_the_other_columns(tmp_path):
    text = "ID;Query;Kunde schreibt;Abteilung;Split\n007;q;Grüße;Büro;Train \n"
    path = write(tmp_path, "t.csv", text.encode("cp1252"))
    data = read_queries(
        path, query_column="kunde schreibt", label_column="Abteilung", encoding="cp1252"
    )
    assert data.to_dict("records") == [
        {"query": "Grüße", "routes": ["Büro"], "ID": "007", "Query": "q", "split": "train"}
    ]


def test_a_route_table_settles_spelling_and_commas(tmp_path):
    path = write(tmp_path, "t.csv", 'text,label\na,"returns, refunds"\nb,tech support\n')
    table = RouteTable([Route("Returns, refunds"), Route("tech_support")])
    assert list(read_queries(path, routes=table).routes) == [["Returns, refunds"], ["tech_support"]]


def test_labels_that_differ_in_more_than_spacing_stay_apart(tmp_path):
    labels = ["1", "-1", "12", "1-2", "A", "A-", "tier_1", "Tier 1", "tier1"]
    path = write(tmp_path, "t.csv", delimited(rows=[["hi", label] for label in labels]))
    data = read_queries(path, routes=["tier_1"])
    assert list(data["routes"].str[0]) == [*labels[:7], "tier_1", "tier_1"]


def test_json_numbers_empty_lists_and_cut_emoji(tmp_path):
    text = '{"text": 42, "label": 0}\n{"text": "hi \\ud83d", "label": []}'
    data = read_queries(write(tmp_path, "t.jsonl", text))
    assert data.to_dict("list") == {"query": ["42", "hi ?"], "routes": [["0"], []]}


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.text("ab,;|\t\n\"'{[é =").map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_pandas_writes_comes_back(tmp_path_factory, queries, delimiter):
    # Such a cell can be the very same text as two rows with stray quotation marks.
    assume(delimiter != "\t" or not any("\n" in q and q.count("\t") > 1 for q in queries))
    path = tmp_path_factory.getbasetemp() / "any.csv"
    pd.DataFrame({"text": map(as_cell, queries), "label": "a"}).to_csv(path, sep=delimiter)
    assert list(read_queries(path)["query"]) == queries


def test_a_log_gives_corrections_and_sure_decisions_and_reports_the_rest(tmp_path):
    log = DecisionLog(tmp_path / "log.jsonl", log_text=True)
    log.record("sure", Decision(["billing"], stage="llm", costly=True))
    log.correct("wrong", "orders")
    log.record("wrong", Decision(["billing"], stage="tfidf"))
    log.record("unsure", Decision(["billing"], "unsure", stage="tfidf"))
    log.record("failed", Decision(["general"], "failed", stage="llm"))
    with pytest.warns(UserWarning, match="2 of 5 lines give no label"):
        data = read_queries(log.path)
    assert dict(zip(data["query"], data["routes"], strict=True)) == {
        "sure": ["billing"],
        "wrong": ["orders"],
    }


@pytest.mark.parametrize(
    "lines",
    [
        ["Question, is it in stock?", "", '"Quoted" start', "NA"],
        ["message", "a,b"],
        ['{"error": 7} is what I get', "hello"],
    ],
)
def test_plain_text_keeps_every_line(tmp_path, lines):
    path = write(tmp_path, "t.txt", "\ufeff" + "\r\n".join(lines) + "\r\n")
    assert list(stream_queries(path)) == [lines]


def test_a_single_column_keeps_its_commas(tmp_path):
    path = write(tmp_path, "t.csv", 'Text\nHi, there; you\n"two\nlines"\n')
    assert list(stream_queries(path)) == [["Hi, there; you", "two\nlines"]]


def test_rows_above_an_unlabelled_header_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="Row 2 is the header"):
        assert list(stream_queries(write(tmp_path, "t.csv", "May\nid,text\n1,hi"))) == [["hi"]]


def test_standard_input_can_be_a_table():
    code = "from routing_lib.query_files import *; print(*stream_queries('-'))"
    run = subprocess.run(
        [sys.executable, "-c", code], input=b"id,text\n1,hi\n", capture_output=True
    )
    assert run.stdout.strip() == b"['hi']"


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
def test_streaming_holds_a_small_part_of_the_file(tmp_path, name):
    path = write(tmp_path, name, "id,text\n" + f"1,{'word ' * 1000}\n" * 4000)
    tracemalloc.start()
    count = sum(map(len, stream_queries(path)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 4000
    assert peak < path.stat().st_size / 5
