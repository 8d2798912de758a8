"""A monitor that survives restarts, and counts each item once."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aiag.audit.monitor import Monitor, MonitorState
from aiag.audit.outcomes import WRONG
from aiag.audit.reading import Reading, read_outcomes
from aiag.errors import InputError
from aiag.tables import column_key, parse_bool, read_text

Outcome = tuple[str | None, bool | None]  # An item's id, if any, and whether it failed, if scored.

_LONGEST_LINE = 1 << 20
_SCHEMA = """
CREATE TABLE IF NOT EXISTS monitor (state TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS items (id TEXT PRIMARY KEY, failed INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, lines INTEGER NOT NULL, digest TEXT);
"""


class Watch:
    """Keeps a `Monitor` in a SQLite file, or in memory without one. Each batch is a transaction."""

    def __init__(
        self, path: str | Path | None, budget: float | None = None, alpha: float | None = None
    ) -> None:
        self._path = path
        self.skipped = self.unscored = 0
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
        with self._errors():
            row = self._db.execute("SELECT state FROM monitor").fetchone()
        return MonitorState.from_json(row[0] if row else "", self._path)

    def close(self) -> None:
        self._db.close()

    def add(self, outcomes: Iterable[Outcome]) -> MonitorState:
        """Count outcomes in their order, but not those whose id was counted before."""
        with self._transaction():
            return self._add(outcomes)

    def add_file(
        self, path: Path, agents: Sequence[str] | None = None, reading: Reading | None = None
    ) -> MonitorState:
        """Count what is new in a file: lines as `add_stream` takes them, or a table's votes."""
        reading = reading or Reading()
        if path.suffix.lower() in {".txt", ".log", ".jsonl", ".csv", ""} and path.is_file():
            lines = read_text(path, reading.encoding).removesuffix("\n").split("\n")
            if _holds_single_outcomes(next(line for line in lines if line.strip())):
                return self._add_lines(path, lines)
        outcomes = read_outcomes(path, reading, agents=agents)
        columns = outcomes.columns(agents)
        cells = outcomes.cells[0].take(columns, axis=1)
        shared = outcomes.shared_items(cells, columns)
        failed = 2 * (cells[shared] == WRONG).sum(axis=1) >= len(columns)
        self.unscored += int((~shared).sum())
        return self.add(zip(outcomes.items.filter(shared), failed.tolist(), strict=True))

    def add_stream(self, chunks: Iterable[bytes]) -> MonitorState:
        """Count lines as they arrive, until they end or the alarm goes off."""
        lines = _Lines("standard input")
        for batch in _line_batches(chunks):
            parsed: list[Outcome] = []
            try:
                parsed.extend(lines.parse(batch))
            finally:  # A bad line does not lose the good ones before it.
                state = self.add(parsed)
            if state.alarmed_at is not None:
                break
        return self.state

    def _add_lines(self, path: Path, lines: list[str]) -> MonitorState:
        """Outcomes without ids are new if they were appended, or if the file was replaced."""
        outcomes = list(_Lines(path).parse(lines))

        def digest(count: int) -> str:
            return hashlib.sha256(json.dumps(outcomes[:count]).encode()).hexdigest()

        key = str(path.resolve())
        with self._transaction():
            seen = self._db.execute(
                "SELECT lines, digest FROM files WHERE path=?", [key]
            ).fetchone()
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
            elif self._db.execute("SELECT failed FROM items WHERE id=?", [item]).fetchone() == (
                failed,
            ):
                self.skipped += 1
            else:
                raise InputError(
                    f"The item {item!r} was counted before, with the other outcome. Give every "
                    "checked item an id of its own."
                )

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


class _Lines:
    """One outcome a line: "pass", "ID,pass" or {"item": ID, "correct": true}."""

    def __init__(self, source: object) -> None:
        self.source, self.number = source, 0

    def parse(self, lines: Iterable[str]) -> Iterator[Outcome]:
        for line in lines:
            self.number += 1
            try:
                if outcome := _parse_line(line):
                    yield outcome
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{self.source}, line {self.number}: {error}. Each line must be like pass, "
                    'ID,fail or {"item": ID, "correct": true}. Give a table as a file.'
                ) from error


def _parse_line(line: str) -> Outcome | None:
    """None for an empty line or a header."""
    line = line.strip().removeprefix("\ufeff")
    if not line or column_key(line).replace(",_", ",") in {"correct", "item,correct"}:
        return None
    if line.startswith("{"):
        fields = {column_key(key): value for key, value in json.loads(line).items()}
        if "correct" not in fields or "agent" in fields:
            raise ValueError("expected the key 'correct', for the vote as a whole")
        item, value = fields.get("item", fields.get("id")), str(fields["correct"])
    else:
        *ids, value = (cell.strip(' "') for cell in line.split(","))
        if len(ids) > 1:
            raise ValueError("too many cells")
        item = ids[0] if ids else None
    right = parse_bool(value)
    return None if item is None else str(item), None if right is None else not right


def _holds_single_outcomes(first_line: str) -> bool:
    try:
        _parse_line(first_line)
    except (ValueError, RecursionError):
        return False
    return True


def _line_batches(chunks: Iterable[bytes]) -> Iterator[list[str]]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield [line.decode(errors="backslashreplace") for line in lines]
        if len(rest) > _LONGEST_LINE:
            raise InputError(f"A line of standard input is over {_LONGEST_LINE:,} bytes long.")
    yield [rest.decode(errors="backslashreplace")]
