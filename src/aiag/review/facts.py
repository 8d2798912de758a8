"""Settle a reviewer's premise with what the rehearsal saw.

A premise is read as a claim about this migration. One that is hedged, conditional, or about
anything not measured stays unchecked: a wrong "refuted" would be worse than none.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aiag.review.rehearsal.results import Observation, Rehearsal
from aiag.review.transcript import Check
from aiag.subjects import Change

CHECKABLE = (
    "The migration fails.",
    "The migration rewrites a table.",
    "The migration scans a table.",
    "The migration builds an index.",
    "The migration blocks writes.",
    "The migration holds a lock for long.",
    "The migration changes rows without batches.",
)


@dataclass(frozen=True)
class _Topic:
    name: str
    wording: str
    """Says that it happens."""
    opposite: str
    """Says that it does not, with no word of denial."""
    tables: Callable[[Observation], Sequence[str]]
    seen: str


def _exclusively_locked(step: Observation) -> list[str]:
    return [table for table, lock in step.locks.items() if lock == "ACCESS EXCLUSIVE"]


_NEVER = "(?!)"
_CATALOGUE_ONLY = (
    r"(metadata|catalog(ue)?)[- ]only|only (updates|changes|touches) (the )?(catalog|metadata)"
)
_WRITES = r"block(s|ing)? (all )?(reads and )?writes"
_READS = r"access exclusive( lock)?|block(s|ing)? (all )?reads"
_LONG = r"(holds? (an?|the|its) lock|lock is held|locks? the table) for (long|a long time)"
_BRIEF = r"lock is (only )?(held )?(only )?(brief|short)\w*|(brief|short) lock"
_UNBATCHED = r"(changes|updates|deletes) (rows unbatched|an unbounded number of rows)|is unbatched"
_BATCHED = r"(changes|updates|deletes) (only )?(one row|a (few|bounded number of) rows)|is batched"
_TOPICS = (
    _Topic("rewrite", r"rewrit\w+", _CATALOGUE_ONLY, lambda step: step.rewritten, "rewrote"),
    _Topic("scan", r"scan(s|ned|ning)?\b", _CATALOGUE_ONLY, lambda step: step.scanned, "scanned"),
    _Topic("index", r"(re)?builds? an index", _NEVER, lambda step: step.indexed, "indexed"),
    _Topic("block", _WRITES, _NEVER, lambda step: step.blocked, "held a lock against writes to"),
    _Topic("exclusive", _READS, _NEVER, _exclusively_locked, "held ACCESS EXCLUSIVE on"),
    _Topic("long", _LONG, _BRIEF, lambda step: step.blocked_long, "did long work under a lock on"),
    _Topic("rows", _UNBATCHED, _BATCHED, lambda step: step.unbatched, "changed rows unbatched in"),
)
_FAILS = r"fails?\b|errors?\b"
_SUCCEEDS = r"succeeds?\b|runs? (successfully|cleanly)"
_ENUM_USE = r"(be used|usable|available|visible)\b.*(same transaction|immediately|at once|away)"

_HEDGE = re.compile(
    r"\b(if|unless|when|until|may|might|could|would|should|before|prior|older|earlier|instead"
    r"|unlike|usually|often|sometimes|risk\w*|whether|false|untrue|myth)\b|\?"
)
_UNMEASURED = re.compile(r"\b(seconds?|minutes?|hours?|long|slow\w*|brief\w*|quick\w*|downtime)\b")
_DENIAL = r"(?:\b(?:no|not|never|neither|without|avoids?|cannot|nothing)\b|n't)"
_FILLER = (
    r"(?:\s+(?:an?|any|the|full|whole|table|longer|be|is|to|n?or|even|needs?|requires?|causes?"
    r"|triggers?|forces?|takes?|rewrite|scan))*\s+$"
)
_NOT_DENIALS = re.compile(r"not null|not valid|if not exists|without concurrently")
_CLAUSES = re.compile(r"[,;:.]\s|\s(?:and(?! writes)|so|because|but|which|while)\s|\s(?=without)")
_WHOLE = re.compile(r"(the|this) (migration|change)\b|nothing\b|no table\b")


class RehearsalChecker:
    def __init__(self, rehearsal: Rehearsal, pg_version: int) -> None:
        self._rehearsal, self._version = rehearsal, str(pg_version)

    def __call__(self, change: Change, premise: str) -> Check | None:
        text = _NOT_DENIALS.sub("", premise.lower().replace("’", "'")).strip()
        text = re.sub("without batches|in one (batch|transaction)", "unbatched", text)
        text = re.sub(r"(every row|all rows)( of \w+)? unbatched", "rows unbatched", text)
        versions = set(re.findall(r"\b(?:postgres(?:ql)?|pg|version)\s*(\d+)", text))
        if _HEDGE.search(text) or versions - {self._version}:
            return None
        steps = self._rehearsal.observations
        if line := re.search(r"\bline (\d{1,9})\b", text):
            steps = tuple(step for step in steps if step.line == int(line[1]))
            if len(steps) != 1:
                return None
        whole = _WHOLE.match(text) is not None
        clauses = [self._clause(clause, steps, whole) for clause in _CLAUSES.split(text)]
        checks = [check for clause in clauses for check in clause]
        if refuted := [check for check in checks if not check.holds]:
            return refuted[0]
        # "The migration runs without error" has a clause that claims nothing by itself.
        claims = sum(not re.search(r"\bruns?$", clause) for clause in _CLAUSES.split(text))
        unmeasured = _UNMEASURED.search(re.sub(f"{_LONG}|{_BRIEF}", "", text))
        if not checks or sum(map(bool, clauses)) < claims or unmeasured:
            return None
        evidence = " ".join(dict.fromkeys(check.evidence for check in checks))
        return Check(holds=True, evidence=evidence, topic=checks[0].topic)

    def _clause(self, clause: str, steps: Sequence[Observation], whole: bool) -> list[Check]:
        checks = [self._failure(clause)]
        for topic in _TOPICS:
            if (claimed := _claim(clause, topic.wording, topic.opposite)) is not None:
                checks.append(self._effect(topic, claimed, steps, whole))
        return [check for check in checks if check]

    def _effect(
        self, topic: _Topic, claimed: bool, steps: Sequence[Observation], whole: bool
    ) -> Check | None:
        doing = [step for step in steps if topic.tables(step)]
        server = f"On PostgreSQL {self._rehearsal.server_version},"
        name = f"{topic.name} {[step.line for step in steps]}"
        if doing and (whole or len(doing) == len(steps)):
            tables = ", ".join(topic.tables(doing[0])[:3])
            evidence = f"{server} line {doing[0].line} {topic.seen} {tables}."
            return Check(holds=claimed, evidence=evidence, topic=name)
        if not doing and self._rehearsal.complete:
            subject = f"line {steps[0].line}" if len(steps) == 1 else "the migration"
            evidence = f"{server} {subject} {topic.seen} no existing table."
            return Check(holds=not claimed, evidence=evidence, topic=name)
        return None  # Only some statements do it, and it is not clear which is meant.

    def _failure(self, clause: str) -> Check | None:
        rehearsal = self._rehearsal
        failure = next((f for f in rehearsal.findings if f.sqlstate), None)
        claimed = _claim(clause, _FAILS, _SUCCEEDS)
        if failure and failure.sqlstate == "55P04" and claimed is None:
            claimed = _claim(clause, _NEVER, _ENUM_USE)
        if claimed is None:
            return None
        if failure:
            evidence = f"Line {failure.line}: {failure.message} {failure.evidence}"
            return Check(holds=claimed, evidence=evidence, topic="failure")
        if rehearsal.complete and not rehearsal.not_tried:
            evidence = f"On PostgreSQL {rehearsal.server_version}, each statement ran."
            return Check(holds=not claimed, evidence=evidence, topic="failure")
        return None


def _claim(clause: str, wording: str, opposite: str) -> bool | None:
    """Whether the clause says that the thing happens; None if it says neither, or unclearly."""
    for pattern, meaning in ((wording, True), (opposite, False)):
        if match := re.search(rf"\b(?:{pattern})", clause):
            denials = len(re.findall(_DENIAL, clause))
            before = re.search(_DENIAL + _FILLER, clause[: match.start()])
            after = re.match(r"\s+(is not|isn't) (needed|required)", clause[match.end() :])
            if denials == 0:
                return meaning
            return not meaning if denials == 1 and (before or after) else None
    return None
