"""Findings, their severities, and the waivers that accept them."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import field_validator

from aiag.errors import InputError
from aiag.records import Record

Verdict = Literal["safe", "unsafe", "undecided"]
Severity = Literal["error", "undecided", "warning", "advice"]

SEVERITIES: dict[str, Severity] = {
    "failure": "error",
    "required-column": "error",
    "rewrite": "error",
    "index": "error",
    "scan": "error",
    "backfill": "error",
    "long-lock": "error",
    "broken-write": "error",
    "data-loss": "error",
    "stopped": "undecided",
    "unrehearsed": "undecided",
    "old-insert": "warning",
    "drop": "warning",
    "rename": "warning",
    "order": "warning",
    "objection": "warning",
    "unused-waiver": "warning",
    "lock-timeout": "advice",
}
# A failure ends the rehearsal, so to waive it would pass the statements after it unseen.
_UNWAIVABLE = {"failure", "order", "objection", "unused-waiver"}
WAIVABLE = tuple(kind for kind in SEVERITIES if kind not in _UNWAIVABLE)


class Finding(Record):
    """One problem: where it is, how it is known, and the safe way to do the same."""

    kind: str
    severity: Severity
    file: str
    line: int
    statement: str
    message: str
    evidence: str
    safe_way: str
    table: str | None = None
    sqlstate: str | None = None
    waived: str | None = None
    """The reason of the waiver that accepts this finding."""

    @classmethod
    def about_file(
        cls, kind: str, file: str, message: str, evidence: str, safe_way: str, line: int = 1
    ) -> Self:
        """Make a finding that concerns no single statement."""
        return cls(
            kind=kind,
            severity=SEVERITIES[kind],
            file=file,
            line=line,
            statement="",
            message=message,
            evidence=evidence,
            safe_way=safe_way,
        )


class Waiver(Record):
    """Accepts findings of one kind: all of them, or those that `migration` and `statement` pick."""

    kind: str
    reason: str
    migration: str = ""
    """Part of the migration's path or name."""
    statement: str = ""
    """Part of the statement's text."""

    @field_validator("kind")
    @classmethod
    def _is_waivable(cls, kind: str) -> str:
        # Only a comment can waive `stopped`: it skips one statement, so that the rest can run.
        if kind not in (kinds := [each for each in WAIVABLE if each != "stopped"]):
            raise InputError(f"use one of {', '.join(kinds)}")
        return kind

    @field_validator("reason")
    @classmethod
    def _is_given(cls, reason: str) -> str:
        if not reason.strip():
            raise InputError("say why this is acceptable")
        return reason

    def covers(self, finding: Finding) -> bool:
        return (
            self.kind == finding.kind
            and self.migration in finding.file
            and " ".join(self.statement.split()) in " ".join(finding.statement.split())
        )


def apply_waivers(findings: Iterable[Finding], waivers: Iterable[Waiver]) -> tuple[Finding, ...]:
    waivers = list(waivers)

    def reason(finding: Finding) -> str | None:
        return finding.waived or next((w.reason for w in waivers if w.covers(finding)), None)

    return tuple(finding.model_copy(update={"waived": reason(finding)}) for finding in findings)


def verdict_of(findings: tuple[Finding, ...]) -> Verdict:
    standing = {finding.severity for finding in findings if finding.waived is None}
    if "error" in standing:
        return "unsafe"
    return "undecided" if "undecided" in standing else "safe"
