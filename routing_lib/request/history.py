"""Telling what the sender wrote or forwarded from the earlier messages that they quote."""

import re
from itertools import takewhile

from routing_lib.request.letters import is_empty_letter
from routing_lib.request.markup import ADDRESS

MAX_FORWARDS = 5
"""How many forwards within forwards are opened. Deeper ones stay whole."""

_HEADER_LINES = 12
_TIME = r"\d[:.h]\d\d\b"
_WROTE = re.compile(
    r"^Quoting |\b(?:wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|skrev"
    r"|kirjoitti|napisał|napsal|yazdı|пишет|написал|писал)|写道|寫道|작성|書きました",
    re.IGNORECASE,
)
_STAMP = re.compile(rf"{_TIME}|{ADDRESS}")
_DATED_ADDRESS = re.compile(rf"(?=.*\b20\d\d)(?=.*{_TIME}).*<{ADDRESS}\s?>")
_OPENS_WITH_DATE = r"(?:On|Am|Le|El|Il|Em|Op|Den|W dniu) (?:[\w-]++[.,]{0,2} ){0,2}\d"
_WRAPPED = re.compile(rf"{_OPENS_WITH_DATE}.*(?:{_TIME}|20\d\d).*[^.?!:]$")

_FROM = "From|Von|De|Da|Van|Från|Fra|Od|От|Lähettäjä|Kimden|发件人|寄件者|差出人|보낸 사람"
_SUBJECT = "Subject|Betreff|Objet|Asunto|Oggetto|Assunto|Onderwerp|Ämne|Emne|Temat|Тема|主题|件名"
_HEADER = re.compile(r"\**(\w[\w-]{0,15}(?: \w{1,10})?) ?[:：]\**(.*)")
_SENDER = re.compile(rf"\**(?:(?:{_FROM}) ?[:：]|\w+ ?[:：].{{0,80}}<{ADDRESS}>$)")
_SUBJECT_LABEL = re.compile(rf"\A\s*(?:{_SUBJECT}) ?[:：] *")
_ORIGINAL = re.compile(
    r"[-_=#* ]{2,}+(?:original (?:message|e-?mail)|reply message|ursprüngliche nachricht"
    r"|message d.origine|mensa\w+ original|messaggio originale|oorspronkelijk bericht"
    r"|(?:please )?(?:type your |write your )?reply above this line)[-_=#* ]{2,}$",
    re.IGNORECASE,
)
_FORWARD = re.compile(
    r"[-_= ]*+(?:\w+ ){0,2}(?:forwarded (?:message|by)|weitergeleitete\w* nachricht"
    r"|message (?:transféré|réexpédié)|mensa\w+ (?:reenviado|encaminhada)|messaggio inoltrato"
    r"|doorgestuurd bericht)(?:.{0,80}--| ?:)?$",
    re.IGNORECASE,
)
_HANDS_ON = re.compile(
    r"\b(?:(?<!the )(?:fwd?|wg):|fyi\b|forward(?:ing|ed)\b|(?:see|read|the|message|e-?mail|request)"
    r" below|siehe unten|ci-dessous|(?:can|could|please) (?:\w+ ){0,2}"
    r"(?:handle|take|deal with|look (?:at|into)|help with|pick up) this(?: one)?\s*(?:[.?!]|$))",
    re.IGNORECASE,
)
_POINTS_AT_QUOTE = re.compile(
    r"[:：]\s*$|\b(?:this|these|below|following|says?|shows?|message|error)\b", re.IGNORECASE
)
_PASTED = re.compile(r"error|exception|fail|warning|denied|[\0=\\{_]|\w\(", re.IGNORECASE)
# Where a quote starts in a message whose line breaks were lost.
_RUN_ON = re.compile(
    rf" (?:(?<!> )(?={_OPENS_WITH_DATE}(?=[^\n]{{0,120}}?(?:{_TIME}|@))"
    r"[^\n]{0,160}?(?:wrote|écrit |bió|>):)"
    r"|(?=-----+ ?(?:Original|Forwarded))|(?<=essage----- )|(?<=wrote: ))"
)
_RUN_ON_HEADERS = re.compile(r"From: [^\n]{1,100}? (?:Sent|Date): [^\n]{1,200}? Subject: ")


def own_parts(text: str, forwards: int = MAX_FORWARDS) -> list[str]:
    """What the sender wrote, then the text of each message that they forward."""
    if ":" in text:
        text = _RUN_ON.sub("\n", text)
        text = _RUN_ON_HEADERS.sub(lambda run: re.sub(r" ?\b(\w+: )", r"\n\1", run[0]), text)
    text = _SUBJECT_LABEL.sub("", text)
    if "\n" not in text or not forwards:
        return [text]
    own, earlier, forwarded = _split(text.split("\n"))
    written = "\n".join(own).strip()
    # Outlook marks a forward just as it marks a reply, so only the sender's note tells them apart.
    if earlier and (forwarded or is_empty_letter(written) or _HANDS_ON.search(written)):
        return [written, *own_parts(_opened(earlier), forwards - 1)]
    return [written]


def _split(lines: list[str]) -> tuple[list[str], list[str], bool]:
    """The sender's lines, the earlier message's, and whether that one is marked as forwarded."""
    own: list[str] = []
    earlier: list[str] = []
    bare = [line.strip() for line in lines]
    at = 0
    while at < len(lines):
        line = bare[at]
        if _FORWARD.match(line.lstrip("> ")):
            return own, lines[at + 1 :], True
        if _ORIGINAL.match(line):
            return own, lines[at + 1 :], False
        if _header_count(bare[at : at + _HEADER_LINES]):
            return own, lines[at:], False
        if size := _attribution_size(bare[at : at + 2]):
            start = _skip(bare, at + size, ("",))
            end = _skip(bare, start, ("", ">"))
            if end > start:
                earlier += lines[start:end]
                own.append("")
                at = end
                continue
            if _STAMP.search(" ".join(bare[at : at + size])):
                return own, lines[start:], False
        quoted = line.startswith(">")
        end = _skip(bare, at, ("", ">")) if quoted else at + 1
        # A reply may answer an earlier message point by point, between its lines.
        between = earlier and quoted and not _PASTED.search("\n".join(lines[at:end]))
        if between or (quoted and end == len(lines) and _is_history(own, lines[at:])):
            earlier += lines[at:end]
        else:
            own += lines[at:end]
        at = end
    return own, earlier, False


def _skip(lines: list[str], at: int, first_characters: tuple[str, ...]) -> int:
    while at < len(lines) and lines[at][:1] in first_characters:
        at += 1
    return at


def _attribution_size(lines: list[str]) -> int:
    """How many lines "On Tuesday, Ann wrote:" takes here, in any language."""
    size = 2 if len(lines[0]) < 200 and _WRAPPED.match(lines[0]) else 1
    line = " ".join(lines[:size]).strip()
    if len(line) > 250 or not line.endswith((":", "：", "wrote ----")):
        return 0
    # "I was charged twice. Your agent wrote:" is the sender's own line.
    if re.search(r"\b(?:I|[Mm]y|me|[Ww]e|your?|the)\b(?![.@])|\?|^Your?\b", line):
        return 0
    if _WROTE.search(line) and (len(line.split()) <= 5 or re.search(r"[\d@]", line)):
        return size
    return size if _DATED_ADDRESS.match(line) else 0


def _header_count(lines: list[str]) -> int:
    """How many lines of mail headers start here. A form's fields are not headers."""
    if not _SENDER.match(lines[0]):
        return 0
    lines = list(takewhile(lambda line: not line or _HEADER.match(line), lines))
    block = list(filter(None, lines))
    if len(block) < 3:
        return 0
    subject = any(_SUBJECT_LABEL.match(line.lstrip("*")) for line in block)
    stamped = re.search(ADDRESS, lines[0]) and re.search(_TIME, " ".join(block))
    return len(lines) if subject or stamped else 0


def _is_history(own: list[str], quote: list[str]) -> bool:
    """Whether a last quote that names no author is an earlier message, and not pasted in."""
    return (
        bool(own)
        and not own[-1].strip()
        and max(map(len, quote)) < 200  # a longer line may run on into the sender's own words
        and not _POINTS_AT_QUOTE.search("\n".join(own))
        and not _PASTED.search("\n".join(quote))
    )


def _opened(lines: list[str]) -> str:
    """A forwarded message without its quote marks, and with its subject for its headers."""
    lines = "\n".join(lines).strip().split("\n")
    if lines[0].startswith(">"):
        lines = "\n".join(re.sub("^> ?", "", line) for line in lines).strip().split("\n")
    count = _header_count([line.strip() for line in lines[:_HEADER_LINES]])
    routing = re.compile(rf"{_SENDER.pattern}|\**(?:To|Cc|Sent|Date|An|Reply-To) ?:")
    kept = [
        line.strip("* ")
        for line in lines[:count]
        if _SUBJECT_LABEL.match(line.lstrip("* "))
        or not (routing.match(line.strip()) or (len(line) < 60 and _STAMP.search(line)))
    ]
    return "\n".join(kept + lines[count:])
