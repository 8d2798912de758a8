"""Write to a table after a migration, as its clients would."""

from collections.abc import Callable
from functools import partial

import psycopg

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.execute import describe
from aiag.review.rehearsal.fill import RowFactory
from aiag.review.rehearsal.problems import Problem
from aiag.review.rehearsal.row_errors import fails_for_any_rows
from aiag.review.rehearsal.server import Connection

NEW_ROWS = range(61, 63)  # Past those that fill a table.
_KEEP_IDENTITY = "Give the published table a key or a REPLICA IDENTITY in the same transaction."

# What a write to each table sets off: its triggers, defaults and sequences.
DEPENDENCIES = """
SELECT tgrelid, proname || ' ' || prosrc FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
    WHERE NOT tgisinternal
UNION ALL SELECT adrelid, pg_get_expr(adbin, adrelid) FROM pg_attrdef
UNION ALL SELECT refobjid, relname FROM pg_depend JOIN pg_class c ON c.oid = objid
    WHERE relkind = 'S' AND deptype = 'i'
"""


def failed_write(
    connection: Connection,
    factory: RowFactory,
    table: Relation,
    before: Relation,
    holds_invented: Callable[[str, str], bool],
) -> tuple[Problem | None, bool]:
    """Return the first write that fails, if any, and whether it would fail for any values."""
    old, columns = before.columns, table.columns.items()
    # A client leaves out what has a default, or had one.
    usual = {c.name for n, c in columns if c.has_default or old.get(n, c).has_default}
    usual -= factory.partition_key  # A default such as now() would belong in another partition.
    given = [each for each in factory.fields if each.name not in usual]
    plain = [each for each in factory.fields if not (each.is_key or each.sequence)]
    known = [each for each in plain if each.name in {c.name for n, c in columns if n in old}]
    one_row = f"WHERE ctid = (SELECT ctid FROM {factory.table} LIMIT 1)"
    writes = [("An insert into", factory.insertion(given, NEW_ROWS), given)]
    same = [f"{each.quoted} = {each.quoted}" for each in factory.fields if not each.sequence]
    updates = [(same, known[:0])]
    for fields, rows in ((known, NEW_ROWS[:1]), (plain, NEW_ROWS[1:])):
        updates.append(([f"{f.quoted} = ({factory.select([f], rows)})" for f in fields], fields))
    for values, fields in updates:
        sql = f"UPDATE {factory.table} SET {', '.join(values)} {one_row}"
        writes += [("An update of", sql, fields)] if values else []
    writes.append(("A delete from", f"DELETE FROM {factory.table} {one_row}", []))

    def invented(written: set[str], defaults: set[str], table: str, column: str) -> bool:
        return column in written or (column not in defaults and holds_invented(table, column))

    uncertain = None
    for name, sql, fields in writes:
        try:
            connection.execute(sql.encode())
        except psycopg.Error as error:
            message = f"{name} {table.name} fails afterwards."
            remedy = _KEEP_IDENTITY if "replica identity" in str(error) else None
            failed = Problem("broken-write", message, describe(error), table, remedy=remedy)
            state, deletes = error.sqlstate or "", sql.startswith("DELETE")
            own = fields is given and not error.diag.context
            blame = partial(invented, {each.name for each in fields}, usual if own else set())
            # The given values fit their types, and a delete gives none that could be null.
            certain = (own and factory.succeeded and state[:2] == "22") or (
                deletes and state == "23502"
            )
            if certain or fails_for_any_rows(error, "", connection, blame):
                return failed, True
            uncertain = uncertain or (None if deletes else failed)
    return uncertain, False
