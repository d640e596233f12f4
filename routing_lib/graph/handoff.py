"""What a specialist is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import regex
from langchain_core.messages import AnyMessage, HumanMessage

Entities = dict[str, list[str]]
Extractor = Callable[[str], Any]

# The part comes first, as a request of its own: told to "answer only this part", a small model
# echoes it. The whole message follows, because "it" in one part may be named in another.
PART_REQUEST = (
    '{part}\n\n(For context only, my whole message was: "{query}" A colleague has the rest.)'
)


@dataclass
class Handoff:
    """One specialist's own copy, which a `before_route` hook is free to change."""

    route: str
    query: str
    """Everything that the customer asked in this turn."""
    part: str
    """The part meant for this specialist, or the whole query if the router cannot tell."""
    entities: Entities = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)
    history: list[AnyMessage] = field(default_factory=list)
    """The conversation before this turn."""
    attachments: list[dict[str, Any]] = field(default_factory=list)
    """The content blocks of this turn's messages that are not text, such as images."""

    @property
    def messages(self) -> list[AnyMessage]:
        """The conversation as a model should see it: the history, then this turn's request."""
        text = self.query
        if self.part != self.query:
            text = PART_REQUEST.format(part=self.part, query=self.query)
        if self.attachments:
            return [
                *self.history,
                HumanMessage([{"type": "text", "text": text}, *self.attachments]),
            ]
        return [*self.history, HumanMessage(text)]


# A look-behind lets a match start only where its word does, which keeps the search linear.
_NUMBER = r"\d{1,12}(?:[.,]\d{2,3}){0,4}(?:[.,]\d)?(?!\d)"
_CURRENCY = r"(?:USD|EUR|GBP|dollars?|euros?|pounds?)"
_PATTERNS = {
    "order_numbers": regex.compile(
        r"(?<![A-Za-z0-9@-])[A-Za-z]{1,4}-\d{3,12}(?![A-Za-z0-9@-])"
        r"|(?:\#|\border\ (?:(?:number|no\.?|id):?\ )?(?:is\ )?)\K\d{4,12}(?![A-Za-z0-9-])",
        regex.IGNORECASE,
    ),
    "amounts": regex.compile(
        rf"(?:\p{{Sc}}|\b(?:USD|EUR|GBP))\ ?{_NUMBER}"
        rf"|(?<![\d.,-]){_NUMBER}\ ?(?:\p{{Sc}}(?!\d)|{_CURRENCY}\b)",
        regex.IGNORECASE,
    ),
    "emails": regex.compile(
        r"(?<![\p{Latin}\d._%+-])[\p{Latin}\d._%+-]{1,64}+@(?:[\p{Latin}\d-]{1,63}+\.){1,8}"
        r"\p{Latin}{2,24}"
    ),
}


def find_entities(text: str) -> Entities:
    """The `order_numbers`, `amounts` and `emails` in `text`, each once and as written."""
    return {kind: list(dict.fromkeys(found.findall(text))) for kind, found in _PATTERNS.items()}
