"""Write to a table after a migration, as its clients would."""

from collections.abc import Callable
from functools import partial

import psycopg

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.execute import describe
from aiag.review.rehearsal.fill import Recipe
from aiag.review.rehearsal.rows import fails_for_any_rows
from aiag.review.rehearsal.rules import Problem
from aiag.review.rehearsal.server import Connection

NEW_ROWS = range(61, 63)  # Past those that fill a table.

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
    recipe: Recipe,
    table: Relation,
    before: Relation,
    holds_invented: Callable[[str, str], bool],
) -> tuple[Problem | None, bool]:
    """What failed, if anything, and whether it would for any values."""
    old, columns = before.columns, table.columns.items()
    # A client leaves out what has a default, or had one.
    usual = {c.name for n, c in columns if c.has_default or old.get(n, c).has_default}
    usual -= recipe.partition_key  # A default such as now() would belong in another partition.
    given = [each for each in recipe.fields if each.name not in usual]
    plain = [each for each in recipe.fields if not (each.is_key or each.sequence)]
    known = [each for each in plain if each.name in {c.name for n, c in columns if n in old}]
    one_row = f"WHERE ctid = (SELECT ctid FROM {recipe.table} LIMIT 1)"
    writes = [("An insert into", recipe.insertion(given, NEW_ROWS), given)]
    same = [f"{each.quoted} = {each.quoted}" for each in recipe.fields if not each.sequence]
    updates = [(same, known[:0])]
    for fields, rows in ((known, NEW_ROWS[:1]), (plain, NEW_ROWS[1:])):
        updates.append(([f"{f.quoted} = ({recipe.select([f], rows)})" for f in fields], fields))
    for values, fields in updates:
        sql = f"UPDATE {recipe.table} SET {', '.join(values)} {one_row}"
        writes += [("An update of", sql, fields)] if values else []
    writes.append(("A delete from", f"DELETE FROM {recipe.table} {one_row}", []))

    def invented(written: set[str], defaults: set[str], table: str, column: str) -> bool:
        return column in written or (column not in defaults and holds_invented(table, column))

    doubt = None
    for name, sql, fields in writes:
        try:
            connection.execute(sql.encode())
        except psycopg.Error as error:
            message = f"{name} {table.name} fails afterwards."
            failed = Problem("broken-write", message, describe(error), table)
            state, deletes = error.sqlstate or "", sql.startswith("DELETE")
            own = fields is given and not error.diag.context
            blame = partial(invented, {each.name for each in fields}, usual if own else set())
            # The given values fit their types, and a delete gives none that could be null.
            certain = (own and recipe.works and state[:2] == "22") or (deletes and state == "23502")
            if certain or fails_for_any_rows(error, "", connection, blame):
                return failed, True
            doubt = doubt or (None if deletes else failed)
    return doubt, False
