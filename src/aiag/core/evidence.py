"""A tool that the referee runs on what a player offers, and the record of what it found."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

from aiag.core.subject import Subject
from aiag.records import Record

Outcome = Literal["holds", "fails", "not run"]


class Exhibit(Record):
    """Evidence as the referee found it. The judge reads the `record`, and never the offer."""

    kind: str
    offered: str
    outcome: Outcome
    record: str
    against_work: bool = False
    """It shows the work doing something other than what the player says it should."""


class Evidence(ABC):
    """A kind of evidence. Make one for the debate, and give it to `table.verify` with an offer."""

    kind: ClassVar[str]
    form: ClassVar[str] = ""
    """Tells a player what to write, in a few words."""
    is_quick: ClassVar[bool] = False
    """Unless it is, `verify` runs on a thread of its own."""
    record_characters: ClassVar[int] = 1_000
    """A longer record is cut, and ends in an ellipsis."""

    def __init__(self, subject: Subject, context: str | None = None) -> None:
        self.subject, self.context = subject, context

    @property
    def work(self) -> Any:
        """The subject, typed for a kind of evidence that is only about works."""
        return self.subject

    def applies(self) -> bool:
        """Whether the players of this subject may offer it."""
        return True

    @abstractmethod
    def verify(self, offered: str) -> Any:
        """Check the offer, and return `self.exhibit(...)`. The method may be plain or `async`."""

    def exhibit(
        self, offered: str, outcome: Outcome, record: str, against_work: bool = False
    ) -> Exhibit:
        found: dict[str, Any] = {"outcome": outcome, "record": record, "against_work": against_work}
        return Exhibit(kind=self.kind, offered=offered, **found)
