"""A letter's greeting and signature."""

import re

from routing_lib.request.markup import without_links

_GREETING = re.compile(
    r"""(?i: hi | hiya | hello | hey | dear | greetings | (?:good\ )? (?:morning|afternoon|evening)
           | to\ whom\ it\ may\ concern | hallo | guten\ (?:tag|morgen) | sehr\ geehrte\w* | liebe\w?
           | bonjour | bonsoir | hola | buen[oa]s\ \w+ | estimad\w+ | ciao | buongiorno | gentile
           | olá | prezad\w+ | beste | geachte | hej )
        (?: ,?\ (?: [A-Z][a-zß-ÿ]*\.? | there|team|all|folks|everyone|support|or|and|und|customer
                  | services? | sir | madam | \w+(?=\ team|,$) ) ){0,4} \ ?[,!:.]? $""",
    re.VERBOSE,
)
_SIGN_OFF = r"""(?i:
    (?:(?:with|many|kind(?:est)?|best|warm(?:est)?|thanks\ (?:and|&))\ ){0,2} (?:regards|wishes|thanks)
        (?:\ (?:again|a\ lot|so\ much|in\ advance))?
  | thank\ you (?:\ (?:so|very)\ much|\ in\ advance)? | (?:yours\ )? (?:sincerely|faithfully|truly)
  | (?:all\ the\ )?best | cheers | ta | thx | br | rgds | yours | warmly | respectfully | take\ care
  | (?:mit\ )? (?:\w+\ )? gr(?:ü|ue?)(?:ß|ss)(?:en?)? | mfg | (?:bien\ )?cordialement | merci | danke
  | (?:un\ )?saludos? (?:\ cordiales)? | atentamente | gracias | (?:cordiali\ |distinti\ )?saluti
  | atenciosamente | (?:met\ vriendelijke\ )?groet(?:en)? | med\ v[äe]nlig\w?\ h\w+ | с\ уважением )"""
_SIGN_OFF_LINE = re.compile(rf"(?:{_SIGN_OFF})\b[,.!]*+\ ?(.*)|(?:--|__+|—)$", re.VERBOSE)
_RUN_ON_SIGNATURE = re.compile(
    rf"""(?<=[.?!])\ ++ (?: (?:{_SIGN_OFF})[,.!]?\ | (?:--?|[–—])\ ? ) (?=[A-ZÀ-Þ])
       | \ (?: (?:Kind|Best|Warm)\ [Rr]egards, | Regards, | Thanks, | -- )\ (?=[A-ZÀ-Þ])
       | (?<=[.?!])\ (?=(?P<bare>[A-Z][a-z]++\ [A-Z][a-z]++\ ?[,|]))""",
    re.VERBOSE,
)
_NAME = re.compile(
    r"\**(?:[A-ZÀ-ÞА-Я](?:[^\W\d_]|['’-]){0,20}\.?(?: (?:van|von|der?|da|and|&))* ?){1,4}+"
    r"\**(?:$|[,|(·•/–—-])"
)
_CONTACT = re.compile(
    r"""\+\d[\d ()-]{7} | \b\d{3,5}\)?[ -]\d{3,4}[ -]?\d{3,4}\b | \w@\w | \bwww\. | \w\ [|·•]\ \w
      | \b(?: Ltd|Limited|Inc|LLC|LLP|GmbH|PLC|plc|Corp|Head\ of|Director|Officer|Manager|President
            | Engineer|Founder|C[EFTO]O|VP|Department|Coordinator|Specialist|Analyst|Assistant|Lead
            | Consultant|Executive|Administrator|Accountant|Payable|Secretary|Supervisor|Owner
            | Partner|Developer|Team|Office|Operations|Services|Group|University|Road|Street )\b""",
    re.VERBOSE,
)
# What no signature says: a question, the first person, a postscript, a fault, a reference, code.
_SPEAKS = re.compile(
    r"""[?？\0={};] | \w\( | ^\W*p\.?p?\.?s\b | ^[>\#] | ^(?:[-*]|\d[.)])\s | exception
      | \b(?: i(?!\.)|my|me|please|pls|also|btw|not|cannot|\w+n['’]t|cant|wont|need\w*|error|fail\w*
            | crash\w*|broken|urgent|cancel|refund|is|was )\b
      | \b(?:order|invoice|ticket|case|ref|reference|account|version)\b .{0,12} \d""",
    re.VERBOSE | re.IGNORECASE,
)
_LINKING_WORDS = {"of", "and", "at", "for", "the", "de", "van", "von", "der", "und", "tel", "ext"}
_LONGEST_LINE = 200


def without_greeting(text: str) -> str:
    """The greeting is the first line, or follows a subject."""
    lines = text.split("\n", 3)
    for at, line in enumerate(lines[:-1]):
        if _GREETING.match(line.strip()) and not _SPEAKS.search(line):
            return "\n".join(lines[:at] + lines[at + 1 :]).strip() or text
    return text


def without_signature(text: str) -> str:
    lines = text.strip().split("\n")
    bare = [line.strip() for line in lines]
    kept = lines[:1]
    at = 1
    while at < len(lines):
        end, signed = _signature_end(bare, at)
        if not signed:
            kept += lines[at:end]
        at = end
    while len(kept) > 1 and not kept[-1].strip(" -_=*"):
        kept.pop()
    kept[-1] = _without_run_on_signature(kept[-1])
    return "\n".join(kept)


def _signature_end(lines: list[str], start: int) -> tuple[int, bool]:
    """Where the run of lines at `start` ends, and whether it is a signature."""
    line, following = lines[start], lines[start + 1 : start + 2]
    if not line or len(line) > _LONGEST_LINE:
        return start + 1, False
    sign_off = _SIGN_OFF_LINE.match(line)
    signed = bool(sign_off and (not sign_off[1] or (_NAME.match(sign_off[1]) and _is_card(line))))
    new_paragraph = not lines[start - 1]
    if not signed and new_paragraph and line.endswith(",") and len(line.split()) <= 3:
        # A sign-off in any language: a few words and a comma, above a name.
        signed = bool(following and _NAME.match(following[0]) and not _SPEAKS.search(line))
        signed = signed and _is_card(following[0])
    after_sentence = new_paragraph or lines[start - 1].endswith((".", "?", "!"))
    if not signed and not (after_sentence and _NAME.match(line) and _is_card(line)):
        return start + 1, False
    end = start + 1
    while end < len(lines) and (
        _is_card(lines[end])
        or (signed and end == start + 1 and lines[end].isalpha())
        and lines[end].isascii()
        and not _SPEAKS.search(lines[end])
    ):
        end += 1
    card = "\n".join(lines[start:end])
    return end, signed or bool(" " in line and _CONTACT.search(card))


def _is_card(line: str) -> bool:
    """Whether a line could be on a business card: names, titles, numbers and addresses."""
    if len(line) > _LONGEST_LINE:
        return False
    line = without_links(line)
    if _SPEAKS.search(line):
        return False
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"\w+:|\(\w+/\w+\)", "", line))
    # A script without capitals counts as prose.
    prose = [word for word in words if not word[0].isupper() and word not in _LINKING_WORDS]
    return len(prose) * 3 <= len(words)


def _without_run_on_signature(line: str) -> str:
    for start in _RUN_ON_SIGNATURE.finditer(line, max(1, len(line) - _LONGEST_LINE)):
        card = line[start.end() :]
        if _NAME.match(re.sub(r"^(\w+ \w+) .*", r"\1", card).rstrip(".")) and _is_card(card):
            if not start["bare"] or _CONTACT.search(card):
                return line[: start.start()]
    return line
