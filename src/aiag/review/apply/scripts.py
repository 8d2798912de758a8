"""Sort the statements that a tool sent by the migration that they belong to."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from aiag.records import validated
from aiag.review.apply.ledger import Entry, MigrationFile, Migrations, entry_written, ledgers
from aiag.review.findings import Waiver
from aiag.review.sql.script import BEGIN, CONTROL, ENDS, Script, read_waivers
from aiag.review.sql.split import Statement, words

_SESSION = f"{CONTROL}|SET|RESET|SHOW|DISCARD|LISTEN|CREATE SCHEMA IF NOT EXISTS"
_HAS_EFFECT = r"INTO|SETVAL|NEXTVAL|SET_CONFIG|PG_SLEEP\w*|\w*ADVISORY\w*"
# Counts as bookkeeping, but can be all that a migration does.
_SMALL_WORK = re.compile(r"CREATE\s+SCHEMA|setval|django_content_type|auth_permission", re.I)
_STRING = re.compile(r"'[^']*'")
_COMMENT = re.compile(r"(#|//)\s*aiag\s*:.*")


@dataclass(frozen=True)
class Catalog:
    """The names in the database, before and after the command."""

    tool_tables: Collection[str]
    application: set[str]
    """Those of the other tables, and of routines."""
    seeded: set[str]
    """Tables to which the older migrations gave rows. Empty if the tool keeps no ledger."""

    def used_by(self, statement: Statement) -> set[str]:
        return words(_STRING.sub("", statement.text)) & self.application

    def is_bookkeeping(self, statement: Statement) -> bool:
        """Whether it concerns only the session, the system's catalog or the tool's own tables."""
        if statement.starts(_SESSION):
            return True
        if statement.starts("SELECT") and not statement.has("INTO"):
            return not self.used_by(statement) and not statement.has(r"PG_SLEEP\w*")
        target = re.match(
            r'(?:\w+\s+){1,5}?(?:[\w"]+\.)?"?(\w+)"?\s*(\(|SET|VALUES|WHERE|IN |$)',
            statement.text,
            re.I,
        )
        is_own = target is not None and target[1].lower() in self.tool_tables
        return is_own and statement.starts("INSERT|UPDATE|DELETE|TRUNCATE|LOCK|CREATE TABLE")


@dataclass(frozen=True)
class Sent:
    scripts: list[Script]
    applied: set[MigrationFile]
    silent: set[MigrationFile]
    """Those of them that the tool only recorded, with no statement of their own."""
    waivers: list[Waiver]
    """From comments in migrations that are code."""


def sort_by_migration(
    statements: list[Statement],
    catalog: Catalog,
    migrations: Migrations,
    new: list[MigrationFile],
    unnamed: str,
) -> Sent:
    """`new` are the files that may have been applied. What belongs to none is called `unnamed`."""
    statements = [
        statement
        for statement in statements
        if not (statement.starts("SELECT|SHOW") and catalog.is_bookkeeping(statement))
        or statement.has(_HAS_EFFECT)
    ]
    owners = _owners(statements, catalog, migrations)
    # After the last migration come hooks, such as Django's post_migrate, that check their seeds.
    for index in reversed(range(len(statements))):
        used = catalog.used_by(statements[index]) if statements[index].starts("SELECT") else None
        if not owners[index] and used and used <= catalog.seeded:
            del statements[index], owners[index]
    in_files = _statements_in(new)
    for index, statement in enumerate(statements):
        places = in_files.get(_without_layout(statement))
        if places and not catalog.is_bookkeeping(statement):
            place = next((each for each in places if each[0] == owners[index]), places[0])
            places.remove(place)
            owners[index], written = place
            statements[index] = replace(statement, line=written.line, comments=written.comments)
    _attach_controls(statements, owners)
    has_ledger = any(entry_written(each, ledgers(catalog.tool_tables)) for each in statements)
    if not has_ledger and all(map(catalog.is_bookkeeping, statements)):
        return Sent([], set(), set(), [])
    scripts = [
        _script(owner or unnamed, [statement for _, statement in group], catalog)
        for owner, group in groupby(zip(owners, statements, strict=True), key=lambda pair: pair[0])
    ]
    applied = {owner for owner in owners if isinstance(owner, MigrationFile)}
    active = {
        owner
        for owner, each in zip(owners, statements, strict=True)
        if not catalog.is_bookkeeping(each) or _SMALL_WORK.search(each.text)
    }
    waivers = [waiver for file in applied for waiver in _waivers(file)]
    return Sent(scripts, applied, applied - active, waivers)


def _owners(
    statements: list[Statement], catalog: Catalog, migrations: Migrations
) -> list[MigrationFile | str | None]:
    """A tool records a migration once it has run, so a statement belongs to the next entry."""
    owners: list[MigrationFile | str | None] = []
    owner, names = None, ledgers(catalog.tool_tables)
    for statement in reversed(statements):
        if entry := entry_written(statement, names):
            owner = migrations.named_by(entry) or _name(entry) or owner
        owners.append(owner)
    return owners[::-1]


def _name(entry: Entry) -> str:
    """Name a migration that has no file in the project, such as `auth.0012_alter_user`."""
    is_time_or_flag = re.compile(r"\d{4}-\d\d-\d\d.*|t|f|")
    return ".".join(value for value in entry if not is_time_or_flag.fullmatch(value))[:200]


def _attach_controls(statements: list[Statement], owners: list[MigrationFile | str | None]) -> None:
    """A BEGIN goes with the statement after it, and a COMMIT with the one before."""
    for index, statement in enumerate(statements):
        if statement.starts(ENDS) and index:
            owners[index] = owners[index - 1]
        elif statement.starts(BEGIN) and index + 1 < len(owners):
            owners[index] = owners[index + 1]


def _statements_in(files: list[MigrationFile]) -> dict[str, list[tuple[MigrationFile, Statement]]]:
    places: dict[str, list[tuple[MigrationFile, Statement]]] = {}
    for file in files:
        for statement in Script.read(file.path).statements if file.path.suffix == ".sql" else ():
            places.setdefault(_without_layout(statement), []).append((file, statement))
    return places


def _without_layout(statement: Statement) -> str:
    return " ".join(statement.text.split())


def _script(owner: MigrationFile | str, statements: list[Statement], catalog: Catalog) -> Script:
    name = owner if isinstance(owner, str) else str(owner.path)
    own = [each for each in statements if each.starts(_SESSION) or not catalog.is_bookkeeping(each)]
    text = "\n".join(_without_repeats(own))
    is_sql = isinstance(owner, MigrationFile) and owner.path.suffix == ".sql"
    return Script(name, text, statements, statements, from_code=not is_sql)


def _without_repeats(statements: list[Statement]) -> Iterator[str]:
    for _, group in groupby(statements, key=lambda statement: statement.shape):
        first, *others = group
        yield f"{first.text};" + (f" -- and {len(others)} more like it" if others else "")


def _waivers(file: MigrationFile) -> Iterator[Waiver]:
    lines = file.path.read_text(errors="replace").splitlines() if file.path.suffix != ".sql" else []
    comments = [
        (n, found[0]) for n, line in enumerate(lines, 1) if (found := _COMMENT.search(line))
    ]
    for kind, reason in read_waivers(str(file.path), comments).items():
        fields = {"kind": kind, "reason": reason, "migration": str(file.path)}
        yield validated(Waiver, fields, f"{file.path}, in a waiver")
