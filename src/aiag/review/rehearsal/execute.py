"""Send one statement to the server, and say whose fault it is if that fails."""

import re
from collections import deque

import psycopg
from psycopg.pq import TransactionStatus

from aiag.review.rehearsal.privileges import Prepared
from aiag.review.rehearsal.server import Connection, Server
from aiag.review.sql.script import PLACEHOLDER
from aiag.review.sql.split import Statement

QUERY = r"SELECT|WITH|VALUES|TABLE|INSERT|UPDATE|DELETE|MERGE|EXECUTE|FETCH|\( \S+"
HARMLESS_PSQL = r"\\(RESTRICT|UNRESTRICT|C|CONNECT|ECHO|TIMING|ENCODING|SET ON_ERROR_STOP)"
NEEDS_NO_TRANSACTION = {"25001", "2D000"}

_UNDEFINED = {"42704", "42883"}  # A type or a function.


def execute(connection: Connection, statement: Statement) -> None:
    """Rows are dropped as they come, since there may be no end to them."""
    if statement.starts("SET (SESSION |LOCAL )?(CLIENT_ENCODING|NAMES)"):
        return  # The file was read as UTF-8, and is sent so.
    text = statement.text.encode()
    with connection.cursor() as cursor:
        if statement.data is not None:
            with cursor.copy(text) as copy:
                copy.write(statement.data)
        elif statement.starts("COPY") and statement.has("TO (STDOUT|STDIN)|FROM STDOUT"):
            with cursor.copy(text) as copy:
                deque(copy if statement.has("TO") else (), maxlen=0)
        elif statement.starts(QUERY):
            try:
                deque(cursor.stream(text, binary=False), maxlen=0)
            except psycopg.ProgrammingError as error:
                if error.sqlstate:  # Without one, psycopg only says that there were no rows.
                    raise
        else:
            cursor.execute(text)


def in_transaction(connection: Connection) -> bool:
    return connection.info.transaction_status != TransactionStatus.IDLE


def describe(error: psycopg.Error) -> str:
    diagnostic = error.diag
    text = ". ".join(filter(None, (diagnostic.message_primary, diagnostic.message_detail))) or str(
        error
    )
    return f"SQLSTATE {error.sqlstate}: {text[:1000]}" if error.sqlstate else text[:1000]


def rehearsal_limit(
    error: psycopg.Error,
    statement: Statement,
    server: Server,
    prepared: Prepared,
    verbatim: bool = False,
) -> str | None:
    """Return the limit of the rehearsal that caused the error, or None if the SQL is at fault.

    `verbatim` says that the real database gets this very text, so it holds no placeholder.
    """
    state, message = error.sqlstate or "", error.diag.message_primary or ""
    if server.stopped_because:
        return server.stopped_because
    if state == "42501":
        if statement.has("PROGRAM") or "program" in message:
            return "it tries to run a program, which a rehearsal never allows"
        return "it needs a superuser's rights, which a rehearsal never gives"
    if re.fullmatch(r'role ".*" does not exist', message):
        return "it names a role that the rehearsal lacks, which a --prelude file can create"
    placeholder = PLACEHOLDER.search(statement.text)
    if placeholder and not verbatim and state in {"42601", "3F000", "42P01", "22P02"}:
        return f"{placeholder[0]} is a placeholder: give its value with --placeholder NAME=VALUE"
    if not state or state[:2] in {"53", "57", "58"} or state == "XX000":
        return "it ran out of time, memory or space, or ended its own session"
    if "this build" in message or (state == "42704" and message.startswith("collation")):
        return "these binaries lack a collation or a feature that it needs (see --pg-bin)"
    named = any(name.removeprefix("pg_") in message for name in prepared.missing)
    if named or (prepared.missing and state in _UNDEFINED):
        missing = "; ".join(f"{name} ({why})" for name, why in prepared.missing.items())
        return f"it may need an extension that is missing: {missing}"
    return None
