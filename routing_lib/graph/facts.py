"""Whether a merged reply still says what the specialists said."""

import regex

from routing_lib.graph.handoff import find_entities

MIN_WORDS_KEPT = 1 / 3

_LIST_NUMBER = regex.compile(r"^[ *]{0,4}\d[.)] ", regex.MULTILINE)
_LINK = regex.compile(
    r"(?:https?://|www\.)[^\s<>()\[\]\"'*]+|\b(?:[a-z\d-]{1,63}+\.){1,8}[a-z]{2,}/\S*"
)
# An amount with its sign, a number, a date or an id.
_FIGURE = regex.compile(
    r"(?:\p{Sc} ?)?(?<![a-z\d])(?:[a-z]++[-_]?)?\d[a-z\d]*+(?:[-.,:/_]\d[a-z\d]*+)*+"
    r"(?:%| ?\p{Sc}(?! ?\d))?"
)
_NAME = regex.compile(r"(?<=[\p{Ll}\d] )\p{Lu}\p{Ll}+")  # a capital inside a sentence: "on Friday"
_STEM = regex.compile(r"\b\p{L}{4}")
_SPELT = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_SPELT_NUMBER = regex.compile(rf"\b(?:{_SPELT})\b")


def check_merge(merged: str, answers: list[str], query: str) -> None:
    """Raise if `merged` drops or invents a fact, or leaves out most of an answer."""
    given, said = set().union(*map(_facts, answers)), _facts(merged)
    names = {name for answer in answers for name in _NAME.findall(answer)}
    words = set(regex.findall(r"\p{L}+", merged.lower()))
    if lost := (given - said) | {name for name in names if name.lower() not in words}:
        raise ValueError(f"The merged reply lacks {', '.join(sorted(lost))}.")
    # It may repeat the customer's order number, but an amount that they asked for is not granted.
    entities = find_entities(query)
    if added := said - given - _facts("\n".join(entities["order_numbers"] + entities["emails"])):
        raise ValueError(f"The merged reply adds {', '.join(sorted(added))}.")
    kept, stems = _stems(merged), [_stems(answer) for answer in answers]
    for number, all_its in enumerate(stems):
        own = all_its.difference(*stems[:number], *stems[number + 1 :]) or all_its
        if len(own & kept) < MIN_WORDS_KEPT * len(own):
            raise ValueError(f"The merged reply leaves out answer {number + 1}.")


def _facts(text: str) -> set[str]:
    """In one spelling, so that "$1,200.00" is "$1200" and "two" is "2"."""
    text = _LIST_NUMBER.sub("", text.lower())
    links = {link.rstrip(".,;:!?)") for link in _LINK.findall(text)}
    text = _SPELT_NUMBER.sub(lambda word: str(_SPELT.split("|").index(word[0]) + 2), text)
    figures = {regex.sub(r" |,(?=\d{3}\b)|\.00\b", "", each) for each in _FIGURE.findall(text)}
    return links | figures | set(find_entities(text)["emails"])


def _stems(text: str) -> set[str]:
    return set(_STEM.findall(text.lower()))
