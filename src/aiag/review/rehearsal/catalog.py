"""What the server says about its tables at one moment."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from aiag.review.rehearsal.server import Connection

_ON_INDEX = "ACCESS EXCLUSIVE on an index"
LOCKS = (
    "ACCESS SHARE",
    "ROW SHARE",
    "ROW EXCLUSIVE",
    "SHARE UPDATE EXCLUSIVE",
    _ON_INDEX,
    "SHARE",
    "SHARE ROW EXCLUSIVE",
    "EXCLUSIVE",
    "ACCESS EXCLUSIVE",
)
"""From weakest to strongest. From the one on an index, they block writes."""

_MODES = {f"{lock.title().replace(' ', '')}Lock": lock for lock in LOCKS}
_USERS_OWN = "c.oid >= 16384 AND c.relkind IN ('r', 'p', 'm', 'v', 'f')"
# Built-in objects cannot be shadowed unless the search path names pg_catalog after another schema.
_TABLES = """
SELECT c.oid, n.nspname, c.relname, c.relkind, pg_catalog.pg_relation_filenode(c.oid),
    (SELECT min(inhparent::bigint) FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid),
    (SELECT json_agg(json_build_array(attnum, attname, attnotnull,
            atthasdef OR attidentity <> '' OR typdefault IS NOT NULL, {missing},
            pg_catalog.format_type(atttypid, atttypmod), typcategory, {generated}))
        FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid = atttypid
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
    (SELECT json_agg(json_build_array(indexrelid::bigint, indexrelid::regclass::text,
            pg_catalog.pg_relation_filenode(indexrelid)::bigint, indisunique, indpred IS NULL,
            (indkey::int2[])[0:{keys} - 1]))
        FROM pg_catalog.pg_index WHERE indrelid = c.oid)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE {which}
"""


@dataclass(frozen=True)
class Column:
    name: str
    required: bool
    has_default: bool
    had_default: bool
    """When it was added, so that the rows that existed got that value."""
    type: str
    category: str
    """That of its type, such as "S" for strings."""
    generated: bool


@dataclass(frozen=True)
class Index:
    name: str
    file: int | None
    unique: bool
    whole: bool
    """False for a partial index."""
    columns: list[int]


@dataclass(frozen=True)
class Relation:
    """A table or a view. Its oid lasts through renames and rewrites."""

    oid: int
    schema: str
    bare_name: str
    kind: str
    file: int | None
    parent: int | None
    columns: dict[int, Column]
    indexes: dict[int, Index]

    @property
    def name(self) -> str:
        return self.bare_name if self.schema == "public" else f"{self.schema}.{self.bare_name}"

    @property
    def keys(self) -> list[list[str]]:
        """The sets of columns that pick out one row."""
        return [["ctid"]] + [
            [self.columns[number].name for number in index.columns]
            for index in self.indexes.values()
            if index.unique and index.whole and set(index.columns) <= set(self.columns)
        ]

    @property
    def leading_columns(self) -> set[str]:
        firsts = (index.columns[0] for index in self.indexes.values())
        return {self.columns[number].name for number in firsts if number in self.columns}

    def is_blocked_by(self, lock: str) -> bool:
        # Nothing writes to a materialized view, so there only a lock against readers matters.
        weakest = "ACCESS EXCLUSIVE" if self.kind == "m" else _ON_INDEX
        return LOCKS.index(lock) >= LOCKS.index(weakest)


def read_tables(connection: Connection, oids: Collection[int] | None = None) -> dict[int, Relation]:
    if oids is not None and not oids:
        return {}
    modern = connection.info.server_version >= 110000
    query = _TABLES.format(
        missing="atthasmissing" if modern else "false",
        generated="attgenerated <> ''" if connection.info.server_version >= 120000 else "false",
        keys="indnkeyatts" if modern else "indnatts",
        which=_USERS_OWN + (f" AND c.oid IN ({','.join(map(str, oids))})" if oids else ""),
    )
    return {
        oid: Relation(
            oid,
            schema,
            name,
            kind,
            file,
            parent,
            {number: Column(*rest) for number, *rest in columns or ()},
            {index: Index(*rest) for index, *rest in indexes or ()},
        )
        for oid, schema, name, kind, file, parent, columns, indexes in connection.execute(
            query.encode()
        )
    }


def read_locks(connection: Connection) -> dict[int, str]:
    """This session's strongest lock on each table."""
    rows = connection.execute(
        "SELECT relation, mode, indrelid FROM pg_catalog.pg_locks "
        "LEFT JOIN pg_catalog.pg_index ON indexrelid = relation "
        "WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation' "
        "AND relation >= 16384 AND mode <> 'SIReadLock'"
    )
    held = [
        (table, _ON_INDEX) if table else (oid, _MODES[mode])
        for oid, mode, table in rows
        if not table or mode == "AccessExclusiveLock"
    ]
    return dict(sorted(held, key=lambda lock: LOCKS.index(lock[1])))


def read_counters(connection: Connection) -> tuple[Counter[int], Counter[int]]:
    """Sequential scans, and rows updated or deleted. Only differences within a transaction hold."""
    rows = connection.execute(
        "SELECT * FROM (SELECT oid, pg_catalog.pg_stat_get_xact_numscans(oid) AS scans, "
        "pg_catalog.pg_stat_get_xact_tuples_updated(oid) "
        "+ pg_catalog.pg_stat_get_xact_tuples_deleted(oid) AS changes "
        f"FROM pg_catalog.pg_class c WHERE {_USERS_OWN}) counted WHERE scans + changes > 0"
    ).fetchall()
    return Counter({oid: n for oid, n, _ in rows}), Counter({oid: n for oid, _, n in rows})


def read_routines(connection: Connection, names: list[str]) -> dict[str, str]:
    """The source of the user's functions and procedures of these names."""
    rows = connection.execute(
        "SELECT proname, prosrc FROM pg_catalog.pg_proc p "
        "JOIN pg_catalog.pg_language l ON l.oid = prolang "
        "WHERE p.oid >= 16384 AND lanname IN ('plpgsql', 'sql') AND proname = ANY(%s::name[])",
        [names],
    )
    return dict(rows.fetchall())
