"""Read a run's folder, finished or not."""

import json
import sqlite3
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from aiag.errors import InputError
from aiag.models import Reply, Request, Usage
from aiag.protocols.catalog import result_from_json
from aiag.runs.results import Accuracy, Call, Debated, Failure, Summary
from aiag.runs.store import FILE, reading

_DEBATES = "SELECT id, label, result FROM claims JOIN results USING (position)"


def read_run(folder: str | PathLike[str]) -> "Run":
    return Run(Path(folder))


class Run:
    """Iterating gives the finished debates in the order of their claims, one at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.parent if folder.name == FILE and folder.is_file() else folder
        with reading(self.folder) as db:
            row = db.execute("SELECT settings FROM run").fetchone()
        if row is None:
            raise InputError(f"{folder} holds no run yet")
        self.settings: dict[str, Any] = json.loads(row[0])
        """The protocol, its rules, the seed, and each player's identity."""

    def __iter__(self) -> Iterator[Debated]:
        with reading(self.folder) as db:
            for row in db.execute(f"{_DEBATES} ORDER BY position"):
                yield _debated(*row)

    def __len__(self) -> int:
        with reading(self.folder) as db:
            return int(db.execute("SELECT count(*) FROM results").fetchone()[0])

    def unfinished(self) -> int:
        """How many claims have no result yet."""
        query = "SELECT (SELECT count(*) FROM claims) - count(*) FROM results"
        with reading(self.folder) as db:
            return int(db.execute(query).fetchone()[0])

    def debate(self, id: str) -> Debated:
        with reading(self.folder) as db:
            row = db.execute(f"{_DEBATES} WHERE id = ?", [id]).fetchone()
        if row is None:
            raise InputError(f"{self.folder} has no finished debate with the id {id!r}")
        return _debated(*row)

    def calls(self, id: str) -> list[Call]:
        """The model calls of one debate, in the order in which they were answered."""
        with reading(self.folder) as db:
            rows = db.execute(
                "SELECT role, model, request, reply FROM calls JOIN claims USING (position) "
                "WHERE id = ? ORDER BY calls.rowid",
                [id],
            ).fetchall()
        return [
            Call(
                role=role,
                model=model,
                request=Request.model_validate_json(request),
                reply=Reply.model_validate_json(reply),
            )
            for role, model, request, reply in rows
        ]

    def summary(self) -> Summary:
        with reading(self.folder) as db:
            return summarise(db, self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"


def summarise(db: sqlite3.Connection, folder: Path) -> Summary:
    debates, resolved, unresolved, failed, accepted, scored, right = (
        int(count)
        for count in db.execute(
            "SELECT count(*), total(status = 'resolved'), total(status = 'unresolved'), "
            "total(status IS NULL AND failures > 0), total(answer), "
            "count(answer = label), total(answer = label) "
            "FROM claims LEFT JOIN results USING (position)"
        ).fetchone()
    )
    failures = db.execute(
        "SELECT error, count(*), id, min(position) FROM claims "
        "WHERE failures > 0 AND position NOT IN (SELECT position FROM results) "
        "GROUP BY error ORDER BY 2 DESC, 4 LIMIT 5"
    )
    settings = json.loads(db.execute("SELECT settings FROM run").fetchone()[0])
    return Summary(
        folder=str(folder),
        status="finished" if resolved + unresolved == debates else "unfinished",
        debates=debates,
        resolved=resolved,
        unresolved=unresolved,
        failed=failed,
        pending=debates - resolved - unresolved - failed,
        accepted=accepted,
        accuracy=_accuracy(right, scored) if scored else None,
        pre_debate=settings["protocol"] == "prover-estimator",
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


def _accuracy(right: int, scored: int) -> Accuracy:
    from aiag.audit.intervals import clopper_pearson

    interval = clopper_pearson(right, scored)  # As `aiag show` gives for the same folder.
    return Accuracy(right=right, scored=scored, rate=right / scored, interval=interval)


def _debated(name: str, label: bool | None, text: str) -> Debated:
    result = result_from_json(text)
    return Debated(id=name, claim=result.claim, label=label, result=result)
