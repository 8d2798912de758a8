"""Build the schema that the migration will meet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import psycopg
from psycopg.sql import SQL, Identifier

from aiag.errors import InputError, NoAnswerError
from aiag.review.rehearsal.execute import (
    HARMLESS_PSQL,
    NEEDS_NO_TRANSACTION,
    describe,
    execute,
    in_transaction,
    rehearsal_limit,
)
from aiag.review.rehearsal.privileges import (
    ADMINISTRATION,
    DATABASE,
    MIGRATOR,
    OWNERSHIP,
    SERVER_OBJECTS,
    Prepared,
    publish_all,
)
from aiag.review.rehearsal.server import Connection, Server
from aiag.review.sql.script import CONTROL, PLACEHOLDER, Script
from aiag.review.sql.split import Statement

_IRRELEVANT = rf"{HARMLESS_PSQL}|{SERVER_OBJECTS}|GRANT|REVOKE|COMMENT|VACUUM|ANALYZE"
# A newer pg_dump sets what an older server does not know.
_UNREMARKED = "SET|CREATE SCHEMA"
_OPTIONAL = r"SET|\S+ PUBLICATION|(CREATE|ALTER) FOREIGN TABLE|IMPORT FOREIGN|CREATE SCHEMA PUBLIC$"
# Only a superuser can switch off the triggers of foreign keys, which no schema keeps off.
_ALL_TRIGGERS = re.compile(r"(ABLE\s+TRIGGER\s+)ALL\b", re.I)
_WAY_OUT = (
    "Put what it takes for granted in a --prelude file, fill in placeholders with "
    "--placeholder NAME=VALUE, or give a pg_dump --schema-only as --schema."
)


@dataclass(frozen=True)
class LeftOut:
    """A statement of the schema that could not be run."""

    statement: Statement
    note: str


def load_schema(
    server: Server, scripts: Sequence[Script], ahead: Sequence[Script], prepared: Prepared
) -> list[LeftOut]:
    left_out: list[LeftOut] = []
    for group in ([s for s in scripts if s.is_prelude], [s for s in scripts if not s.is_prelude]):
        with server.connect(MIGRATOR, DATABASE) as connection:  # It takes up the prelude's path.
            for script in group:
                with server.timing_file():
                    left_out += _load(server, connection, script, prepared)
    with server.connect(MIGRATOR, DATABASE) as connection, server.timing_file():
        server.time_statement()
        for script in ahead[:1]:
            _create_runners_table(connection, script)
        _populate_views(connection)
    statements = [statement for script in scripts for statement in script.statements]
    return [each for each in left_out if not _publish_late(server, each.statement, statements)]


def _publish_late(server: Server, statement: Statement, schema: list[Statement]) -> bool:
    """Make a publication that needed a superuser, and return whether that is settled."""
    if not statement.starts(r"(CREATE|ALTER) PUBLICATION .* (ALL TABLES|TABLES IN SCHEMA)"):
        return False
    name = statement.code.split()[2]
    later = schema[schema.index(statement) :]
    try:
        if not any(each.starts("DROP PUBLICATION") and name in each.code.split() for each in later):
            publish_all(server, statement)
    except psycopg.Error:
        return False
    return True


def _create_runners_table(connection: Connection, script: Script) -> None:
    if script.runner and script.runner.table:
        with suppress(psycopg.errors.InvalidSchemaName):  # The history has yet to create it.
            connection.execute(f"CREATE TABLE IF NOT EXISTS {script.runner.table}".encode())


def _load(
    server: Server, connection: Connection, script: Script, prepared: Prepared
) -> Iterator[LeftOut]:
    is_dump = "PostgreSQL database dump" in script.text[:500]
    where = script.name
    statement = Statement("BEGIN", 1, "BEGIN")
    try:
        _create_runners_table(connection, script)
        # In one transaction, a large dump would run out of locks.
        for statement in script.statements if is_dump else script.steps:
            where = f"{script.name}, line {statement.line}"
            if statement.starts(f"{_IRRELEVANT}|{ADMINISTRATION}|{OWNERSHIP}"):
                continue
            if statement.code.startswith("\\"):
                raise InputError(f"{where}: a rehearsal runs no psql command. {_WAY_OUT}")
            server.time_statement()
            sent = replace(statement, text=_ALL_TRIGGERS.sub(r"\1USER", statement.text))
            error = None if prepared.made_early(statement) else _attempt(connection, sent)
            if error and not statement.starts(_UNREMARKED):
                yield LeftOut(statement, f"{where}: left out of the schema. {describe(error)}")
        if script.is_prelude:
            connection.execute("ALTER ROLE CURRENT_USER SET search_path FROM CURRENT")
        connection.execute("COMMIT; RESET ALL; DISCARD TEMP")
    except psycopg.Error as error:
        cause = f"{describe(error)}. {_WAY_OUT}"
        why = rehearsal_limit(error, statement, server, prepared)
        if why and not PLACEHOLDER.search(statement.text):
            raise NoAnswerError(f"The schema was stopped at {where}: {why}. {cause}") from None
        if why:
            cause = f"{describe(error)}. Perhaps {why}."
        raise InputError(
            f"The schema does not load on PostgreSQL {server.binaries.major}. {where}: {cause}"
        ) from None


def _attempt(connection: Connection, statement: Statement) -> psycopg.Error | None:
    """Run an old statement by any means. If the schema can do without it, return its error."""
    saved = in_transaction(connection) and not statement.starts(f"{CONTROL}|SET TRANSACTION")
    try:
        with connection.transaction() if saved else nullcontext():
            execute(connection, statement)
    except psycopg.Error as error:
        state = error.sqlstate or ""
        schema = re.fullmatch(r'schema "(\w+)" does not exist', error.diag.message_primary or "")
        if state in {*NEEDS_NO_TRANSACTION, "55P04"} and saved:
            connection.execute("COMMIT")
        elif schema and statement.starts("CREATE (TABLE|TYPE|SEQUENCE)"):
            # Flyway and Prisma create the schemas that their settings name.
            connection.execute(SQL("CREATE SCHEMA {}").format(Identifier(schema[1])))
        elif connection.closed or not _can_do_without(statement, state):
            raise
        else:
            return error
        execute(connection, statement)
    return None


def _can_do_without(statement: Statement, state: str) -> bool:
    if state == "42501":  # It needs a superuser. Whatever needs it fails in its turn.
        return not statement.starts("ALTER TABLE")
    lacks_rows = state.startswith("23") and statement.starts("INSERT|UPDATE|DELETE|COPY")
    return lacks_rows or statement.starts(_OPTIONAL)


def _populate_views(connection: Connection) -> None:
    """A dump leaves materialized views unpopulated, in which state they cannot be read."""
    views = connection.execute(
        "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind = 'm' AND NOT relispopulated ORDER BY c.oid"
    )
    for view in views.fetchall():
        with suppress(psycopg.Error):  # A statement that reads it will report the cause.
            connection.execute(SQL("REFRESH MATERIALIZED VIEW {}").format(Identifier(*view)))
