"""The tables as a rehearsal goes on, and how many rows each would really hold."""

from collections.abc import Collection, Iterable

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.target import Target

TOOL_TABLES = frozenset(
    """alembic_version django_migrations django_content_type auth_permission schema_migrations
    ar_internal_metadata knex_migrations knex_migrations_lock pgmigrations __drizzle_migrations
    sequelizemeta _prisma_migrations flyway_schema_history goose_db_version _sqlx_migrations
    __diesel_schema_migrations databasechangelog databasechangeloglock atlas_schema_revisions
    __efmigrationshistory""".split()  # noqa: SIM905
)
"""The tables that migration tools keep for themselves."""


class Database:
    def __init__(
        self,
        tables: dict[int, Relation],
        target: Target,
        tool_tables: Collection[str] = TOOL_TABLES,
    ) -> None:
        self._tool_tables = tool_tables
        self.tables = dict(tables)
        """As they are now."""
        self.existing = dict(tables)
        """As they were before the migration."""
        self.emptied: set[int] = set()
        self.copies: set[int] = set()
        """New tables that were filled from a large one."""
        self._small_below = target.small_below
        self._small = {_fold(name) for name in target.small}
        self._rows = {_fold(name): count for name, count in target.rows.items() if count >= 0}

    def is_large(self, oid: int) -> bool:
        if oid not in self.existing or oid in self.emptied:
            return False
        table = self.existing[oid]
        if self._small & set(_names(table)) or self.is_bookkeeping(oid):
            return False
        if (rows := self.rows(oid)) is not None:
            return rows >= self._small_below
        parent = self.existing.get(table.parent or 0)
        return parent is None or parent.kind != "p" or self.is_large(parent.oid)

    def has_few_rows(self, table: Relation) -> bool:
        return not self.is_large(table.oid) and table.oid not in self.copies

    def has_rows(self, oid: int) -> bool:
        """Whether it would hold rows of the application, for which invented ones can stand."""
        return self._is_populated(oid) and not self.is_bookkeeping(oid)

    def holds_data(self, oid: int) -> bool:
        """Whether to drop it would lose anything."""
        return self._is_populated(oid) and self.existing[oid].kind in "rp"

    def is_bookkeeping(self, oid: int) -> bool:
        table = self.existing.get(oid) or self.tables.get(oid)
        return table is not None and table.bare_name.lower() in self._tool_tables

    def _is_populated(self, oid: int) -> bool:
        return oid in self.existing and oid not in self.emptied and self.rows(oid) != 0

    def rows(self, oid: int) -> int | None:
        names = _names(self.existing[oid])
        return next((self._rows[name] for name in names if name in self._rows), None)

    def large(self, oids: Iterable[int]) -> list[Relation]:
        return [self.existing[oid] for oid in sorted(oids) if self.is_large(oid)]

    def named(self, name: str) -> list[Relation]:
        return [table for table in self.tables.values() if _fold(name) in _names(table)]

    def unknown(self, names: Iterable[str]) -> list[str]:
        """Those that are no table's name."""
        known = {name for table in self.tables.values() for name in _names(table)}
        return [name for name in names if _fold(name) not in known]


def _fold(name: str) -> str:
    return name.replace('"', "").strip().lower()


def _names(table: Relation) -> tuple[str, str]:
    return _fold(f"{table.schema}.{table.bare_name}"), _fold(table.bare_name)
