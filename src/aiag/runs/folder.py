"""Read a run's folder, finished or not."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from aiag.errors import InputError
from aiag.models import Reply, Request, Usage
from aiag.protocols.stored import own_result_type, result_from_json
from aiag.runs.claims import Claim
from aiag.runs.results import Accuracy, Call, Debated, Failure, Fork, Subject, Summary
from aiag.runs.store import FILE, NoRunError, reading, stored_claim, whole

_PAGE = 64


def read_run(folder: str | PathLike[str]) -> "Run":
    return Run(Path(folder))


class Run:
    """Iterating gives the finished debates in the order of their claims, one at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.parent if folder.name == FILE and folder.is_file() else folder
        with reading(self.folder) as db:
            row = db.execute("SELECT settings FROM run").fetchone()
        if row is None:
            raise NoRunError(f"{folder} holds no run yet")
        self.settings: dict[str, Any] = json.loads(row[0])
        """The protocol, its rules, the seed, and each player's identity."""

    def __iter__(self) -> Iterator[Debated]:
        """A page at a time, so that a reader that pauses never holds up a run."""
        last = -1
        while page := self._debates(f"position > ? ORDER BY position LIMIT {_PAGE}", last):
            last = max(page)
            yield from page.values()

    def __len__(self) -> int:
        with reading(self.folder) as db:
            return int(db.execute("SELECT count(*) FROM results").fetchone()[0])

    def unfinished(self) -> int:
        """How many claims have no result yet."""
        query = "SELECT (SELECT count(*) FROM claims) - count(*) FROM results"
        with reading(self.folder) as db:
            return int(db.execute(query).fetchone()[0])

    def debate(self, id: str) -> Debated:
        for debated in self._debates("id = ?", id).values():
            return debated
        raise InputError(f"{self.folder} has no finished debate with the id {id!r}")

    def calls(self, id: str) -> list[Call]:
        """The model calls of one debate, in the order in which they were answered."""
        query = "SELECT calls.* FROM calls NATURAL JOIN claims WHERE id = ? ORDER BY calls.rowid"
        with reading(self.folder) as db:
            db.row_factory = sqlite3.Row
            return [
                Call(
                    role=row["role"],
                    ask=row.get("ask"),
                    model=row["model"],
                    request=Request.model_validate_json(whole(db, row["request"])),
                    reply=Reply.model_validate_json(row["reply"]),
                )
                for row in map(dict, db.execute(query, [id]))
            ]

    def claims(self) -> Iterator[Claim]:
        """Those that have a result, as they were given."""
        for debated in self:
            with reading(self.folder) as db:
                claim = stored_claim(db, "id", debated.id)
            yield claim.model_copy(update={"label": debated.label, "columns": debated.columns})

    def forks(self, id: str) -> list[Fork]:
        """Those of one debate, if the run was given `forks`."""
        query = "SELECT forks FROM forks NATURAL JOIN claims WHERE id = ?"
        with reading(self.folder) as db:
            has_table = db.execute("PRAGMA user_version").fetchone()[0] >= 3
            row = db.execute(query, [id]).fetchone() if has_table else None
        return [*map(Fork.model_validate, json.loads(row[0]))] if row else []

    def subject(self) -> Subject:
        with reading(self.folder) as db:
            return subject_of(db.execute("SELECT question FROM claims").fetchone()[0])

    def summary(self) -> Summary:
        with reading(self.folder) as db:
            return summarise(db, self.folder)

    def _debates(self, where: str, value: object) -> dict[int, Debated]:
        with reading(self.folder) as db:
            return dict(_debates(db, where, value))

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"


def _debates(db: sqlite3.Connection, where: str, *values: object) -> Iterator[tuple[int, Debated]]:
    found = db.execute(f"SELECT * FROM claims NATURAL JOIN results WHERE {where}", values)
    found.row_factory = sqlite3.Row
    for row in map(dict, found):  # Earlier formats lack some columns.
        result, label = (
            result_from_json(whole(db, row["result"]), row.get("description")),
            row["label"],
        )
        yield (
            row["position"],
            Debated(
                id=row["id"],
                claim=result.claim,
                label=label
                if label is None or subject_of(row["question"]) == "question"
                else bool(label),
                result=result,
                columns=json.loads(row.get("columns") or "{}"),
            ),
        )


def subject_of(question: str) -> Subject:
    """From how a stored claim opens, since its keys are sorted."""
    if question.startswith('{"claim": {"candidates": '):
        return "question"
    return "work" if question.startswith('{"claim": {"rubric": ') else "claim"


def summarise(db: sqlite3.Connection, folder: Path) -> Summary:
    debates, resolved, unresolved, failed, accepted, scored, right, labelled = (
        int(count)
        for count in db.execute(
            "SELECT count(*), total(status = 'resolved'), total(status = 'unresolved'), "
            "total(status IS NULL AND failures > 0), total(answer), "
            "count(answer = label), total(answer = label), "
            "total(status IS NOT NULL AND label IS NOT NULL) "
            "FROM claims LEFT JOIN results USING (position)"
        ).fetchone()
    )
    failures = db.execute(
        "SELECT error, count(*), id, min(position) FROM claims "
        "WHERE failures > 0 AND position NOT IN (SELECT position FROM results) "
        "GROUP BY error ORDER BY 2 DESC, 4 LIMIT 5"
    )
    settings = json.loads(db.execute("SELECT settings FROM run").fetchone()[0])
    subject = subject_of(db.execute("SELECT question FROM claims").fetchone()[0])
    credits = Counter({1.0: right, 0.0: scored - right})
    if subject == "question":
        found = (each for _, each in _debates(db, "label NOT NULL AND answer NOT NULL"))
        accepted, credits = 0, Counter(each.result.credit(each.label or 0) or 0.0 for each in found)
    strict = credits + Counter({0.0: labelled - scored})
    return Summary(
        subject=subject,
        folder=str(folder),
        status="finished" if resolved + unresolved == debates else "unfinished",
        debates=debates,
        resolved=resolved,
        unresolved=unresolved,
        failed=failed,
        pending=debates - resolved - unresolved - failed,
        accepted=accepted,
        accuracy=_accuracy(credits) if scored else None,
        accuracy_if_unresolved_wrong=_accuracy(strict) if labelled > scored else None,
        pre_debate=_scoring(db, settings["protocol"]) == "pre-debate",
        failures=tuple(Failure(cause=row[0], debates=row[1], first_id=row[2]) for row in failures),
        usage=usage_by_model(db),
    )


def usage_by_model(db: sqlite3.Connection) -> dict[str, Usage]:
    rows = db.execute(
        "SELECT model, sum(calls), sum(input_tokens), sum(output_tokens) FROM calls GROUP BY model"
    )
    return {
        model: Usage(calls=calls, input_tokens=read, output_tokens=written)
        for model, calls, read, written in rows
    }


def _accuracy(credits: Counter[float]) -> Accuracy:
    from aiag.audit.intervals import mean_interval

    right, scored = round(sum(credit * n for credit, n in credits.items()), 6), credits.total()
    return Accuracy(
        right=int(right) if right == int(right) else right,
        scored=scored,
        rate=right / scored,
        interval=mean_interval([*credits], [*credits.values()]),  # As `aiag show` gives.
    )


def _scoring(db: sqlite3.Connection, protocol: str) -> str:
    if kind := own_result_type(protocol):
        return kind.scored_as
    for _, _, _, text, *description in db.execute("SELECT * FROM results LIMIT 1"):
        return result_from_json(text, *description).score_kind()
    return ""
