"""What a router loses when the support set's queries come wrapped as real email does.

Each template has a place for the query, `{query}`. All of them are model-written.
"""

import html
from pathlib import Path

import pandas as pd

from routing_lib import TfidfRouter, read_routes

SUPPORT = Path(__file__).parent.parent / "datasets" / "support.csv"

QUOTED = [
    "{query}\n\nOn Mon, 9 Feb 2026 at 14:31, Lumora Support <help@example.com> wrote:\n"
    "> Your refund of $40 has been approved.\n> It will be on your card in five days.",
    "{query}\n\nOn Mon, Feb 9, 2026 at 2:31 PM Lumora Customer Care Team <\ncare@example.com>"
    " wrote:\n\n> Your parcel left our warehouse today.\n>\n>> Where is my order?",
    "{query}\n\n> On 9 Feb 2026, at 14:31, Lumora <help@example.com> wrote:\n>\n"
    "> Use this link to reset your password.",
    "{query}\r\n\r\n________________________________\r\nFrom: Lumora <help@example.com>\r\n"
    "Sent: Monday, February 9, 2026 2:31 PM\r\nTo: Customer\r\nSubject: Your invoice\r\n\r\n"
    "Your invoice for January is attached. Payment is due in 14 days.",
    "{query}\n\n-----Original Message-----\nFrom: Lumora Sales\nSent: 09 February 2026\n"
    "Subject: Your quote\n\nHere is the price for twenty thermostats.",
    "{query}\n\nLe lun. 9 févr. 2026 à 14:31, Lumora <help@example.com> a écrit :\n"
    "> Please restart the hub and update its firmware.",
    "{query}\n\nVon: Lumora <help@example.com>\nGesendet: Montag, 9. Februar 2026 14:31\n"
    "An: Kunde\nBetreff: Tracking\n\nYour order has shipped.",
    "On 09/02/2026 14:31, Lumora wrote:\n> Did the replacement camera arrive?\n\n{query}",
]
SIGNATURES = [
    "{query}\n\nKind regards,\nDana Reyes\nBilling Manager | Example Freight Ltd\n+44 20 7946 0111",
    "Hello team,\n\n{query}\n\nThanks\nSam\n\nSent from my iPhone",
    "{query}\n\n-- \nSam Okoro\nSenior Sales Engineer\nExample Systems, 12 Mill Road, Leeds",
    "{query}\n\nDana Reyes\nAccount Director, Example Delivery Inc.\nT: 555 010 0199\n"
    "www.example.com",
    "{query}\n\nMit freundlichen Grüßen\n\nJo Brandt\nEinkauf\nBeispiel GmbH",
    "{query} Best regards, Dana Reyes, Orders and Returns, Example Ltd",
    "{query} Sent from my Samsung Galaxy smartphone.",
    "{query}\n\nGet Outlook for Android",
]
FOOTERS = [
    "{query}\n\nCONFIDENTIALITY NOTICE: This message is intended only for the person to whom it"
    " is\naddressed. If you are not the intended recipient, delete it and notify the sender.",
    "{query}\n\nExample Ltd is registered in England and Wales, company number 01234567. "
    "Registered office: 1 High Street, Leeds.",
    "{query}\n\nPlease consider the environment before printing this email.",
    "{query}\n\nYou are receiving this email because you have an account with us. "
    "Unsubscribe | Manage your preferences | Privacy policy",
    "CAUTION: This email originated from outside the organisation. Do not click links or open "
    "attachments unless you know the sender.\n\n{query}",
    "{query}\n\nDiese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige "
    "Adressat sind, informieren Sie bitte den Absender.",
    "{query} This email and its attachments are confidential and may be legally privileged.",
]
LINKS = [
    "{query} https://shop.example.com/orders/track?parcel=1&utm_campaign=invoice",
    "{query}\n\nhttp://example.com/account/reset-password",
    "{query} (www.example.com/pricing/business-plan)",
    "<https://help.example.com/billing/refunds> {query}",
]
ADDRESSES = [
    "{query} orders.desk@example.com",
    "{query}\n\nYou can contact me on sales-and-billing@example.org",
    "{query}\n<account.owner+login@mail.example.co.uk>",
]
HTML = [
    '<div dir="ltr">{query}</div>',
    "<!DOCTYPE html><html><head><title>Order update</title><style>p {{ border: 0; display: block }}"
    '</style></head><body><p class="MsoNormal">{query}<o:p>&nbsp;</o:p></p></body></html>',
    '<table role="presentation"><tr><td style="font-family: Arial"><span>{query}</span><br>'
    '<img src="https://example.com/track/open.gif" alt=""></td></tr></table>',
    '<div>{query}</div><br><div class="gmail_quote"><div>On Mon, 9 Feb 2026 at 14:31, Lumora &lt;'
    '<a href="mailto:help@example.com">help@example.com</a>&gt; wrote:<br></div>'
    "<blockquote>We have charged your card.</blockquote></div>",
]
TOGETHER = [
    "Dear Support,\n\n{query}\n\nBest wishes,\nDana Reyes\nHead of Accounts | Example Ltd\n"
    "dana@example.com | https://example.com/billing\n\nThis email is confidential. If you have "
    "received it in error, please tell the sender.\n\nOn Mon, 9 Feb 2026 at 14:31, Lumora "
    "<help@example.com> wrote:\n> Your order has shipped.",
    "<html><body><p>Hi,</p><p>{query}</p><p>Regards,<br>Sam Okoro<br>IT Support Lead<br>"
    '<a href="https://example.com">example.com/login</a></p><p><small>Any views expressed are the '
    "author's own. This message has been scanned for viruses.</small></p><hr><div><b>From:</b> "
    "Lumora &lt;help@example.com&gt;<br><b>Sent:</b> 9 February 2026 14:31<br><b>Subject:</b> "
    "Invoice</div><p>Your payment failed.</p></body></html>",
]
UNKNOWN = [
    "{query}\n\nProud winners of the regional award for small businesses, three years running.",
    "{query}\n\nOur working days are Monday to Thursday. Nobody expects an answer outside yours.",
    "{query}\n\nThe best way to predict the future is to invent it.",
    "{query}\n\nVisit stand 14 at the spring trade fair and meet the people behind the brand.",
    "This ticket was created from the web form.\n\n{query}",
]


def wrapper(template):
    """A function that puts a query into the template, escaped if that is HTML."""
    escape = html.escape if "</" in template else str
    return lambda query: template.format(query=escape(query))


WRAPPINGS = {
    kind: [wrapper(template) for template in templates]
    for kind, templates in {
        "quoted reply": QUOTED,
        "signature": SIGNATURES,
        "footer": FOOTERS,
        "link": LINKS,
        "address": ADDRESSES,
        "HTML": HTML,
        "all together": TOGETHER,
        "unknown boilerplate": UNKNOWN,
    }.items()
}


def main():
    rows = pd.read_csv(SUPPORT)
    rows["routes"] = rows["routes"].str.split("|")
    train = rows[rows["split"] != "test"]
    plain = rows[(rows["split"] == "test") & (rows["kind"] == "plain")]
    router = TfidfRouter(read_routes(SUPPORT.with_suffix(".toml")))
    router.fit(train["query"], train["routes"])
    print(f"TfidfRouter's exact match on {len(plain)} plain test rows, in every wording of a kind")
    for kind, wrappers in {"none": [str], **WRAPPINGS}.items():
        right = [
            set(router.classify(wrap(query))) == set(routes)
            for wrap in wrappers
            for query, routes in zip(plain["query"], plain["routes"], strict=True)
        ]
        print(f"{kind:<20} {sum(right) / len(right):.1%}")


if __name__ == "__main__":
    main()
