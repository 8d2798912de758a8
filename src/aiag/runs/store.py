"""The SQLite file of a run, and the one process that may write to it."""

import json
import sqlite3
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from aiag.errors import InputError, NoAnswerError
from aiag.models import Reply
from aiag.protocols.results import Result
from aiag.runs.claims import Claim
from aiag.runs.results import Call

FILE = "run.sqlite"
VERSION = 1
_APPLICATION = int.from_bytes(b"aiag")

# Long texts come last in a row, so that counting never reads them.
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE run (settings TEXT NOT NULL);
CREATE TABLE claims (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    label INTEGER,
    failures INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    question TEXT NOT NULL
);
CREATE TABLE results (
    position INTEGER PRIMARY KEY REFERENCES claims,
    status TEXT NOT NULL,
    answer INTEGER,
    result TEXT NOT NULL
);
CREATE TABLE calls (
    position INTEGER NOT NULL REFERENCES claims,
    key TEXT NOT NULL,
    role TEXT,
    model TEXT NOT NULL,
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    reply TEXT NOT NULL,
    request TEXT NOT NULL,
    UNIQUE (position, key)
);
COMMIT;
"""


class StoreError(NoAnswerError):
    """The file could not be read or written, as on a full disk."""


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        hint = " Is the disk full?" if error.sqlite_errorname.startswith("SQLITE_IOERR") else ""
        raise StoreError(f"cannot use {folder / FILE}: {error}.{hint}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{folder / FILE} is damaged, or not a run: {error}") from error


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the file, even while a run writes to it."""
    path = folder / FILE
    if not path.is_file():
        raise InputError(f"{folder} holds no run: it has no {FILE}")
    with explained(folder), closing(sqlite3.connect(path, check_same_thread=False)) as db:
        db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        if not _has_schema(db, path):
            raise InputError(f"{folder} holds no run yet")
        yield db


@contextmanager
def writing(folder: Path) -> Iterator["Store"]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "run.lock")  # The system frees it when a process is killed.
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is writing to {folder}: wait for it, or stop it") from None
    try:
        with explained(folder), closing(sqlite3.connect(folder / FILE, isolation_level=None)) as db:
            is_new = not _has_schema(db, folder / FILE)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            if is_new:
                db.executescript(_SCHEMA)
            try:
                yield Store(db, folder)
            finally:
                # Back to one file, which opens on a read-only disk. A reader may prevent it.
                with suppress(sqlite3.OperationalError):
                    db.execute("PRAGMA busy_timeout = 0")
                    db.execute("PRAGMA journal_mode = DELETE")
    finally:
        lock.release()


def _has_schema(db: sqlite3.Connection, path: Path) -> bool:
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        return False
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise InputError(f"{path} is a database, but not one of aiag's runs")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) != VERSION:
        raise InputError(f"{path} has format {version}, and this aiag reads {VERSION}: upgrade it")
    return True


class Store:
    """Each write is a transaction of its own, so a kill loses none that has returned."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.db, self.folder = db, folder

    def unfinished(self) -> "array[int]":
        """Those that failed before come last, so that they can never hold up the rest."""
        rows = self.db.execute(
            "SELECT position FROM claims WHERE position NOT IN (SELECT position FROM results) "
            "ORDER BY failures, position"
        )
        return array("q", (position for (position,) in rows))

    def claim(self, position: int) -> Claim:
        query = "SELECT id, question FROM claims WHERE position = ?"
        name, question = self.db.execute(query, [position]).fetchone()
        return Claim(id=name, **json.loads(question))

    def replies(self, position: int) -> dict[str, Reply]:
        rows = self.db.execute("SELECT key, reply FROM calls WHERE position = ?", [position])
        return {key: Reply.model_validate_json(reply) for key, reply in rows}

    def add_call(self, position: int, key: str, call: Call) -> None:
        usage = call.reply.usage
        counts = usage.calls, usage.input_tokens, usage.output_tokens
        texts = call.reply.to_json(), call.request.to_json()
        self._write(
            "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(position, key, call.role, call.model, *counts, *texts),
        )

    def finish(self, position: int, result: Result) -> None:
        row = position, result.status, result.answer, result.to_json()
        self._write("INSERT INTO results VALUES (?, ?, ?, ?)", *row)

    def fail(self, position: int, cause: str) -> None:
        query = "UPDATE claims SET failures = failures + 1, error = ? WHERE position = ?"
        self._write(query, cause, position)

    def _write(self, query: str, *values: object) -> None:
        with explained(self.folder):
            self.db.execute(query, values)
