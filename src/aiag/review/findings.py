"""What a review can find."""

from typing import Literal, Self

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
    "stopped": "undecided",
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
    """The reason that a comment above the statement gives for accepting this."""

    @classmethod
    def about_file(cls, kind: str, file: str, message: str, evidence: str, safe_way: str) -> Self:
        said = {"message": message, "evidence": evidence, "safe_way": safe_way}
        place = {"file": file, "line": 1, "statement": ""}
        return cls.model_validate({"kind": kind, "severity": SEVERITIES[kind], **place, **said})


def verdict_of(findings: tuple[Finding, ...]) -> Verdict:
    standing = {finding.severity for finding in findings if finding.waived is None}
    if "error" in standing:
        return "unsafe"
    return "undecided" if "undecided" in standing else "safe"
