"""What a router decided, and why."""

from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any, Literal

Outcome = Literal["matched", "out_of_scope", "unsure", "failed"]


@dataclass(slots=True, repr=False)
class Decision:
    """One routing decision. Every field is plain JSON data."""

    routes: list[str]
    """Best first; the best guess when unsure. Empty only for a router with no default."""
    outcome: Outcome = "matched"
    confidence: float | None = None
    """The chance that the whole set of routes is right, where the router can tell."""
    scores: dict[str, float] = field(default_factory=dict)
    stage: str = ""
    """The name of the router that decided."""
    evidence: dict[str, list[str]] = field(default_factory=dict)
    """For each route, the words that drove it."""
    parts: dict[str, str] = field(default_factory=dict)
    """For each route, the part of the query meant for it, where the router can tell."""
    seconds: float = 0.0
    llm_calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0
    """In US dollars. `None` means unknown, as it does for tokens."""
    error: str | None = None
    costly: bool = False
    """Whether the stage that decided is a costly one, such as an LLM."""

    @property
    def tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    def candidates(self, count: int = 3) -> list[str]:
        """The chosen routes, then the best of the others, up to `count` in all."""
        ranked = sorted(self.scores, key=lambda name: -self.scores[name])
        return list(dict.fromkeys(self.routes + ranked))[: max(count, len(self.routes))]

    def to_dict(self) -> dict[str, Any]:
        """`Decision(**decision.to_dict())` gives the decision back."""
        return asdict(self)

    def _verdict(self) -> str:
        confidence = "" if self.confidence is None else f", confidence {self.confidence:.2f}"
        error = f" ({self.error})" if self.error else ""
        return f"{self.outcome} by {self.stage}{confidence}{error}"

    def __repr__(self) -> str:
        evidence = f", evidence {self.evidence}" if self.evidence else ""
        return f"<Decision {self.routes}: {self._verdict()}{evidence}>"

    def _repr_html_(self) -> str:
        rows = [
            [name, ", ".join(self.evidence.get(name, [])), self.parts.get(name, "")]
            for name in self.routes
        ]
        return html_table(self._verdict(), ["route", "evidence", "part of the query"], rows)


def html_table(caption: str, header: list[str], rows: list[list[str]]) -> str:
    """A small table for notebook displays, with all text escaped."""
    lines = [
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
        for tag, cells in [("th", header), *(("td", row) for row in rows)]
    ]
    return f"<table><caption>{escape(caption)}</caption>{''.join(lines)}</table>"
