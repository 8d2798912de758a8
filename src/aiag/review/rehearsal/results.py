"""What a rehearsal reports."""

from collections.abc import Sequence
from typing import Self

from aiag.records import Record
from aiag.review.findings import Finding, Verdict, verdict_of


class Observation(Record):
    """What one statement did to the tables that existed, small ones included."""

    file: str
    line: int
    statement: str
    locks: dict[str, str]
    """The strongest lock held on each table when the statement ended."""
    blocked: tuple[str, ...]
    rewritten: tuple[str, ...]
    indexed: tuple[str, ...]
    scanned: tuple[str, ...]
    changed: tuple[str, ...]
    """Tables that an UPDATE, DELETE or MERGE was run on."""
    unbatched: tuple[str, ...] = ()
    """Those of them in which the number of changed rows has no bound."""
    blocked_long: tuple[str, ...] = ()
    """Blocked tables whose writers waited for long work, or for a pause."""


class Rehearsal(Record):
    server_version: str | None = None
    """None if no server could be started."""
    complete: bool = True
    """Whether every statement ran to its end under watch."""
    findings: tuple[Finding, ...] = ()
    observations: tuple[Observation, ...] = ()
    not_tried: tuple[str, ...] = ()

    @classmethod
    def not_run(cls, name: str, cause: Exception) -> Self:
        message, remedy = "The rehearsal could not run.", "Remove that cause, and review again."
        finding = Finding.about_file("stopped", name, message, str(cause), remedy)
        return cls(complete=False, findings=(finding,))

    def with_more(self, findings: Sequence[Finding], not_tried: Sequence[str] = ()) -> Self:
        """Add what was found outside the trials."""
        more = {
            "findings": (*findings, *self.findings),
            "not_tried": (*not_tried, *self.not_tried),
            "complete": self.complete and all(f.severity != "undecided" for f in findings),
        }
        return self.model_copy(update=more)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)
