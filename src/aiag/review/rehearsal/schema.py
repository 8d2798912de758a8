"""Build the schema that the migration will meet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

import psycopg
from psycopg.sql import SQL, Identifier

from aiag.errors import InputError, NoAnswerError
from aiag.review.rehearsal.execute import (
    HARMLESS_PSQL,
    NEEDS_NO_TRANSACTION,
    describe,
    execute,
    in_transaction,
    rehearsal_at_fault,
)
from aiag.review.rehearsal.privileges import ADMINISTRATION, DATABASE, MIGRATOR, Prepared
from aiag.review.rehearsal.server import Connection, Server
from aiag.review.sql.script import CONTROL, PLACEHOLDER, Script
from aiag.review.sql.split import Statement

_IRRELEVANT = rf"{HARMLESS_PSQL}|CREATE EXTENSION|GRANT|REVOKE|COMMENT|VACUUM|ANALYZE"
# A newer pg_dump sets what an older server does not know.
_UNREMARKED = "SET|CREATE SCHEMA"
_OPTIONAL = r"SET|(CREATE|ALTER) FOREIGN TABLE|IMPORT FOREIGN|CREATE SCHEMA PUBLIC$"
# Only a superuser can switch off the triggers of foreign keys, which no schema keeps off.
_ALL_TRIGGERS = re.compile(r"(ABLE\s+TRIGGER\s+)ALL\b", re.I)
_WAY_OUT = (
    "Put what it takes for granted in a --prelude file, fill in placeholders with "
    "--placeholder NAME=VALUE, or give a pg_dump --schema-only as --schema."
)


def load_schema(
    server: Server, scripts: Sequence[Script], ahead: Sequence[Script], prepared: Prepared
) -> list[str]:
    """Returns a note on each thing that had to be left out."""
    left_out = [f"Extension {name} is missing: {why}." for name, why in prepared.missing.items()]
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
    return left_out


def _create_runners_table(connection: Connection, script: Script) -> None:
    if script.runner and script.runner.table:
        with suppress(psycopg.errors.InvalidSchemaName):  # The history has yet to create it.
            connection.execute(f"CREATE TABLE IF NOT EXISTS {script.runner.table}".encode())


def _load(
    server: Server, connection: Connection, script: Script, prepared: Prepared
) -> Iterator[str]:
    is_dump = "PostgreSQL database dump" in script.text[:500]
    where = script.name
    statement = Statement("BEGIN", 1, "BEGIN")
    try:
        _create_runners_table(connection, script)
        # In one transaction, a large dump would run out of locks.
        for statement in script.statements if is_dump else script.steps:
            where = f"{script.name}, line {statement.line}"
            if statement.starts(f"{_IRRELEVANT}|{ADMINISTRATION}"):
                continue
            if statement.code.startswith("\\"):
                raise InputError(f"{where}: a rehearsal runs no psql command. {_WAY_OUT}")
            server.time_statement()
            sent = replace(statement, text=_ALL_TRIGGERS.sub(r"\1USER", statement.text))
            error = None if prepared.made_early(statement) else _attempt(connection, sent)
            if error and not statement.starts(_UNREMARKED):
                yield f"{where}: left out of the schema. {describe(error)}"
        if script.is_prelude:
            connection.execute("ALTER ROLE CURRENT_USER SET search_path FROM CURRENT")
        connection.execute("COMMIT; RESET ALL; DISCARD TEMP")
    except psycopg.Error as error:
        cause = f"{describe(error)}. {_WAY_OUT}"
        why = rehearsal_at_fault(error, statement, server, prepared)
        if why and not PLACEHOLDER.search(statement.text):
            raise NoAnswerError(f"The schema was stopped at {where}: {why}. {cause}") from None
        raise InputError(
            f"The schema does not load on PostgreSQL {server.binaries.major}. {where}: {cause}"
        ) from None


def _attempt(connection: Connection, statement: Statement) -> psycopg.Error | None:
    """History did run somehow. Returns the error of a statement that the schema can do without."""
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
