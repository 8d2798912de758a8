"""Whether an outcome holds for any rows, or only for the absent or invented ones of a rehearsal."""

import re
from collections.abc import Callable, Iterable

import psycopg

from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import QUERY
from aiag.review.rehearsal.observe import Effects
from aiag.review.rehearsal.server import Connection
from aiag.review.sql.split import Statement, words

_ABOUT_VALUES = ("21", "22", "23", "44", "P0")
_SETS_VALUES = re.compile(r"\b(UPDATE|INSERT|MERGE|STORED|TYPE\b.*\bUSING|NEW)\b", re.I | re.S)
_KEY = re.compile(r'Key \((.*?)\)=(?:.* is not present in table "(.*)")?', re.S)
_CONSTANT = r"(?:'(?:[^']|'')*'|-?[\d.]+|true|false|null)(?:::\w+)?"


def lacked_rows(statement: Statement, error: psycopg.Error, database: Database) -> bool:
    """Whether the error may come only from the tables being empty."""
    if error.sqlstate == "23503":
        parent = re.search(r'not present in table "(.*)"', error.diag.message_detail or "")
        tables = database.named(parent[1]) if parent else []
        return any(database.has_rows(table.oid) for table in tables)
    reads = any(part.has("SELECT|PERFORM") for part in statement.body or [statement])
    return reads and error.sqlstate in {"23502", "22004", "22012", "P0001", "P0002", "P0004"}


def fails_for_any_rows(
    error: psycopg.Error, sql: str, connection: Connection, invented: Callable[[str, str], bool]
) -> bool:
    """A violation is certain if no column that it is about holds an invented value."""
    state, diagnostic = error.sqlstate or "", error.diag
    if not state.startswith(_ABOUT_VALUES):
        return state != "42501" and "at EXECUTE" not in (diagnostic.context or "")
    if state == "23502":
        columns = {diagnostic.column_name or ""}
        listed = re.search(
            r"INSERT\s+INTO\s+\S+\s*\((.*?)\)", diagnostic.context or sql, re.I | re.S
        )
        if listed and diagnostic.table_name in words(listed[0]) and not columns & words(listed[1]):
            return True
    elif state in {"23503", "23505"} and (key := _KEY.match(diagnostic.message_detail or "")):
        columns = words(key[1])
        if state == "23503" and (not key[2] or invented(key[2], "")):
            return False
    elif state == "23514" and diagnostic.constraint_name:
        query = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = %s"
        columns = words(
            f"{sql} {connection.execute(query, [diagnostic.constraint_name]).fetchall()}"
        )
    else:
        return False
    return bool(diagnostic.table_name) and not any(
        invented(diagnostic.table_name or "", c) for c in columns
    )


def converts_constants(run: list[Statement], error: psycopg.Error, database: Database) -> bool:
    """Whether the last statement, which failed on a value, reads no invented one."""
    *earlier, statement = run
    target = re.match(r'(?:UPDATE|ALTER\s+TABLE)\s+(?:ONLY\s+)?([\w."]+)', statement.text, re.I)
    if not target or statement.has("SELECT|FROM"):
        return False
    text = statement.text
    if error.sqlstate == "22001":  # A digest is as long for one value as for another.
        text = re.sub(r"(?i)\b(md5|sha\d+)\([^()]*\)", "", text)
    tables = database.named(target[1])
    read = {column.name for table in tables for column in table.columns.values()} & words(text)
    return bool(tables) and not any(holds_invented(earlier, database, target[1], c) for c in read)


def holds_invented(run: list[Statement], database: Database, name: str, column: str) -> bool:
    """Not if it is new and nothing has set it since, nor if it was last set to a constant."""
    tables = database.named(name)
    if len(tables) != 1:
        return True
    if not column:  # The table as a whole.
        return tables[0].oid in database.existing.keys() | database.copies
    if tables[0].oid not in database.existing:
        return True
    number = next((n for n, each in tables[0].columns.items() if each.name == column), None)
    writes = [s.text for s in run if _SETS_VALUES.search(s.text) and column in words(s.text)]
    if number is None:  # Just a word, or a column that the failed statement itself adds.
        return bool(run and _SETS_VALUES.search(run[-1].text) and run[-1].starts("ALTER"))
    if not writes:
        return number in database.existing[tables[0].oid].columns
    table, column = re.escape(name), re.escape(column)
    constant = rf'UPDATE\s+\S*\b{table}"?\s+SET\s+"?{column}"?\s*=\s*{_CONSTANT}'
    return not re.fullmatch(constant, writes[-1], re.I)


def depends_on_rows(statement: Statement, effects: Effects, database: Database) -> str | None:
    """What the rehearsal of this statement did not try, if anything."""

    def any_rows(oids: Iterable[int]) -> bool:
        return any(map(database.has_rows, oids))

    unique = [oid for oid, built in effects.built.items() if any(i.unique for i in built)]
    if statement.starts("ALTER") and statement.has("TYPE (TIMESTAMPTZ|TIMESTAMP)"):
        if not effects.rewritten:
            return "rehearsed in UTC. In another time zone, this change rewrites the table."
    elif effects.program and any_rows(effects.access.touched):
        return "loops and branches that depend on rows ran as they do on invented ones."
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
        and any_rows(effects.access.touched)
    ):
        return "whether it breaks a constraint on the rows that exist."
    return None
