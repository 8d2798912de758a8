"""A tool's ledger, the table of applied migrations, and the project's files that it names."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from psycopg.sql import SQL, Identifier

from aiag.review.rehearsal.catalog import read_tables
from aiag.review.rehearsal.database import TOOL_TABLES
from aiag.review.rehearsal.server import Connection
from aiag.review.sql import folders
from aiag.review.sql.git import Changes
from aiag.review.sql.script import Script
from aiag.review.sql.sources import edit_reason, was_edited
from aiag.review.sql.split import Statement, words

Entry = tuple[str, ...]
"""The values that a ledger holds about one migration."""

_LEDGER_NAME = re.compile("migrat|version|changelog|history|revision")
_NOT_ABOUT_VERSIONS = {"id", "installed_rank", "batch", "checksum", "execution_time"}
_MIGRATION_FOLDER = re.compile("migrat|versions|revisions|alembic|drizzle|changelog", re.I)
_ANY_NAME = re.compile(r"migrations/(?!index\.|schema\.|seeds?\.)[^/.]+\.(sql|[cm]?[jt]s)$")
_TESTS = re.compile(r"(^|/)(tests?|spec|fixtures)/|[._](test|spec)\.\w+$")
_REVISION = re.compile(r"""^revision\b[^=\n]*=\s*["']([^"']+)""", re.M)
_DOWN_REVISION = re.compile(r"(?:^|; *)down_revision\b[^=\n]*=\s*(\([^)]*\)|.*)", re.M)
# Operations of Alembic and Django that reach the database, and marks of those that do not.
_OPERATION = re.compile(
    r"\bop\.\w|\b((Create|Delete)Model|(Add|Remove)(Field|Index|Constraint)\w*|RunSQL|RunPython)"
    r"\((?![\w.\s]*\.noop)"
)
_STATE_ONLY = re.compile(r"""state_operations|proxy["']: True|managed["']: False""")
_LITERAL = re.compile(r"'((?:[^']|'')*)'|\b(\d+)\b")


@dataclass(frozen=True)
class MigrationFile:
    path: Path
    """From the working folder."""
    names: frozenset[str]
    """What a ledger may call it."""
    number: int | None
    follows: frozenset[str] | None
    """In Alembic, the revisions before it."""
    folder: Path
    is_certain: bool
    """False if only its name suggests a migration."""

    @classmethod
    def read(cls, path: Path, within: Path, is_new: bool) -> Self | None:
        """Return None if it is no migration. `within` is its path from the project's root."""
        own_folder = path.name in {"migration.sql", "up.sql"}
        name = path.parent.name if own_folder else path.name
        in_place = any(map(_MIGRATION_FOLDER.search, within.parts[:-1]))
        numbered = folders.is_code_migration(path) or re.match(r"[VB]?\d|R__", name) is not None
        if not (folders.is_up_sql(path) or folders.is_code_migration(path) or path.suffix == ".py"):
            numbered = False
        unnumbered = _ANY_NAME.search(within.as_posix()) is not None
        may_be_python = path.suffix == ".py" and (in_place or is_new)
        if not (numbered or unnumbered or may_be_python) or path.is_symlink():
            return None
        content = path.read_bytes()
        text = content.decode(errors="replace")
        revision, before = _REVISION.search(text), _DOWN_REVISION.search(text)
        is_django = path.suffix == ".py" and "class Migration(" in text
        if not (numbered or unnumbered or is_django or (revision and before)):
            return None
        names = {name, path.name if own_folder else path.stem, hashlib.sha256(content).hexdigest()}
        digits = re.match(r"\d[\d-]*" if own_folder else r"\d+", name)
        follows = frozenset(re.findall(r"""["']([^"']+)""", before[1])) if before else None
        return cls(
            path,
            frozenset(names | {revision[1]} if revision else names),
            int(digits[0].replace("-", "")) if digits and not (is_django or revision) else None,
            follows,
            path.parent.parent if own_folder else path.parent,
            (in_place or bool(revision and before))
            and path.parts[0] != ".."
            and not _TESTS.search(within.as_posix()),
        )

    def has_work(self) -> bool:
        """Whether its text should make the tool send something."""
        if self.path.suffix == ".sql":
            return any(not s.starts("SELECT|SET") for s in Script.read(self.path).statements)
        text = self.path.read_text(errors="replace")
        return self.path.suffix != ".py" or bool(
            _OPERATION.search(text) and not _STATE_ONLY.search(text)
        )


class Migrations:
    """The migration files of a project."""

    def __init__(self, root: Path, paths: Iterable[Path], changes: Changes | None) -> None:
        """`paths` start at `root`."""
        self._root, self._changes = root, changes
        added = changes.added if changes else set()
        read = (
            MigrationFile.read(Path(os.path.relpath(root / path)), path, root / path in added)
            for path in paths
        )
        self.files = sorted(filter(None, read), key=lambda file: folders.version_order(file.path))
        self._by_name: dict[str, list[MigrationFile]] = {}
        for file in self.files:
            for name in file.names:
                self._by_name.setdefault(name, []).append(file)

    def named_by(self, entry: Entry) -> MigrationFile | None:
        named = [f for value in entry for f in self._by_name.get(value.rpartition("/")[2], ())]
        if named:  # Django's apps share names such as 0001_initial.
            return max(named, key=lambda file: len({*entry} & {*file.path.absolute().parts}))
        if any(re.match(r"\d+_\w", value) for value in entry):  # A library's own migration.
            return None
        numbers = {int(value) for value in entry if value.isascii() and value.isdigit()}
        numbered = [file for file in self.files if file.number in numbers]
        return max(numbered, key=lambda file: file.is_certain, default=None)

    def unapplied(
        self, before: list[Entry], applied: Collection[MigrationFile]
    ) -> Iterator[tuple[Path, str]]:
        """Yield each migration of the change that the command did not apply, and the reason."""
        recorded = {*filter(None, map(self.named_by, before)), *applied}
        in_use, changes = {file.folder for file in recorded}, self._changes
        for file in self.files:
            if file in applied or not (file.is_certain or file.folder in in_use):
                continue
            path = self._root / os.path.relpath(file.path, self._root)
            if changes and was_edited(path, changes):
                yield file.path, edit_reason(changes.revision)
            elif changes and path in changes.added and file in recorded:
                yield file.path, "The deployed state already counts it, or its version, as applied."
            elif path in changes.added if changes else self._is_next(file, recorded):
                yield file.path, "The command left this new migration unapplied."

    def _is_next(self, file: MigrationFile, recorded: set[MigrationFile]) -> bool:
        """Without a revision, tell a new file from an old one that the ledger no longer lists."""
        if file in recorded or not recorded:
            return file not in recorded
        if file.follows is not None:
            return any(file.follows & other.names for other in recorded)
        siblings = [self.files.index(other) for other in recorded if other.folder == file.folder]
        return bool(siblings) and self.files.index(file) > max(siblings)


def tool_tables(connection: Connection, sent: list[Statement]) -> frozenset[str]:
    """Return the names of the tool's own tables. A renamed ledger is the first table it reads."""
    if any(TOOL_TABLES & words(statement.text) for statement in sent):
        return TOOL_TABLES
    names = {table.bare_name for table in read_tables(connection).values()}
    reads = (names & words(statement.text) for statement in sent if statement.starts("SELECT"))
    for name in next(filter(None, reads), ()):
        if _LEDGER_NAME.search(name := name.lower().removesuffix("_lock")) and read_entries(
            connection, {name}
        ):
            return TOOL_TABLES | {name, f"{name}_lock"}
    return TOOL_TABLES


def ledgers(tables: Collection[str]) -> set[str]:
    """Leave out those of a tool's tables that do not list migrations."""
    others = {"django_content_type", "auth_permission", "ar_internal_metadata"}
    return {name for name in tables if name not in others and not name.endswith("lock")}


def read_entries(connection: Connection, names: Collection[str]) -> list[Entry]:
    entries: list[Entry] = []
    for table in read_tables(connection).values():
        if table.bare_name.lower() in names and table.kind == "r":
            query = SQL("SELECT to_jsonb(t) FROM {} t").format(
                Identifier(table.schema, table.bare_name)
            )
            for (row,) in connection.execute(query):
                entries.append(tuple(str(row[key]) for key in row.keys() - _NOT_ABOUT_VERSIONS))
    return entries


def entry_written(statement: Statement, names: Collection[str]) -> Entry:
    """Return the values that the statement records in a ledger, if it does."""
    target = re.match(r'(?i)(?:INSERT\s+INTO|UPDATE)\s+(?:\S+\.)?"?(\w+)(.*)', statement.text, re.S)
    if not target or target[1].lower() not in names:
        return ()
    written = re.split(r"(?i)\sWHERE\s", target[2])[0]
    return tuple(text or number for text, number in _LITERAL.findall(written))
