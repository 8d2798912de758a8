"""The SQLite file of a run, and the one process that may write to it."""

import json
import re
import sqlite3
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from pydantic_core import to_json

from aiag.core.result import Result
from aiag.errors import InputError, NoAnswerError
from aiag.migrations import RUN_APPLICATION, RUN_VERSION, migrate_run
from aiag.models import Reply, Usage
from aiag.protocols.stored import description_to_store, result_from_json
from aiag.records import digest
from aiag.runs.claims import Claim
from aiag.runs.results import Call, Fork

FILE = "run.sqlite"

# Wherever a long context would stand in a claim, a call or a result, its mark stands.
_MARK = re.compile(r"<aiag context [0-9a-f]{16}>")
_LONG_CONTEXT = 200
_LONG_PARAGRAPH = 2_000


class StoreError(NoAnswerError):
    """The file could not be read or written, as on a full disk."""


class NoRunError(InputError):
    """No run has started in this folder."""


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
    """Open one consistent view of the file, even while a run writes to it."""
    path = folder / FILE
    if not path.is_file():
        if inside := sorted(file.parent for file in folder.glob(f"*/{FILE}")):
            raise NoRunError(f"{folder} holds several runs: name one, such as {inside[-1]}")
        raise NoRunError(f"{folder} holds no run: it has no {FILE}")
    with explained(folder), ExitStack() as stack:
        db = stack.enter_context(_snapshot(path))
        if not (version := _version(db, path)):
            raise NoRunError(f"{folder} holds no run yet")
        if version < RUN_VERSION:
            written = [(f.stat().st_mtime_ns, f.stat().st_size) for f in folder.glob(f"{FILE}*")]
            copy = _migrated_copy(path.resolve(), *written)
            db = stack.enter_context(_snapshot(Path(copy.name, FILE)))
        yield db


@contextmanager
def _snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, check_same_thread=False)) as db:
        db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        yield db


@lru_cache(maxsize=64)
def _migrated_copy(path: Path, *written: tuple[int, int]) -> "TemporaryDirectory[str]":
    """A reader migrates a copy, so the folder may be read-only, or in use by an earlier aiag."""
    folder = TemporaryDirectory(prefix="aiag-run-")
    with _snapshot(path) as db, closing(sqlite3.connect(Path(folder.name, FILE))) as copy:
        db.backup(copy)
        copy.execute("PRAGMA journal_mode = OFF")
        migrate_run(copy)
        copy.commit()
    return folder


@contextmanager
def writing(folder: Path) -> Iterator["Store"]:
    """Lock the folder and open its file. `register` then makes or migrates the tables."""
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
            _version(db, folder / FILE)
            db.execute("PRAGMA journal_mode = WAL")
            db.execute("PRAGMA synchronous = NORMAL")
            try:
                yield Store(db, folder)
            finally:
                # Back to one file, which opens on a read-only disk. A reader may prevent it.
                with suppress(sqlite3.OperationalError):
                    db.execute("PRAGMA busy_timeout = 0")
                    db.execute("PRAGMA journal_mode = DELETE")
    finally:
        lock.release()


def _version(db: sqlite3.Connection, path: Path) -> int:
    """Return the file's format, or 0 if it is empty."""
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        return 0
    if db.execute("PRAGMA application_id").fetchone()[0] != RUN_APPLICATION:
        raise InputError(f"{path} is a database, but not one of aiag's runs")
    if not 1 <= (version := db.execute("PRAGMA user_version").fetchone()[0]) <= RUN_VERSION:
        raise InputError(
            f"{path} has format {version}, and this aiag reads {RUN_VERSION}: upgrade it"
        )
    return int(version)


def with_contexts(db: sqlite3.Connection, text: str) -> str:
    """Return stored JSON, with each context in the place of its mark."""

    def context(mark: re.Match[str]) -> str:
        found = db.execute("SELECT text FROM contexts WHERE mark = ?", [mark[0]]).fetchone()
        return to_json(found[0]).decode()[1:-1] if found else mark[0]

    return _MARK.sub(context, text)


def stored_claim(db: sqlite3.Connection, key: str, value: object) -> Claim:
    """Return the claim with that `position` or `id`, as the players are given it."""
    query = f"SELECT id, question FROM claims WHERE {key} = ?"
    name, question = db.execute(query, [value]).fetchone()
    return Claim(id=name, **json.loads(with_contexts(db, question)))


def _mark(context: str | None) -> str | None:
    return f"<aiag context {digest(context)}>" if context and len(context) > _LONG_CONTEXT else None


class Store:
    """Each write is a transaction of its own, so a kill loses none that has returned."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self.db, self.folder = db, folder

    def unfinished(self, forks: int = 0) -> "array[int]":
        """Those that failed before come last, so that they can never hold up the rest."""
        done = f"forks WHERE samples >= {forks:d}" if forks else "results"
        rows = self.db.execute(
            f"SELECT position FROM claims WHERE position NOT IN (SELECT position FROM {done}) "
            "ORDER BY failures, position"
        )
        return array("q", (position for (position,) in rows))

    def keep_context(self, context: str | None) -> str | None:
        """Store a long context once, and return the mark that stands for it."""
        if mark := _mark(context):
            self._write("INSERT OR IGNORE INTO contexts VALUES (?, ?)", mark, context)
        return mark or context

    def claim(self, position: int) -> Claim:
        return stored_claim(self.db, "position", position)

    @property
    def has_run(self) -> bool:
        return bool(_version(self.db, self.folder / FILE))

    def find(self, claim_id: str) -> tuple[int, Result | None, str | None]:
        """Return a claim's position, its result if it has one, and why it last failed."""
        position, error, text, description = self.db.execute(
            "SELECT position, error, result, description FROM claims "
            "LEFT JOIN results USING (position) WHERE id = ?",
            [claim_id],
        ).fetchone()
        return position, text and result_from_json(with_contexts(self.db, text), description), error

    def replies(self, position: int) -> dict[str, Reply]:
        rows = self.db.execute("SELECT key, reply FROM calls WHERE position = ?", [position])
        return {key: Reply.model_validate_json(reply) for key, reply in rows}

    def add_call(
        self, position: int, key: str, call: Call, context: str | None, is_paid: bool = True
    ) -> None:
        messages = [
            m.with_content(self._shortened(m.content, context)) for m in call.request.messages
        ]
        usage = call.reply.usage if is_paid else Usage()
        request = call.request.model_copy(update={"messages": tuple(messages)}).to_json()
        counts = usage.calls, usage.input_tokens, usage.output_tokens
        self._write(
            "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(
                position,
                key,
                call.role,
                call.model,
                *counts,
                call.reply.to_json(),
                request,
                call.ask,
            ),
        )

    def finish(self, position: int, result: Result) -> None:
        description = description_to_store(result)
        if mark := _mark(result.context):
            result = result.model_copy(update={"context": mark})
        row = position, result.status, result.decision, result.to_json(), description
        self._write("INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?, ?)", *row)

    def add_forks(self, position: int, samples: int, forks: Sequence[Fork]) -> None:
        self._write(
            "REPLACE INTO forks VALUES (?, ?, ?)", position, samples, to_json(forks).decode()
        )

    def fail(self, position: int, cause: str) -> None:
        query = "UPDATE claims SET failures = failures + 1, error = ? WHERE position = ?"
        self._write(query, cause, position)

    def _shortened(self, text: str, context: str | None) -> str:
        """A source or a work with its sentences numbered is one long paragraph, also kept once."""
        if context and (mark := _mark(context)):
            text = text.replace(context, mark)
        if len(text) <= _LONG_PARAGRAPH:
            return text
        kept = (
            self.keep_context(each)
            if len(each) > _LONG_PARAGRAPH and not _MARK.search(each)
            else each
            for each in text.split("\n\n")
        )
        return "\n\n".join(each or "" for each in kept)

    def _write(self, query: str, *values: object) -> None:
        with explained(self.folder):
            self.db.execute(query, values)
