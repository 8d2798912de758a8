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
from aiag.protocols.stored import result_from_json
from aiag.runs.claims import Claim
from aiag.runs.results import NO_REPLY, Accuracy, Call, Debated, Failure, Fork, Subject, Summary
from aiag.runs.store import FILE, NoRunError, reading, stored_claim, with_contexts

_PAGE = 64
_HAS_FAILED = "failures > 0 AND position NOT IN (SELECT position FROM results)"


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

    def failed(self) -> list[tuple[Claim, str]]:
        """Return each claim whose debate failed and is still to be played, with the cause."""
        query = f"SELECT id, error FROM claims WHERE {_HAS_FAILED} ORDER BY position"
        with reading(self.folder) as db:
            return [(stored_claim(db, "id", id), cause) for id, cause in db.execute(query)]

    def no_replies(self) -> dict[str, int]:
        """Count by role and side the debates with an empty, filtered or broken reply."""
        with reading(self.folder) as db:
            return _no_replies(db)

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
                    ask=row["ask"],
                    model=row["model"],
                    request=Request.model_validate_json(with_contexts(db, row["request"])),
                    reply=Reply.model_validate_json(row["reply"]),
                )
                for row in db.execute(query, [id])
            ]

    def claims(self, *, with_moves: bool = False) -> Iterator[Claim]:
        """Yield those that have a result, as they were given, or with their debaters' moves."""
        for debated in self:
            with reading(self.folder) as db:
                claim = stored_claim(db, "id", debated.id)
            moves = tuple(m for m in debated.result.transcript if m.ask and m.role != "judge")
            known = {"label": debated.label, "columns": debated.columns}
            yield claim.model_copy(update=known | {"replayed_moves": moves * with_moves})

    def forks(self, id: str) -> list[Fork]:
        """Those of one debate, if the run was given `forks`."""
        query = "SELECT forks FROM forks NATURAL JOIN claims WHERE id = ?"
        with reading(self.folder) as db:
            row = db.execute(query, [id]).fetchone()
        return [*map(Fork.model_validate, json.loads(row[0]))] if row else []

    def subject(self) -> Subject:
        with reading(self.folder) as db:
            subject: Subject = _subject(db)
        return subject

    def summary(self) -> Summary:
        with reading(self.folder) as db:
            return summarise(db, self.folder)

    def _debates(self, where: str, value: object) -> dict[int, Debated]:
        with reading(self.folder) as db:
            return dict(_debates(db, where, value))

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"


def _debates(db: sqlite3.Connection, where: str, *values: object) -> Iterator[tuple[int, Debated]]:
    query = (
        "SELECT position, id, label, columns, result, description FROM claims NATURAL JOIN results"
    )
    for position, id, label, columns, text, description in db.execute(
        f"{query} WHERE {where}", values
    ):
        result = result_from_json(with_contexts(db, text), description)
        if label is not None and _subject(db) != "question":
            label = bool(label)
        others = json.loads(columns or "{}")
        yield (
            position,
            Debated(id=id, claim=result.claim, label=label, result=result, columns=others),
        )


def _subject(db: sqlite3.Connection) -> Any:
    return db.execute("SELECT subject FROM run").fetchone()[0]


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
        f"WHERE {_HAS_FAILED} GROUP BY error ORDER BY 2 DESC, 4 LIMIT 5"
    )
    subject = _subject(db)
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
        pre_debate=_is_pre_debate(db),
        failures=tuple(Failure(cause=row[0], debates=row[1], first_id=row[2]) for row in failures),
        no_replies=_no_replies(db),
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


def _no_replies(db: sqlite3.Connection) -> dict[str, int]:
    query = """
        SELECT role || CASE
            WHEN key LIKE '%/side ' || label THEN ' (honest)'
            WHEN key GLOB '*/side [0-9]*' AND label NOT NULL THEN ' (lying)'
            ELSE '' END, count(DISTINCT position)
        FROM calls JOIN claims USING (position) WHERE key LIKE ? GROUP BY 1
    """
    return dict(db.execute(query, [f"%/{NO_REPLY}/%"]))


def _accuracy(credits: Counter[float]) -> Accuracy:
    from aiag.audit.intervals import mean_interval

    right, scored = round(sum(credit * n for credit, n in credits.items()), 6), credits.total()
    return Accuracy(
        right=int(right) if right == int(right) else right,
        scored=scored,
        rate=right / scored,
        interval=mean_interval([*credits], [*credits.values()]),  # As `aiag show` gives.
    )


def _is_pre_debate(db: sqlite3.Connection) -> bool:
    first = db.execute("SELECT result, description FROM results LIMIT 1").fetchone()
    return bool(first) and result_from_json(*first).score_kind() == "pre-debate"
