"""What `HybridRouter.fit` found."""

from dataclasses import dataclass, field


@dataclass
class FitReport:
    """Shares and accuracies are those of held-out rows; their bounds hold with 95% confidence."""

    held_out_rows: int = 0
    threshold: float = 0.0
    share_in_doubt: float | None = None
    """The share of answers below the threshold before any costly stage is asked."""
    share_at_most: float | None = None
    local_accuracy: float | None = None
    """Of the answers that are not in doubt."""
    local_accuracy_at_least: float | None = None
    target_met: bool | None = None
    llm_calls: int = 0
    left_out: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """A sentence on each stage, and on anything that could not be done."""

    def __repr__(self) -> str:
        lines = [f"Held out {self.held_out_rows:,} rows and made {self.llm_calls} LLM calls."]
        if self.share_in_doubt is not None:
            lines.append(
                f"In doubt below confidence {self.threshold:.2f}: {self.share_in_doubt:.1%} "
                f"of traffic (at most {self.share_at_most:.1%})."
            )
        if self.local_accuracy:
            lines.append(
                f"Right on the rest: {self.local_accuracy:.1%} "
                f"(at least {self.local_accuracy_at_least:.1%})."
            )
        return "\n".join(lines + self.notes)
