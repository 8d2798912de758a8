"""Invent rows that a table's types, keys and checks accept."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

import psycopg
from psycopg.rows import class_row

from aiag.review.rehearsal.server import Connection
from aiag.review.sql.split import words

FEW = 8
"""The rows of a small table, at either size."""

# Keys start at 1 and then leap, so that a few rows span more keys than a batch may.
_KEY = f"CASE WHEN _n <= {FEW} THEN _n ELSE (_n - {FEW}) * 4999 END"
# Other numbers, and dates, are shuffled, so that a larger table has more on each side of a bound.
_MIXED = "(_n * 29 % 67)"
_LETTERS = "chr(97 + _n % 26) || chr(97 + _n / 26)"
_WORDS = [_LETTERS, f"{_LETTERS} || 'xxxxxxxx'"]  # A cast cuts it to the type's length.
_DAY = f"timestamp '2022-01-01' + {_MIXED} * interval '45 days'"
# By the category of a type, what may stand in row _n, best first.
_VALUES = {
    "A": ["'{}'", "'{1}'"],
    "B": ["_n % 2 = 1", "true", "false"],
    "D": [_DAY, f"{_DAY} + interval '25 hours'", f"{_DAY} - interval '20 years'"],
    "G": ["'(1,1)'", "'((0,0),(1,1))'"],
    "I": ["'192.0.2.' || _n"],
    "N": [_MIXED, f"{_MIXED} + 1", "_n", "_n / 100.0", "1"],
    "R": ["'empty'", "'{}'"],
    "S": ["_n", "_n || 'a@example.com'", *_WORDS, *(f"upper({word})" for word in _WORDS)],
    "T": [f"{_MIXED} * interval '1 hour'"],
}
_OTHER_VALUES = ["md5(_n::text)", """'{"a": ' || _n || '}'""", "'[]'", "_n", "'POINT(1 1)'"]
_LITERAL = re.compile(r"'(?:[^']|'')*'|\b\d+(?:\.\d+)?\b")
_SEARCHES = 60

_COLUMNS = """
SELECT attname AS name, quote_ident(attname) AS quoted, format_type(atttypid, atttypmod) AS type,
    typcategory AS category, coalesce(nullif(typbasetype, 0), atttypid)::regtype::text AS base,
    attnotnull AS required,
    pg_get_serial_sequence(attrelid::regclass::text, attname) AS sequence,
    EXISTS (SELECT FROM pg_index
        WHERE indrelid = attrelid AND indisunique AND attnum = ANY(indkey)) AS is_key,
    (SELECT format('(SELECT %%I FROM %%s ORDER BY tableoid, ctid LIMIT 1
            OFFSET (_n - 1) %%%% (SELECT greatest(count(*), 1) FROM %%2$s))',
            p.attname, confrelid::regclass)
        FROM pg_constraint c JOIN pg_attribute p ON p.attrelid = confrelid
            AND p.attnum = confkey[array_position(conkey, a.attnum)]
        WHERE conrelid = a.attrelid ORDER BY c.oid LIMIT 1) AS parent,
    (SELECT concat(string_agg(pg_get_constraintdef(oid), ' ')) FROM pg_constraint
        WHERE contypid = atttypid) AS domain_checks
FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
WHERE attrelid = %s::oid AND attnum > 0 AND NOT attisdropped {stored} ORDER BY attnum
"""
_TABLE = """
SELECT t::regclass::text, pg_get_partition_constraintdef(t),
    ARRAY(SELECT pg_get_expr(conbin, t) FROM pg_constraint WHERE conrelid = t AND contype = 'c'),
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = t AND condeferrable AND contype <> 'f')
FROM (SELECT %s::oid AS t) given
"""
_NEEDED = """
SELECT conrelid, confrelid FROM pg_constraint WHERE contype = 'f' UNION ALL
SELECT inhparent, inhrelid FROM pg_inherits
"""


@dataclass
class Field:
    """A column, and the SQL of the values that it may be given."""

    name: str
    quoted: str
    type: str
    category: str
    base: str
    required: bool
    sequence: str | None
    is_key: bool
    parent: str | None
    domain_checks: str
    values: list[str] = field(default_factory=list)

    def choose_from(self, checks: list[str], wanted: str | None) -> None:
        values = [*_VALUES.get(self.category, _OTHER_VALUES["json" in self.base :])]
        if self.category == "E":
            labels = f"enum_range(NULL::{self.base})"
            values = [f"({labels})[1 + _n % cardinality({labels})]"]
        elif self.base in {"integer", "bigint"} and (self.is_key or self.name.endswith("_id")):
            values.insert(0, _KEY)
        literals = _LITERAL.findall(" ".join([*checks, self.domain_checks]))[:20]
        if literals:  # Each in turn, for a list of allowed values.
            listed = ", ".join(f"{literal}::text" for literal in literals)
            values.append(f"(ARRAY[{listed}])[1 + _n % {len(literals)}]")
        for literal in literals:
            number = literal.strip("'")
            if re.fullmatch(r"-?\d+(\.\d+)?", number):
                values += [f"{number} + _n", f"{number} - _n"]
                values += [f"rpad({_LETTERS}, {number}, 'x')"] * (len(number) < 4)
            values += [f"replace({literal}::text, '%', _n::text)", f"{literal}::text || _n"]
        if self.parent:  # Where there is no parent yet, the same rule will give it the same key.
            instead = values[0] if self.required else "NULL"
            values = [f"coalesce({self.parent}::text, ({instead})::text)"]
        if wanted and (wanted == "NULL" or not self.parent):
            rows = "_n = 3" if self.is_key and wanted.startswith("'") else "_n % 3 = 0"
            values[:0] = [f"CASE WHEN {rows} THEN {wanted} ELSE ({v})::text END" for v in values]
        self.values = [f"({value})::text::{self.type}" for value in (*values, "NULL")]


class RowFactory:
    """How to make a table's rows. It needs a session in which no trigger fires."""

    def __init__(self, connection: Connection, oid: int, wanted: Mapping[tuple[int, str], str]):
        self._connection, self.succeeded = connection, False
        [(self.table, bound, checks, deferred)] = connection.execute(_TABLE, [oid]).fetchall()
        self._checks: list[str] = [*checks, *filter(None, [bound])]
        self.partition_key = words(bound or "")
        # No choice of values makes them all hash to one partition.
        self._where = bound if "satisfies_hash" in (bound or "") else "true"
        self._conflicts = "" if deferred else "ON CONFLICT DO NOTHING"
        stored = "AND attgenerated = ''" * (connection.info.server_version >= 120000)
        cursor = connection.cursor(row_factory=class_row(Field))
        self.fields = cursor.execute(_COLUMNS.format(stored=stored).encode(), [oid]).fetchall()
        self._names = {each.name for each in self.fields}
        for each in self.fields:
            own = [check for check in self._checks if each.name in words(check)]
            each.choose_from(own, wanted.get((oid, each.name)))

    def insert(self, rows: range) -> None:
        """If that `works`, it did with the first value of each field."""
        if self._try(rows):
            return
        checked = (words(check) & self._names for check in self._checks)
        shared = {name for names in checked if len(names) > 1 for name in names}
        for each in self.fields:
            each.values = [v for v in each.values if self._fits(each, v, rows)] or each.values
        rng = Random(0)
        for _ in range(_SEARCHES if shared else 1):
            if self._try(rows):
                return
            for each in self.fields:
                if each.name in shared:  # Plain values, and null, are the likeliest to agree.
                    likely = rng.choice([each.values, each.values[:2], each.values[-1:]])
                    each.values.insert(0, rng.choice(likely))

    def select(self, fields: Iterable[Field], rows: range) -> str:
        values = ", ".join(f"{each.values[0]} AS {each.quoted}" for each in fields)
        return f"SELECT {values} FROM generate_series({rows[0]}, {rows[-1]}) _n"

    def insertion(self, fields: list[Field], rows: range) -> str:
        names = f"({', '.join(each.quoted for each in fields)}) OVERRIDING SYSTEM VALUE"
        source = f"SELECT * FROM ({self.select(fields, rows)}) invented WHERE {self._where}"
        return f"INSERT INTO {self.table} {names if fields else ''} {source}"

    def advance_sequences(self) -> None:
        for each in self.fields:
            if each.sequence and each.category == "N":
                largest = f"SELECT greatest(max({each.quoted}), 1)::bigint FROM {self.table}"
                query = f"SELECT setval(%s, ({largest.replace('%', '%%')}))"
                with suppress(psycopg.errors.DataError):  # Past the sequence's own maximum.
                    self._connection.execute(query.encode(), [each.sequence])

    def _try(self, rows: range) -> bool:
        query = f"{self.insertion(self.fields, rows)} {self._conflicts}"
        with suppress(psycopg.DatabaseError), self._connection.transaction():
            if self._connection.execute(query.encode()).rowcount < min(len(rows), 2):
                raise psycopg.Rollback
            self.succeeded = True
        return self.succeeded

    def _fits(self, column: Field, value: str, rows: range) -> bool:
        own = [check for check in self._checks if words(check) & self._names == {column.name}]
        tests = [f"bool_and(({check}) IS NOT FALSE)" for check in own if check != self._where]
        tests.append(f"count({column.quoted}) >= {len(rows) if column.required else 0}")
        source = self.select([replace(column, values=[value])], rows)
        query = f"SELECT {' AND '.join(tests)} FROM ({source}) invented"
        with suppress(psycopg.DatabaseError), self._connection.transaction():
            return self._connection.execute(query.encode()).fetchone() == (True,)
        return False


def parents_first(connection: Connection, oids: Iterable[int]) -> list[int]:
    """These tables, after their partitions and the tables that their foreign keys refer to."""
    needs: dict[int, list[int]] = {}
    for table, needed in connection.execute(_NEEDED):
        needs.setdefault(table, []).append(needed)
    order, seen = [], set()
    pending = [(oid, False) for oid in sorted(oids)]
    while pending:
        oid, ready = pending.pop()
        if ready:
            order.append(oid)
        elif oid not in seen:
            seen.add(oid)
            pending += [(oid, True), *((needed, False) for needed in needs.get(oid, ()))]
    return order
