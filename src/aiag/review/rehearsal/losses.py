"""Rules about what a statement takes away: stored data, and what running clients rely on."""

import re
from collections.abc import Iterator

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.observe import Effects
from aiag.review.rehearsal.problems import Problem, join_names
from aiag.review.sql.split import NAME, Statement, unquote, words

_SET_NULL = re.compile(rf"(?:\bSET|,)\s*({NAME})\s*=\s*NULL\b", re.I)
_WHERE_SET = re.compile(rf"\bWHERE[\s(]+(?:{NAME}\.)?({NAME})\s+IS\s+NOT\s+NULL[\s)]*$", re.I)
_DROP_ATTRIBUTE = re.compile(
    rf"\bALTER\s+TYPE\s+(?:{NAME}\.)?({NAME})\s.*\bDROP\s+ATTRIBUTE", re.I | re.S
)
_EXISTED = "It was there before this change."


def truncated(statement: Statement, effects: Effects) -> set[int]:
    """TRUNCATE gives a table a new file, as a rewrite does, but copies nothing into it."""
    parts = effects.program or [statement]
    others = any(part.has("ALTER|CLUSTER|REFRESH|EXECUTE") for part in parts)
    return effects.rewritten if any(p.has("TRUNCATE") for p in parts) and not others else set()


def losses(statement: Statement, effects: Effects, database: Database) -> Iterator[Problem]:
    lost = [
        (table, what, evidence)
        for oid, table in sorted(effects.before.items())
        if database.holds_data(oid)
        for what, evidence in _lost_data(statement, effects, table, database)
    ]
    lost += _lost_attributes(effects.program or [statement], database)
    if lost:
        message = f"Destroys stored data: it {join_names((what for _, what, _ in lost), 10)}."
        yield Problem("data-loss", message, lost[0][2], lost[0][0])
    else:
        yield from _dropped(effects, database)
    yield from _renamed(statement, effects, database)


def _lost_data(
    statement: Statement, effects: Effects, old: Relation, database: Database
) -> Iterator[tuple[str, str]]:
    """Yield what the statement does to the table's data, and the evidence."""
    oid, access, parts = old.oid, effects.access, effects.program or [statement]
    if (new := effects.after.get(oid)) is None:
        yield f"drops {old.name}", _EXISTED
        return
    if database.is_bookkeeping(oid):
        return
    stored = {n: c for n, c in old.columns.items() if n in database.existing[oid].columns}
    for number, column in stored.items():
        if number not in new.columns and not column.generated:
            yield f"drops {old.name}.{column.name}", _EXISTED
        elif evidence := effects.cut_columns.get((oid, number)):
            yield f"cuts the values of {old.name}.{column.name}", evidence
    truncates = any(re.search(r"\bTRUNCATE\b", part.text, re.I) for part in parts)
    if truncates and old.file != new.file and old.columns == new.columns:
        yield f"truncates {old.name}", "The table got a new file."
    elif oid in access.deleted_all:
        yield f"deletes every row of {old.name}", "No condition in its plan spares a row."
    elif oid in effects.emptied - access.filtered and access.deletes[oid] > 1:
        yield f"deletes every row of {old.name}", "Its loop left none of the invented rows."
    elif oid in access.written:
        nulled = {name for part in parts for name in _cleared(part, oid in access.unconditional)}
        for name in sorted(nulled & {column.name for column in stored.values()}):
            yield f"clears {old.name}.{name}", "No condition spares a value."


def _cleared(update: Statement, unconditional: bool) -> set[str]:
    """Return the columns that it sets to NULL wherever they hold a value."""
    nulled = {*map(unquote, _SET_NULL.findall(update.text))} if update.has("UPDATE") else set()
    if where_set := _WHERE_SET.search(update.text):
        return nulled & {unquote(where_set[1])} if update.code.count(" WHERE ") == 1 else set()
    return nulled if unconditional and not update.has(r"WHERE (?!TRUE$)\S+") else set()


def _lost_attributes(
    parts: list[Statement], database: Database
) -> Iterator[tuple[Relation, str, str]]:
    """A composite type loses an attribute with no change to the tables that store it."""
    types = {unquote(name) for part in parts for name in _DROP_ATTRIBUTE.findall(part.text)}
    for oid in filter(database.holds_data, database.tables if types else ()):
        table = database.tables[oid]
        for number in table.columns.keys() & database.existing[oid].columns.keys():
            if types & words((column := table.columns[number]).type):
                yield table, f"drops an attribute of {table.name}.{column.name}", _EXISTED


def _dropped(effects: Effects, database: Database) -> Iterator[Problem]:
    """Report drops that lose no data, but may break a client."""
    for oid in sorted(effects.before.keys() & database.existing.keys()):
        old, new, original = effects.before[oid], effects.after.get(oid), database.existing[oid]
        if new is None:
            yield _drop(old, old.name)
        elif gone := sorted((old.columns.keys() & original.columns.keys()) - new.columns.keys()):
            yield _drop(old, join_names(f"{old.name}.{old.columns[n].name}" for n in gone))
        elif old.parent and not new.parent:
            message = f"Detaches {old.name}, whose rows running clients may still expect."
            yield Problem("drop", message, "It keeps them, but its parent no longer does.", old)
        elif keys := (_unique_keys(old) & _unique_keys(original)) - _unique_keys(new):
            yield _dropped_key(old, min(keys))


def _drop(table: Relation, name: str) -> Problem:
    def is_back(database: Database) -> bool:  # The usual way to change a view.
        return table.kind in "vm" and any(t.kind in "vm" for t in database.named(table.name))

    message = f"Drops {name}, which running clients may still use."
    return Problem("drop", message, _EXISTED, table, is_undone=is_back)


def _dropped_key(table: Relation, key: tuple[int, ...]) -> Problem:
    def is_back(database: Database) -> bool:
        return table.oid not in database.tables or key in _unique_keys(database.tables[table.oid])

    columns = ", ".join(table.columns[n].name if n in table.columns else "..." for n in key)
    message = (
        f"Drops the unique key of {table.name} ({columns}): ON CONFLICT on it fails afterwards."
    )
    return Problem("drop", message, "No other unique index has it.", table, is_undone=is_back)


def _unique_keys(table: Relation) -> set[tuple[int, ...]]:
    return {tuple(sorted(index.columns)) for index in table.indexes.values() if index.unique}


def _renamed(statement: Statement, effects: Effects, database: Database) -> Iterator[Problem]:
    renamed: list[tuple[Relation | None, str]] = []
    for old, new in effects.kept:
        if original := database.existing.get(old.oid):
            if old.name != new.name:
                renamed.append((old, f"{old.name} to {new.name}"))
            for number in sorted(old.columns.keys() & new.columns.keys() & original.columns.keys()):
                if (name := old.columns[number].name) != new.columns[number].name:
                    renamed.append((old, f"{old.name}.{name} to {new.columns[number].name}"))
    if statement.starts("ALTER TYPE") and statement.has("RENAME VALUE"):
        renamed.append((None, "an enum value"))
    if renamed:
        names = join_names(name for _, name in renamed)
        message = f"Renames {names}, which running clients may still use."
        yield Problem("rename", message, _EXISTED, renamed[0][0])
