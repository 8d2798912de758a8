"""Build the schema that the migration will meet."""

from collections.abc import Sequence
from contextlib import suppress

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
from aiag.review.rehearsal.privileges import DATABASE, MIGRATOR, Prepared, is_administration
from aiag.review.rehearsal.server import Connection, Server
from aiag.review.sql.script import BEGIN, COMMIT, Script
from aiag.review.sql.split import Statement

_IRRELEVANT = rf"{HARMLESS_PSQL}|CREATE EXTENSION|GRANT|REVOKE|COMMENT|VACUUM|ANALYZE"
# A newer pg_dump sets what an older server does not know. Rows may refer to rows that are absent.
_OPTIONAL = "SET|INSERT|UPDATE|DELETE|COPY"
_NEEDS_SUPERUSER = r"(CREATE|ALTER) FOREIGN TABLE|IMPORT FOREIGN|CREATE SCHEMA PUBLIC$"


def load_schema(server: Server, scripts: Sequence[Script], prepared: Prepared) -> list[str]:
    """Returns a note on each thing that had to be left out."""
    left_out = [f"Extension {name} is missing: {why}." for name, why in prepared.missing.items()]
    with server.connect(MIGRATOR, DATABASE) as connection:
        for script in scripts:
            with server.timing_file():
                left_out += _Loader(server, connection, script, prepared).load()
        with server.timing_file():
            server.time_statement()
            _populate_views(connection)
    return left_out


class _Loader:
    def __init__(
        self, server: Server, connection: Connection, script: Script, prepared: Prepared
    ) -> None:
        self.server, self.connection = server, connection
        self.script, self.prepared = script, prepared
        self.left_out: list[str] = []

    def load(self) -> list[str]:
        is_dump = "PostgreSQL database dump" in self.script.text[:500]
        wrapped = self.script.wrapped and not is_dump  # A large dump would run out of locks.
        statement = Statement("BEGIN", 1, "BEGIN")
        try:
            if wrapped:
                self.connection.execute("BEGIN")
            for statement in self.script.statements:
                if not (statement.starts(_IRRELEVANT) or is_administration(statement)):
                    self._run(statement)
            self.connection.execute("COMMIT; RESET ALL; DISCARD TEMP")
        except psycopg.Error as error:
            where = f"{self.script.name}, line {statement.line}"
            if why := rehearsal_at_fault(error, statement, self.server, self.prepared):
                raise NoAnswerError(
                    f"The schema was stopped at {where}: {why}. {describe(error)}"
                ) from None
            raise InputError(
                f"The schema does not load on PostgreSQL {self.server.binaries.major}. "
                f"{where}: {describe(error)}"
            ) from None
        return self.left_out

    def _run(self, statement: Statement) -> None:
        where = f"{self.script.name}, line {statement.line}"
        if statement.code.startswith("\\"):
            raise InputError(f"{where}: a rehearsal runs no psql command, such as this one.")
        if self.prepared.made_early(statement):
            return
        self.server.time_statement()
        try:
            self._attempt(statement)
        except psycopg.Error as error:
            state = error.sqlstate or ""
            if state in {*NEEDS_NO_TRANSACTION, "55P04"} and in_transaction(self.connection):
                # History did run somehow: some tools see by themselves that they must commit.
                self.connection.execute("COMMIT")
                execute(self.connection, statement)
            elif self.connection.closed or not self._can_do_without(statement, state):
                raise
            elif not statement.starts("SET|CREATE SCHEMA"):
                self.left_out.append(f"{where} is left out of the schema. {describe(error)}")

    def _attempt(self, statement: Statement) -> None:
        controls = f"{BEGIN}|{COMMIT}|ROLLBACK|ABORT|SAVEPOINT|RELEASE|SET TRANSACTION"
        if in_transaction(self.connection) and not statement.starts(controls):
            with self.connection.transaction():  # A savepoint.
                execute(self.connection, statement)
        else:
            execute(self.connection, statement)

    def _can_do_without(self, statement: Statement, state: str) -> bool:
        if statement.starts(_OPTIONAL):
            return statement.starts("SET") or state.startswith("23")
        if statement.starts(_NEEDS_SUPERUSER):
            return True
        # Functions in C and the like. Whatever needs them fails in its turn.
        return state == "42501" and statement.starts("CREATE|ALTER (?!TABLE)\\S+")


def _populate_views(connection: Connection) -> None:
    """A dump leaves materialized views unpopulated, in which state they cannot be read."""
    views = connection.execute(
        "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind = 'm' AND NOT relispopulated ORDER BY c.oid"
    )
    for view in views.fetchall():
        with suppress(psycopg.Error):  # A statement that reads it will report the cause.
            connection.execute(SQL("REFRESH MATERIALIZED VIEW {}").format(Identifier(*view)))
