"""Whether a change of a column's type cuts values, found by trying it on pairs of close ones."""

import re
from collections.abc import Iterator
from contextlib import suppress

import psycopg
from psycopg.sql import SQL, Identifier, Literal

from aiag.review.rehearsal.catalog import Column, Relation
from aiag.review.rehearsal.server import Connection
from aiag.review.sql.split import NAME, Statement, tokens, unquote

_ALTER_TYPE = re.compile(rf"\bALTER\s+(?:COLUMN\s+)?({NAME})\s+(?:SET\s+DATA\s+)?TYPE\s", re.I)
_LONG_TEXT = 100_000
_NOON = "2020-01-01 12:00:00"
# By the category of a type, pairs that differ only in what a narrower type or a USING may drop.
_PAIRS = {
    "N": [
        ("1", "2"),
        *(("0", f"0.{'0' * zeros}1") for zeros in (0, 1, 2, 3, 5, 8, 11)),
        *((str(2**bits), str(2**bits + 1)) for bits in (24, 53)),
    ],
    "D": [
        *((_NOON, _NOON + fraction) for fraction in (".000001", ".001")),
        *((_NOON, other) for other in ("2020-01-01 12:00:01", "2020-01-02 12:00:00")),
    ],
    "A": [("{1,1}", "{1,2}")],
    "U": [('{"a": 1, "b": 1}', '{"a": 1, "b": 2}')],
}


def lossy_casts(
    connection: Connection, program: list[Statement], old: Relation, new: Relation
) -> Iterator[tuple[int, str]]:
    """Yield the number of each column whose conversion makes two values one, and the evidence."""
    clauses = dict(clause for statement in program for clause in _type_clauses(statement))
    for number in sorted(old.columns.keys() & new.columns.keys()):
        column, new_type = old.columns[number], new.columns[number].type
        if column.name in clauses or column.type != new_type:
            clause = clauses.get(column.name, new_type)
            for pair in _pairs(column):
                if _merges(connection, old, column, clause, pair):
                    first, second = (v if len(v) < 30 else f"{v[:3]}...{v[-3:]}" for v in pair)
                    values = f"{first} and {second}"
                    yield number, f"From {column.type} to {new_type}, {values} became one value."
                    break


def _type_clauses(statement: Statement) -> Iterator[tuple[str, str]]:
    """Yield each altered column's name, and what follows TYPE."""
    text = statement.text
    for match in _ALTER_TYPE.finditer(text) if statement.has("TYPE") else ():
        depth, stop = 0, len(text)
        for _, start, end in tokens(text, match.end()):
            depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(text[start:end], 0)
            if depth == 0 and text[start:end] == ",":
                stop = start
                break
        yield unquote(match[1]), text[match.end() : stop]


def _pairs(column: Column) -> list[tuple[str, str]]:
    if column.category != "S":
        return _PAIRS.get(column.category, [])
    limit = re.search(r"\((\d+)\)", column.type)
    stem = "x" * ((int(limit[1]) if limit else _LONG_TEXT) - 1)
    return [(stem + "a", stem + "b")]


def _merges(
    connection: Connection, table: Relation, column: Column, clause: str, pair: tuple[str, str]
) -> bool:
    """False if the server refuses a value, since an error loses nothing."""
    name, probe = Identifier(column.name), Identifier(table.bare_name)
    columns = SQL(", ").join(Identifier(c.name) + SQL(f" {c.type}") for c in table.columns.values())
    rows = SQL("({}), ({})").format(*map(Literal, pair))
    differ = SQL("SELECT count(DISTINCT {}::text) = 2 FROM pg_temp.{}").format(name, probe)
    with suppress(psycopg.DatabaseError), connection.transaction(force_rollback=True):
        connection.execute(SQL("CREATE TEMP TABLE {} ({})").format(probe, columns))
        connection.execute(SQL("INSERT INTO pg_temp.{} ({}) VALUES {}").format(probe, name, rows))
        if connection.execute(differ).fetchone() == (True,):
            alter = SQL("ALTER TABLE pg_temp.{} ALTER {} TYPE ").format(probe, name)
            connection.execute(alter + SQL(clause))
            return connection.execute(differ).fetchone() == (False,)
    return False
