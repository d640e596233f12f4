"""HTML, links and email addresses."""

import html
import re

ADDRESS = r"(?<![A-Za-z0-9_.+%-])[A-Za-z0-9_.+%-]++@(?:[A-Za-z0-9-]++\.){1,8}[A-Za-z]{2,24}"
_LINK = r"""(?: (?i: https?:// | ftp:// | \bwww\. | \bmailto: | \bcid: )
             | (?<![\w.@/-]) (?:[a-z0-9-]++\.){1,5} (?:com|org|net|io|co|uk|de|fr|ly|gov|edu) / )
           [!#-;=?-~]* [\w/=\#&%-]"""
# Without its address, "You can reach me at" would be left to read as a request.
_CONTACT_ME = re.compile(
    rf"""(?<=[.?!\s]\s) (?:You\ can\ |Please\ )?
         (?i:reach|contact|e-?mail|reply\ to|write\ to)\ me\ (?:at|on|via):?\ {ADDRESS} \.?""",
    re.VERBOSE | re.ASCII,
)
_LINK_OR_ADDRESS = re.compile(
    rf"[ ]? ([<(\[])? (?: {_LINK} | {ADDRESS} ) (?(1) [/.?]? [>)\]] )", re.VERBOSE | re.ASCII
)
# A link to System.Net.Http's source or tests says what a bug report is about.
_CODE_NAME = re.compile(r"(?:(?<=/)|(?<=%2F))[A-Z][A-Za-z]++(?:\.[A-Z][A-Za-z\d]++)++")

_BLOCKS = {
    *("address", "article", "blockquote", "body", "br", "center", "dd", "div", "dl", "dt"),
    *("footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "html", "li", "main", "ol"),
    *("p", "pre", "section", "table", "tbody", "tfoot", "thead", "tr", "ul"),
}
_INLINE = (
    "a|b|big|code|col|colgroup|em|font|i|img|link|meta|s|small|span|strong|sub|sup|td|th|u|wbr"
)
_HIDDEN = {"head", "script", "style", "title", "xml"}
# Only HTML's own tags, so that List<T> and <error code=500> stay. `html.parser` would take both
# for tags, and before Python 3.13.4 its time is quadratic in tags that are never closed.
_TAG = re.compile(
    rf"""<(/?) ({"|".join(_BLOCKS | _HIDDEN)}|{_INLINE}|[ovw]:\w++|!doctype) (?:\s[^<>]*+|/)? >
       | <!-- (?:[^<-]++|-(?!->)|<(?!!--))*+ --> | <!\[[^<>]*+>""",
    re.VERBOSE | re.IGNORECASE,
)
_SURELY_HTML = re.compile(r"</\w|<(?:br|hr|p|div|img|html|body)\b|<!--", re.IGNORECASE)
_TARGET = re.compile(r"""href=["']?(https?://[^\s"'>]+)""", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def without_links(text: str) -> str:
    if "@" in text:
        text = _CONTACT_ME.sub("", text)
    elif "/" not in text and "ww." not in text:
        return text
    # The pattern is slow, so it is shown only the words that could hold a match.
    words = [
        _LINK_OR_ADDRESS.sub(_code_names, f" {word}") if "." in word or ":" in word else f" {word}"
        for word in text.split(" ")
    ]
    return "".join(words).removeprefix(" ")


def _code_names(link: re.Match[str]) -> str:
    return "".join(f" {name}" for name in _CODE_NAME.findall(link[0]))


def without_html(text: str) -> str:
    """Plain text, with a line for each block and "> " before the lines of a blockquote."""
    if "<" in text and _SURELY_HTML.search(text):
        text = _render(text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).replace("\xa0", " ")


def _render(text: str) -> str:
    lines: list[str] = []
    pieces: list[str] = []
    position = quotes = 0
    hidden, shown = "", 0
    target = None

    def end_line() -> bool:
        line = "".join(pieces).strip()
        pieces.clear()
        if line:
            lines.extend(("> " if quotes else "") + part for part in line.split("\n"))
        return bool(line)

    for tag in _TAG.finditer(text):
        pieces.append(text[position : tag.start()])
        position, closing, name = tag.end(), bool(tag[1]), (tag[2] or "").lower()
        # "The <script> tag breaks" is a sentence about a tag.
        if name in _HIDDEN and not (closing or hidden or pieces[-1].rpartition("\n")[2].strip()):
            hidden, shown = name, len(pieces)
        elif closing and name == hidden:
            del pieces[shown:]
            hidden = ""
        elif name == "a":  # as mail clients write it in plain text: "the form <https://…>"
            pieces.append(f" <{target[1]}>" if target else "")
            target = _TARGET.search(tag[0])
        elif name in ("td", "th"):
            pieces.append(" ")
        elif name in _BLOCKS:
            hidden = ""
            had_text = end_line()
            if name in ("p", "hr", "table") or (name == "br" and not had_text):
                lines.append("")
            elif name == "blockquote":
                quotes = max(0, quotes + (-1 if closing else 1))
    pieces.append(text[position:])
    end_line()
    return "\n".join(lines)
