"""A debate in words and as a tree, for any view to draw."""

from dataclasses import dataclass, field
from typing import Literal

from aiag.records import Record

Scoring = Literal["one-sided", "two-sided", "pre-debate"]
"""What `answer` and `score` measure: how an argument for the claim fared, a ruling that weighed
both sides, or what the players said before any argument."""


@dataclass
class Outline:
    text: str
    on_path: bool = False
    """The debate went on from here."""
    notes: list[str] = field(default_factory=list)
    children: list["Outline"] = field(default_factory=list)

    def branch(self, texts: list[str], picked: int | None, note: str = "") -> "Outline":
        """Hang these texts under it, and return where the debate went on."""
        self.children = [Outline(text) for text in texts]
        if picked is None:
            return self
        child = self.children[picked]
        child.on_path = True
        child.notes += [note] if note else []
        return child


class Description(Record):
    """All that a view or an export needs of a result. A run stores it for a plug-in's result."""

    headline: str
    explanation: str
    outline: Outline
    rewards: dict[str, float] | None
    scoring: Scoring


def chance(probability: float) -> str:
    """Format a probability as a percentage, without rounding it to 0% or 100%."""
    if 0 < probability < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < probability < 1 else f"{probability:.0%}"
