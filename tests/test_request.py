import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wrappings import WRAPPINGS

from routing_lib import KeywordRouter, Route, request_text

EMAILS = [
    json.loads(line)
    for line in (Path(__file__).parent / "cases/emails.jsonl").read_text("utf-8").splitlines()
]
ROUTER = KeywordRouter(
    [
        Route("billing", keywords=["charge", "refund", "billing", "payable"]),
        Route("orders", keywords=["parcel"], patterns=[r"\bA-\d{4}\b", r"example\.com/track"]),
        Route("account", keywords=["log in", "login", "password", "account", "email"]),
        Route("tech_support", keywords=["error", "crash", "support", "iphone", "html"]),
        Route("sales", keywords=["purchasing"], patterns=[r"@partner\.example"]),
    ]
)
REQUEST = "The doorbell stopped charging."


@pytest.mark.parametrize("case", EMAILS, ids=lambda case: case["kind"])
def test_keywords_route_the_request_and_not_its_wrapping(case):
    assert set(ROUTER.classify(case["message"])) == set(case["routes"])


@pytest.mark.parametrize(
    ("message", "routes"),
    [
        ("Any news? https://example.com/track/1", ["orders"]),
        ('<p>Any news of <a href="https://example.com/track/1">this</a>?</p>', ["orders"]),
        ("Please talk to jo@partner.example about it", ["sales"]),
        ("Any news?\n\nThanks,\nAnn\nOrder A-1234", ["orders"]),
        ("All sorted.\n\nOn 3 March 2026, Shop wrote:\n> A-1234 has left", ["general"]),
        ("All sorted.\n\nRegards,\nJo Brandt\njo@partner.example", ["general"]),
        ("Automatic reply: Your parcel A-1234\n\nBack on Monday.", ["general"]),
    ],
)
def test_patterns_see_the_request_with_its_links(message, routes):
    assert ROUTER.classify(message) == routes


@pytest.mark.parametrize("kind", [kind for kind in WRAPPINGS if kind != "unknown boilerplate"])
@pytest.mark.parametrize("query", [REQUEST, "cant log in", "Is x<3 & y>2?", "我无法登录"])
def test_each_wrapping_of_the_benchmark_comes_off(kind, query):
    assert {request_text(wrap(query)) for wrap in WRAPPINGS[kind]} == {query}


@pytest.mark.parametrize(
    "template",
    [
        "{}\n\nEl mar, 3 mar 2026 a las 10:02, Soporte (<s@example.com>) escribió:\n> Su pedido",
        "{}\n\n2026年3月3日(火) 10:02 Support <s@example.com>:\n> ご注文",
        "{}\n\nShop <s@example.com> ezt írta (időpont: 2026. márc. 3., K, 10:02):\n> Rendelés",
        "{}\n\n---- On Tue, 03 Mar 2026 10:02:11 +0000 Shop <s@example.com> wrote ----\n\nShipped",
        "{}\n\nQuoting Shop <s@example.com>:\n\n> Shipped",
        "{}\n\nOn Tue, Mar 3, 2026 at 10:02 AM Your Shop <s@me.com> wrote:\n> Shipped",
        "{}\n\n*From:* Shop\n\n*Sent:* 3 March 2026 10:02\n\n*Subject:* Order\n\nShipped",
        "{}\n\n> Your order has shipped.",
        "{} On Tue, 3 Mar 2026 at 10:02, Shop <s@example.com> wrote: > Shipped. > Regards",
        "{} From: Shop Sent: Tuesday, March 3, 2026 10:02 To: Ann Subject: Order Shipped.",
        "{}\n\nJohn A. Smith, CPA\nSmith & Sons\nSpringfield, IL 62701\nPhone: (555) 010-0199",
        "{}\n\nCordialement,\nMarie Dupont\nResponsable des achats\n01 23 45 67 89",
        "{}\n\nNgā mihi,\nTavita Rowe",
        "{}\n\nta\ndeclan",
        "{} Cheers, Bob",
        "{} Ann Lee | Billing Manager | Acme",
        "{}\n\nSent from Outlook for iOS",
        "{}\n\nDon't print this e-mail unless it is necessary.",
        "{}\n\nEnvoyé de mon iPhone",
        "{}\n\nCe message et ses pièces jointes sont confidentiels.",
        '<p>{}</p><!--[if mso]><table><![endif]--><blockquote type="cite">Shipped</blockquote>',
        "Hi Support Team -\n\n{}",
    ],
)
def test_other_wordings_come_off(template):
    assert request_text(template.format(REQUEST)) == REQUEST


@pytest.mark.parametrize(
    "notice",
    [
        "I am out of the office",
        "I am currently out of the office. For urgent billing matters please contact Sam.",
        "Out of Office: Re: Your invoice\n\nI'm away until 5 April with no access to email.",
        "Automatic reply: I can't log in\n\nGone fishing.",
        "I am on parental leave until May. Please direct billing questions to a@example.com.",
        "Ich bin bis zum 5. April nicht im Büro. In dringenden Fällen wenden Sie sich an Jo.",
        "Je suis absente jusqu'au 5 avril. Je répondrai à mon retour.",
        "We have received your request. Please do not reply to this email.",
        "https://example.com/login",
    ],
)
def test_some_messages_hold_no_request(notice):
    assert request_text(notice) == ""


@pytest.mark.parametrize(
    "message",
    [
        *(
            case["message"]
            for case in EMAILS
            if case["kind"] == "keep all of it" and "PS" not in case["message"]
        ),
        "",
        "I'm out of the office and can't log in",
        "I'm away until Monday, please hold my parcel",
        "I am out of the office until Friday. If possible, email the invoice to Sam.",
        "Out of office replies are not being sent",
        "Automatic reply: not working since the update",
        "We have received your invoice and it is wrong.",
        "Too much mail\n\nPlease unsubscribe us from the newsletter.",
        "Login fails.\n\nWhen users click here to reset, the page is blank.",
        "Problem\n\nThe recipient never got the parcel, it was returned to the sender in error.",
        "Is it safe?\n\nI was told that this email is confidential and came from my bank.",
        "Photos don't upload when\nsent from my iPhone",
        "Change the address to:\n\nAnn Lee\n12 Mill Road\nLeeds",
        "Request\n\nAdobe Acrobat License\nFinance Team",
        "Order\n\nThanks for nothing,\nWHERE ARE THE GOODS",
        "It broke. Best Buy sold it",
        "From: London\nTo: Paris\nDate: 3 March\nplease book",
        "On 3 March at 10:02 the courier wrote:\nleft with neighbour\n\nNobody has it.",
        "What does this mean?\n\n> Your card was declined",
        "Title\n\n> " + "a quote that runs on into the reply " * 9,
        "List<T> and Dictionary<A, B> break.  So does a<b",
        "It fails:\n```html\n<div>\n> a &amp; b\nThanks,\nAnn\n</div>\n```\nand so does `<br>`",
        'Crash\n\nTraceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1',
    ],
)
def test_a_request_comes_back_unchanged(message):
    assert request_text(message) == message


HEADERS = "From: Ann <a@example.com>\nSent: 3 March 2026 10:02\nSubject: Help\n\n"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"FYI\n\n{HEADERS}Charged twice.\n\nBest,\nAnn", "FYI\n\nHelp\n\nCharged twice."),
        (f"Regards,\nJo Brandt\n\n{HEADERS}Charged twice.", "Charged twice."),
        (f"{HEADERS}Charged twice.", "Help\n\nCharged twice."),
        (f"Yours.\n\n----- Forwarded message -----\n{HEADERS}Charged twice.", "Charged twice."),
        ("> Begin forwarded message:\n>\n> Charged twice.", "Charged twice."),
        ("Ann wrote:\n> Which order?\nA-1234\n> What is wrong?\nCracked", "A-1234\nCracked"),
        ("It broke.\n\nBest,\nAnn\n\nThe app crashes too", "It broke.\n\nThe app crashes too"),
        ("Hub\n\nDo not click links. Parcel missing. This email is confidential.", "missing."),
        ("Slow: https://example.com/src/System.Net.Http/login?a=1", "Slow: System.Net.Http"),
        ("It broke.\nAnsprechpartnerin: my wife <a@example.com>", "Ansprechpartnerin: my wife"),
        ("The shop WWW.EXAMPLE.COM is on/off", "The shop is on/off"),
        ("Is the <script> tag slow? See </script>", "tag slow? See"),
    ],
)
def test_forwards_replies_and_afterthoughts_stay(message, expected):
    assert request_text(message).endswith(expected)


def test_thanks_above_a_complaint_is_not_a_forward():
    assert "Charged" not in request_text(f"Thanks,\nAnn\n\n{HEADERS}Charged twice.")


PIECES = [
    "\n",
    "\n\n",
    "> ",
    "<p>",
    "</p>",
    "<style>",
    "`",
    "```",
    "\0",
    "1",
    "&#0;",
    "Thanks,",
    " ",
]
PIECES += ["Ann Lee", "Ann wrote:", HEADERS, "Begin forwarded message:", "--", "Hi", ". ", ":"]
PIECES += ["Ansprechpartnerin: Ann <a@example.com>", "www.example.com/a", "(", "Sent from my iPad"]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_that_follows_a_request_removes_it(rest):
    assert "my bulb is dead" in request_text(f"my bulb is dead\n{rest}")


@pytest.mark.parametrize(
    "piece", ["\n", "<a ", "<!--", "a@", "Begin forwarded message:\n", "> a\n"]
)
def test_the_longest_message_of_one_repeated_piece_keeps_its_request(piece):
    assert request_text(f"{REQUEST}\n{piece * (99_000 // len(piece))}").startswith(REQUEST)
