"""Build the schema that the migration will meet."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress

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
from aiag.review.sql.script import CONTROL, Script
from aiag.review.sql.split import Statement

_IRRELEVANT = rf"{HARMLESS_PSQL}|CREATE EXTENSION|GRANT|REVOKE|COMMENT|VACUUM|ANALYZE"
# A newer pg_dump sets what an older server does not know.
_UNREMARKED = "SET|CREATE SCHEMA"
_OPTIONAL = r"SET|(CREATE|ALTER) FOREIGN TABLE|IMPORT FOREIGN|CREATE SCHEMA PUBLIC$"


def load_schema(server: Server, scripts: Sequence[Script], prepared: Prepared) -> list[str]:
    """Returns a note on each thing that had to be left out."""
    left_out = [f"Extension {name} is missing: {why}." for name, why in prepared.missing.items()]
    with server.connect(MIGRATOR, DATABASE) as connection:
        for script in scripts:
            with server.timing_file():
                left_out += _load(server, connection, script, prepared)
        with server.timing_file():
            server.time_statement()
            _populate_views(connection)
    return left_out


def _load(
    server: Server, connection: Connection, script: Script, prepared: Prepared
) -> Iterator[str]:
    is_dump = "PostgreSQL database dump" in script.text[:500]
    where = script.name
    statement = Statement("BEGIN", 1, "BEGIN")
    try:
        if script.wrapped and not is_dump:  # A large dump would run out of locks.
            connection.execute("BEGIN")
        for statement in script.statements:
            where = f"{script.name}, line {statement.line}"
            if statement.starts(f"{_IRRELEVANT}|{ADMINISTRATION}") or prepared.made_early(
                statement
            ):
                continue
            if statement.code.startswith("\\"):
                raise InputError(f"{where}: a rehearsal runs no psql command, such as this one.")
            server.time_statement()
            if (error := _attempt(connection, statement)) and not statement.starts(_UNREMARKED):
                yield f"{where} is left out of the schema. {describe(error)}"
        connection.execute("COMMIT; RESET ALL; DISCARD TEMP")
    except psycopg.Error as error:
        cause = describe(error)
        if why := rehearsal_at_fault(error, statement, server, prepared):
            raise NoAnswerError(f"The schema was stopped at {where}: {why}. {cause}") from None
        raise InputError(
            f"The schema does not load on PostgreSQL {server.binaries.major}. {where}: {cause}"
        ) from None


def _attempt(connection: Connection, statement: Statement) -> psycopg.Error | None:
    """Returns the error of a statement that the schema can do without."""
    saved = in_transaction(connection) and not statement.starts(f"{CONTROL}|SET TRANSACTION")
    try:
        with connection.transaction() if saved else nullcontext():
            execute(connection, statement)
    except psycopg.Error as error:
        state = error.sqlstate or ""
        if state in {*NEEDS_NO_TRANSACTION, "55P04"} and in_transaction(connection):
            # History did run somehow: some tools see by themselves that they must commit.
            connection.execute("COMMIT")
            execute(connection, statement)
        elif connection.closed or not _can_do_without(statement, state):
            raise
        else:
            return error
    return None


def _can_do_without(statement: Statement, state: str) -> bool:
    if statement.starts("INSERT|UPDATE|DELETE|COPY"):
        return state.startswith("23")  # Rows may refer to rows that are absent.
    # Functions in C and the like. Whatever needs them fails in its turn.
    denied = state == "42501" and statement.starts(r"CREATE|ALTER (?!TABLE)\S+")
    return denied or statement.starts(_OPTIONAL)


def _populate_views(connection: Connection) -> None:
    """A dump leaves materialized views unpopulated, in which state they cannot be read."""
    views = connection.execute(
        "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind = 'm' AND NOT relispopulated ORDER BY c.oid"
    )
    for view in views.fetchall():
        with suppress(psycopg.Error):  # A statement that reads it will report the cause.
            connection.execute(SQL("REFRESH MATERIALIZED VIEW {}").format(Identifier(*view)))
