"""A monitor that survives restarts, and counts each item once.

Without ids, every piped line counts, and a file counts from where it had ended, unless it was
rewritten. In an outcome table, an item counts once no further row could turn its majority.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from aiag.audit.lines import Lines, Outcome, is_outcome_line, line_batches
from aiag.audit.monitor import Monitor, MonitorState
from aiag.audit.outcomes import RIGHT, UNSCORED, WRONG, Cells, Outcomes
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.vote import decisions
from aiag.errors import InputError
from aiag.tables import read_text

_TEXT = {".txt", ".log", ".jsonl", ".csv", ""}
_SCHEMA = """
CREATE TABLE IF NOT EXISTS monitor (state TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, failed INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, lines INTEGER NOT NULL, digest TEXT);
"""


def _final_votes(outcomes: Outcomes) -> Cells:
    """Vote on each item, but leave it unscored while rows still to come could change that."""
    cells = outcomes.cells[0]
    if outcomes.absent is None:
        return decisions(cells)
    best, worst = (decisions(np.where(outcomes.absent[0], late, cells)) for late in (RIGHT, WRONG))
    return np.where(best == worst, decisions(cells), UNSCORED)


class Watch:
    """Keeps a `Monitor` in a SQLite file, or in memory without one. Each batch is a transaction."""

    def __init__(
        self, path: str | Path | None, budget: float | None = None, alpha: float | None = None
    ) -> None:
        self._path = path
        self.skipped = self.unscored = 0
        self.warnings: tuple[str, ...] = ()
        fresh = None if budget is None else Monitor(budget, 0.05 if alpha is None else alpha)
        if fresh is None and not (path and Path(path).exists()):
            raise InputError("A new monitor needs a failure budget, such as --budget 0.02.")
        with self._errors():
            self._db = sqlite3.connect(path or ":memory:", timeout=60)
            tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
            if "monitor" not in tables and (tables or fresh is None):
                raise InputError(f"{path} is not the state of a monitor.")
            self._db.executescript(_SCHEMA)
            if fresh:
                with self._db:
                    self._db.execute(
                        "INSERT INTO monitor SELECT ? WHERE NOT EXISTS (SELECT * FROM monitor)",
                        [fresh.state.to_json()],
                    )
        state = self.state
        if budget not in (None, state.budget) or alpha not in (None, state.alpha):
            raise InputError(
                f"{path} watches a budget of {state.budget:g} at alpha {state.alpha:g}. Changing "
                "either would void its guarantee: start a new state file."
            )

    @property
    def state(self) -> MonitorState:
        row = self._row("SELECT state FROM monitor")
        return MonitorState.from_json(row[0] if row else "", self._path)

    def close(self) -> None:
        self._db.close()

    def add(self, outcomes: Iterable[Outcome]) -> MonitorState:
        """Count outcomes in their order, but not those whose id was counted before."""
        with self._transaction():
            return self._add(outcomes)

    def add_from(
        self, data: Any, agents: Sequence[str] | None = None, reading: Reading | None = None
    ) -> MonitorState:
        """Count what is new: in a file of single outcomes, or among a table's majority votes."""
        reading = reading or Reading()
        path = data if isinstance(data, Path) and data.is_file() else None
        if path and path.suffix in _TEXT and reading.threshold is None and not reading.columns:
            lines = read_text(path, reading.encoding).split("\n")
            if is_outcome_line(next(line for line in lines if line.strip())):
                return self._add_appended(path, list(Lines(path).parse(lines)))
        outcomes = read_outcomes(data, reading, agents=agents).of(agents)
        self.warnings += outcomes.warnings
        outcomes.shared_items()
        if len(outcomes.cells) > 1:
            self.warnings += ("There are repeated draws. Only the first is watched.",)
        decided = _final_votes(outcomes)
        shared = decided != UNSCORED
        failed = (decided[shared] == WRONG).tolist()
        self.unscored += int((~shared).sum())
        if outcomes.items_are_row_numbers:
            nameless: list[Outcome] = [(None, each) for each in failed]
            return self._add_appended(path, nameless) if path else self.add(nameless)
        return self.add(zip(outcomes.items.filter(shared), failed, strict=True))

    def add_stream(self, chunks: Iterable[bytes]) -> MonitorState:
        """Count lines as they arrive, until they end or the alarm goes off."""
        lines = Lines("standard input")
        for batch in line_batches(chunks):
            parsed: list[Outcome] = []
            try:
                parsed.extend(lines.parse(batch))
            finally:  # A bad line does not lose the good ones before it.
                state = self.add(parsed)
            if state.alarmed_at is not None:
                break
        return self.state

    def _add_appended(self, path: Path, outcomes: list[Outcome]) -> MonitorState:
        """Outcomes without ids are new if they were appended, or if the file was replaced."""

        def digest(count: int) -> str:
            return hashlib.sha256(json.dumps(outcomes[:count]).encode()).hexdigest()

        key = str(path.resolve())
        with self._transaction():
            seen = self._row("SELECT lines, digest FROM files WHERE path=?", key)
            start = seen[0] if seen and seen[1] == digest(seen[0]) else 0
            self.skipped += start
            row = [key, len(outcomes), digest(len(outcomes))]
            self._db.execute("REPLACE INTO files VALUES (?, ?, ?)", row)
            return self._add(outcomes[start:])

    def _add(self, outcomes: Iterable[Outcome]) -> MonitorState:
        monitor = Monitor.restore(self.state)
        monitor.observe_all(self._new(outcomes))
        self._db.execute("UPDATE monitor SET state = ?", [monitor.state.to_json()])
        return monitor.state

    def _new(self, outcomes: Iterable[Outcome]) -> Iterator[bool]:
        for item, failed in outcomes:
            insert = "INSERT OR IGNORE INTO items VALUES (?, ?)"
            if failed is None:
                self.unscored += 1
            elif item is None or self._db.execute(insert, [item, failed]).rowcount:
                yield failed
            elif self._row("SELECT failed FROM items WHERE id=?", item) == (failed,):
                self.skipped += 1
            else:
                raise InputError(
                    f"The item {item!r} was counted before, with the other outcome. Give every "
                    "checked item an id of its own."
                )

    def _row(self, query: str, *values: str) -> Any:
        with self._errors():
            return self._db.execute(query, values).fetchone()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"{self._path} cannot hold a monitor's state: {error}.") from error
