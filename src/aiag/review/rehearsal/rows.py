"""What empty tables cannot show."""

import re
from collections.abc import Iterable

import psycopg

from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import QUERY
from aiag.review.rehearsal.observe import Effects
from aiag.review.sql.split import Statement


def lacked_rows(statement: Statement, error: psycopg.Error, database: Database) -> bool:
    """Whether the error may come only from the tables being empty."""
    if error.sqlstate == "23503":
        parent = re.search(r'not present in table "(.*)"', error.diag.message_detail or "")
        tables = database.named(parent[1]) if parent else []
        return any(database.has_rows(table.oid) for table in tables)
    reads = any(part.has("SELECT|PERFORM") for part in statement.body or [statement])
    return reads and error.sqlstate in {"23502", "22004", "22012", "P0001", "P0002", "P0004"}


def depends_on_rows(statement: Statement, effects: Effects, database: Database) -> str | None:
    """What the rehearsal of this statement did not try, if anything."""

    def any_rows(oids: Iterable[int]) -> bool:
        return any(map(database.has_rows, oids))

    unique = [oid for oid, built in effects.built.items() if any(i.unique for i in built)]
    if statement.starts("ALTER") and statement.has("TYPE (TIMESTAMPTZ|TIMESTAMP)"):
        if not effects.rewritten:
            return "rehearsed in UTC. In another time zone, this change rewrites the table."
    elif effects.program and any_rows(effects.reach.touched):
        return "loops and branches that depend on rows ran as they do on empty tables."
    checks_rows = statement.starts("ALTER") and not (
        effects.rewritten and not statement.has("TYPE")
    )
    if (checks_rows and any_rows(effects.scanned)) or (
        statement.has("UNIQUE") and any_rows(unique)
    ):
        return "whether the rows that exist pass its check or conversion."
    if (
        statement.starts(QUERY)
        and not statement.starts("SELECT")
        and any_rows(effects.reach.touched)
    ):
        return "whether it breaks a constraint on the rows that exist."
    return None
