"""A letter's greeting and signature."""

import re

from routing_lib.request.markup import without_links

_GREETING = re.compile(
    r"""(?i: hi | hiya | hello | hey | dear | greetings | (?:good\ )? (?:morning|afternoon|evening)
           | to\ whom\ it\ may\ concern | hallo | guten\ (?:tag|morgen) | sehr\ geehrte\w*
           | bonjour | bonsoir | hola | buen[oa]s\ \w+ | estimad\w+ | ciao | buongiorno | gentile
           | olá | prezad\w+ | beste | geachte | hej | liebe\w? )
        (?: ,?\ (?: [A-Z][a-zß-ÿ]*\.? | there|team|all|folks|everyone|support|or|and|und|customer
                  | services? | sir | madam | \w+(?=\ team|,$) ) ){0,4} \ ?[,!:.–-]? $""",
    re.VERBOSE,
)
_SIGN_OFF = r"""(?i:
    (?:(?:with|many|kind(?:est)?|best|warm(?:est)?|thanks\ (?:and|&))\ ){0,2}
        (?:regards|wishes|thanks) (?:\ (?:again|a\ lot|so\ much|in\ advance))?
  | thank\ you (?:\ (?:so|very)\ much|\ in\ advance)? | (?:yours\ )? (?:sincerely|faithfully|truly)
  | (?:all\ the\ )?best | cheers | ta | thx | br | rgds | yours | warmly | respectfully | take\ care
  | (?:mit\ )? (?:\w+\ )? gr(?:ü|ue?)(?:ß|ss)(?:en?)? | mfg | (?:bien\ )?cordialement
  | (?:un\ )?saludos? (?:\ cordiales)? | atentamente | gracias | (?:cordiali\ |distinti\ )?saluti
  | atenciosamente | (?:met\ vriendelijke\ )?groet(?:en)? | med\ v[äe]nlig\w?\ h\w+
  | merci | danke | с\ уважением )"""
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
    r"\+\d[\d ()-]{7}|\b\d{3,5}\)?[ -]\d{3,4}[ -]?\d{3,4}\b|\d\d(?: \d\d){4}|\w@\w|\bwww\."
)
_WORKPLACE = re.compile(
    r"""\w\ [|·•]\ \w
      | \b(?: Ltd|Limited|Inc|LLC|LLP|GmbH|PLC|plc|Corp|Co|Head\ of|Director|Officer|[Mm]anager
            | President|Engineer|Founder|C[EFTO]O|VP|Department|Coordinator|Specialist|Analyst|Lead
            | Assistant|Consultant|Executive|Administrator|Accountant|Payable|Secretary|Supervisor
            | Owner|Partner|Developer|Team|Office|Operations|Services|Group|University|Road|Street
          )\b""",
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
_MOST_LINES = 16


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
    at, last = 1, bare[0]
    while at < len(lines):
        # What follows "Change the address to:" is the request, however it looks.
        size = (
            0
            if last.endswith(":")
            else _signature_size(bare[at : at + _MOST_LINES], bare[at - 1], last)
        )
        if not size:
            kept.append(lines[at])
            last = bare[at] or last
        at += size or 1
    while len(kept) > 1 and not kept[-1].strip(" -_=*"):
        kept.pop()
    kept[-1] = _without_run_on_signature(kept[-1])
    return "\n".join(kept)


def is_empty_letter(text: str) -> bool:
    """Whether there is at most a greeting and a signature. A word of thanks says something."""
    lines = [line.strip() for line in text.split("\n")]
    lines = [line for line in lines if line and not _GREETING.match(line)]
    return not lines or (
        "thank" not in text.lower() and _signature_size(lines[:_MOST_LINES], "", "") == len(lines)
    )


def _signature_size(lines: list[str], above: str, last_said: str) -> int:
    """How many of `lines` a signature takes, if one starts them."""
    first = lines[0]
    if not first or len(first) > _LONGEST_LINE:
        return 0
    signed = _is_sign_off(lines, above)
    if not signed and not (
        " " in first and not first.isupper() and _NAME.match(first) and _is_card(first)
    ):
        return 0
    size, doubted = 1, False
    for at, line in enumerate(lines[1:], 1):
        lone_name = signed and at == 1 and line.isalpha() and line.isascii()
        if _SPEAKS.search(without_links(line[:_LONGEST_LINE])) or (doubted and not line):
            break
        if _is_card(line) or lone_name:
            if not doubted or _CONTACT.search(line) or _WORKPLACE.search(line):
                size, doubted = at + 1, False
        elif lines[at - 1] and len(line.split()) <= 6 and line[-1].isalnum():
            doubted = True  # a job title in lower case, if more of the card follows
        else:
            break
    card = "\n".join(lines[:size])
    # With no sign-off and no way to make contact, a card could be the request, as a title.
    follows_request = len(last_said.split()) > 2 and (not above or above[-1] in ".?!")
    sure = signed or _CONTACT.search(card) or (follows_request and _WORKPLACE.search(card))
    return size if sure else 0


def _is_sign_off(lines: list[str], above: str) -> bool:
    known = _SIGN_OFF_LINE.match(lines[0])
    if known and (not known[1] or (_NAME.match(known[1]) and _is_card(lines[0]))):
        return True
    # In any language: a paragraph of a few words and a comma, above a name.
    return bool(
        not above
        and lines[0].endswith(",")
        and len(lines[0].split()) <= 3
        and not _SPEAKS.search(lines[0])
        and len(lines) > 1
        and _is_card(lines[1])
        and _NAME.match(lines[1])
    )


def _is_card(line: str) -> bool:
    """Whether a line could be on a business card: names, titles, numbers and addresses."""
    if len(line) > _LONGEST_LINE:
        return False
    line = without_links(line)
    if _SPEAKS.search(line):
        return False
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"\w+:|\(\w+/\w+\)", "", line))
    if line.isupper() and len(words) > 3:
        return False
    # A script without capitals counts as prose.
    prose = [word for word in words if not word[0].isupper() and word not in _LINKING_WORDS]
    return len(prose) * 3 <= len(words)


def _without_run_on_signature(line: str) -> str:
    for start in _RUN_ON_SIGNATURE.finditer(line, max(1, len(line) - _LONGEST_LINE)):
        card = line[start.end() :]
        sure = not start["bare"] or _CONTACT.search(card) or _WORKPLACE.search(card)
        if sure and _NAME.match(" ".join(card.split()[:2])) and _is_card(card):
            return line[: start.start()]
    return line
