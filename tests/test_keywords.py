import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from routing_lib import InputError, KeywordRouter, Route, Rule
from routing_lib.keywords.phrases import tokenize

# keyword, queries that hold it, queries that do not
CASES = [
    # whole words
    ("bill", ["I was billed twice", "(bill)", "the bill's wrong"], ["Is a billion rows too many?"]),
    ("pay", ["I paid", "paying", "pay_now"], ["The webhook payload is empty"]),
    ("cost", ["it costs more"], ["Do you ship to Costa Rica?"]),
    ("fix", ["any fixes?"], ["Which prefix do order numbers have?"]),
    ("can", ["can I?"], ["I can't"]),
    ("M", ["size M"], ["I'm here"]),
    ("500", ["error 500.", "HTTP-500"], ["1,500 seats", "5000"]),
    # inflections, and words that only look like them
    ("charge", ["Why was I CHARGED again", "charging"], ["My charger never arrived"]),
    ("price", ["What's your pricing?"], ["priceless"]),
    ("crash", ["It keeps crashing on launch", "it crashes"], []),
    ("cancel", ["cancelled", "canceled", "cancelling"], []),
    ("plan", ["planned", "plans"], ["planes", "planed"]),
    ("car", ["cars"], ["nobody cared", "cares"]),
    ("policy", ["your policies"], ["the police"]),
    ("freeze", ["it froze", "frozen"], ["freezer"]),
    ("refunds", ["a refund"], []),
    ("batteries", ["the battery"], ["batter"]),
    ("accounting", ["accounting"], ["my account"]),
    ("news", ["any news"], ["a new one"]),
    ("new", ["new"], ["any news"]),
    ("fee", ["fees"], ["the camera feed"]),
    ("IT", ["ask IT"], ["its light"]),
    ("PC", ["two PCs"], []),
    # phrases
    ("email", ["Change my e-mail", "E-Mails"], ["the mail"]),
    ("e-mail", ["my email"], []),
    ("won't work", ["The export won’t work", "wont work"], ["won't it work"]),
    ("not working", ["Sync is not\n  working", "not\u00a0working"], ["Maybe not. Working now"]),
    ("log in", ["I logged in", "the log-in page"], ["the log is in", "a log - in red"]),
    ("two-factor", ["two factor", "two‑factor"], ["two"]),
    ("wi-fi", ["wifi", "Wi Fi"], []),
    # symbols
    ("C++", ["Is there a C++ client?", "c++17"], ["I am on plan C today", "C#"]),
    ("C", ["plan C, please"], ["C++", "C#"]),
    (".NET", ["Does the SDK run on .NET 8?"], ["Thanks. Net income", "example.net", "so...net"]),
    ("node.js", ["Node.js."], ["node js"]),
    ("Q&A", ["the Q&A page"], ["Q and A"]),
    ("$", ["$5"], ["5 dollars"]),
    ("👍", ["ok👍🏽"], ["👎"]),
    # scripts and Unicode forms
    ("发票", ["请把发票寄给我"], ["发了票", "发。票"]),
    ("vpn", ["连不上vpn怎么办"], ["openvpn怎么办"]),
    ("パスワード", ["ﾊﾟｽﾜｰﾄﾞを忘れた"], []),
    ("환불", ["환불을 원해요"], []),
    ("คืนเงิน", ["ขอคืนเงินครับ"], []),
    ("बिल", ["मेरा बिल गलत है"], ["मेरी बिल्ली", "बिलकुल"]),
    ("refund", ["ｒｅｆｕｎｄ please", "re\u00adfund", "a\u200brefund"], []),
    ("café", ["CAFE\u0301", "cafés"], []),
    ("straße", ["STRASSE"], []),
    ("iade", ["İADE"], []),
    ("abonnement", ["l’abonnement"], []),
    ("Lumora", ["Lumora™ hub"], []),
]

ROUTES = [
    Route("billing", keywords=["refund", "invoice", "Invoice"]),
    Route("faq", keywords=["refund policy"]),
    Route("orders", keywords=["parcel"], patterns=[r"\bA-\d{4}\b"]),
    Route("vip"),
]


@pytest.mark.parametrize(("keyword", "hits", "misses"), CASES)
def test_a_keyword_matches_its_own_forms_only(keyword, hits, misses):
    router = KeywordRouter([Route("found", keywords=[keyword])])
    assert [query for query in hits + misses if router.classify(query) == ["found"]] == hits


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(max_codepoint=127) | st.sampled_from("nt's.-+# 1,")))
def test_the_ascii_short_cut_gives_the_same_tokens(text):
    assert tokenize(text + " x") == [*tokenize(text + " é")[:-1], "x"]


def test_every_route_is_returned_by_hits_then_position_then_length():
    router = KeywordRouter(ROUTES)
    assert router.classify("parcel and invoice") == ["orders", "billing"]
    assert router.classify("your refund policy") == ["faq", "billing"]
    decision = router.decide("Parcel lost: refunds, refunds and invoices!")
    assert decision.routes == ["billing", "orders"]
    assert decision.evidence == {"billing": ["refund", "invoice"], "orders": ["parcel"]}
    assert decision.scores == {"billing": 2 / 3, "orders": 1 / 3}
    assert router.decide("hello").outcome == "out_of_scope"


def test_routes_can_share_a_word_and_its_forms():
    router = KeywordRouter([Route("a", keywords=["bill me"]), Route("b", keywords=["billing"])])
    assert router.classify("stop billing me") == ["a", "b"]
    assert router.classify("you billed me") == ["a"]


def test_patterns_ignore_case_and_unicode_form():
    router = KeywordRouter(ROUTES)
    assert router.decide("where is a-3391?").evidence == {"orders": ["a-3391"]}
    assert router.classify("Ａ－３３９１") == ["orders"]


def test_a_runaway_pattern_fails_the_decision_and_keeps_the_keywords():
    router = KeywordRouter([*ROUTES, Route("slow", patterns=["(a|aa)+$"])])
    decision = router.decide("invoice " + "a" * 200 + "!")
    assert (decision.routes, decision.outcome) == (["billing"], "failed")
    assert "(a|aa)+$" in decision.error


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (Route("a", patterns=["(open"]), "not a regular expression"),
        (Route("a", patterns=["refund|"]), "empty text"),
        (Route("a", patterns=["\brefund"]), "backspace"),
        (Route("a", keywords=["..."]), "nothing to match"),
    ],
)
def test_a_useless_pattern_or_keyword_is_refused(route, message):
    with pytest.raises(InputError, match=f"of route 'a' .*{message}"):
        KeywordRouter([route])


def test_the_first_rule_that_applies_decides_alone():
    rules = [
        Rule("vip", {"tier": ["enterprise", "partner"], "paid": True}, name="key account"),
        Rule("orders", lambda context: context["priority"] == "urgent"),
    ]
    router = KeywordRouter(ROUTES, rules=rules)
    decision = router.decide("refund", {"tier": "partner", "paid": True, "priority": "urgent"})
    assert (decision.routes, decision.stage) == (["vip"], "rule")
    assert decision.evidence == {"vip": ["key account"]}
    assert router.classify("refund", {"tier": "partner", "priority": "urgent"}) == ["orders"]
    assert router.classify("refund", {"tier": "part", "paid": True}) == ["billing"]
    assert router.classify("refund") == ["billing"]


def test_bad_rules_are_refused():
    with pytest.raises(InputError, match="'legal', which is not a route"):
        KeywordRouter(ROUTES, rules=[Rule("legal", {"a": 1})])
    with pytest.raises(InputError, match="needs a function"):
        Rule("vip", "tier == 'enterprise'")


def test_five_thousand_keywords_and_the_longest_query():
    routes = [Route(f"r{n}", keywords=[f"part {n}x{k}" for k in range(10)]) for n in range(500)]
    router = pickle.loads(pickle.dumps(KeywordRouter(routes)))
    assert router.classify("part " * 19_990 + "499x9") == ["r499"]


def test_a_tower_of_accents_is_cut_before_it_is_sorted():
    assert tokenize("x" + "\u0301\u0316" * 49_000) == tokenize("x" + "\u0301\u0316" * 15)


def test_busy_threads_do_not_use_up_a_patterns_time():
    router = KeywordRouter([Route("a", patterns=[r"(\w+) (\w+) \d+x", r"\bA-\d{4}\b"])])

    def work_then_route(_):
        sum(range(300_000))
        return router.decide("hello there friend " * 50 + "A-1234").outcome

    with ThreadPoolExecutor(100) as threads:
        assert set(threads.map(work_then_route, range(150))) == {"matched"}
