"""Which of a statement's effects make it unsafe."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.observe import Effects, fills_variable
from aiag.review.sql.split import Statement

_TABLE = r'\s+(?:ONLY\s+)?((?:"[^"]+"|[\w$.])+)'
_WRITE = re.compile(rf"\b(?:UPDATE|DELETE\s+FROM){_TABLE}", re.I)
_READ = re.compile(rf"\b(?:FROM|JOIN){_TABLE}", re.I)
_MAY_BE_LONG = "EXECUTE|ALTER TABLE|CREATE (UNIQUE )?INDEX"


@dataclass(frozen=True)
class Problem:
    """A finding that has no place in a file yet."""

    kind: str
    message: str
    evidence: str
    table: Relation | None = None
    sqlstate: str | None = None


def problems_of(statement: Statement, effects: Effects, database: Database) -> list[Problem]:
    """Also keeps track of what the statement means for the rows that would be there."""
    _track_rows(statement, effects, database)
    return [
        *_long_work(effects, database),
        *_unseen_work(effects, database),
        *_required_columns(statement, effects, database),
        *_broken_clients(statement, effects, database),
        *_lock_advice(effects, database),
    ]


def blocked_tables(effects: Effects, database: Database) -> list[Relation]:
    held = [database.existing[oid] for oid in effects.locks if oid in database.existing]
    return [table for table in held if table.is_blocked_by(effects.locks[table.oid])]


def listing(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _track_rows(statement: Statement, effects: Effects, database: Database) -> None:
    if _truncates(statement, effects):
        database.emptied |= effects.rewritten
    read = effects.reach.read_many & effects.before.keys()
    if any(not database.has_few_rows(effects.before[oid]) for oid in read):
        made = effects.after.keys() - effects.before.keys()
        database.copies |= (made | effects.reach.touched) - database.existing.keys()
    changed = effects.reach.written | effects.rewritten
    database.unfilled = {column for column in database.unfilled if column[0] not in changed}
    for old, new in effects.kept:
        if old.oid not in effects.reach.written:
            added = new.columns.keys() - old.columns.keys()
            database.unfilled |= {(old.oid, n) for n in added if not new.columns[n].filled}
    if statement.starts("DELETE") and not statement.has("WHERE"):
        database.emptied |= {oid for oid in effects.reach.written if not database.is_large(oid)}


def _truncates(statement: Statement, effects: Effects) -> bool:
    """TRUNCATE gives a table a new file, as a rewrite does, but copies nothing into it."""
    parts = effects.program or [statement]
    others = any(part.has("ALTER|CLUSTER|REFRESH|EXECUTE") for part in parts)
    return any(part.has("TRUNCATE") for part in parts) and not others


def _long_work(effects: Effects, database: Database) -> Iterator[Problem]:
    """Each table is reported once, for the worst that is done to it."""

    def problem(kind: str, message: str, tables: list[Relation], seen: str) -> Problem:
        names = listing(_sized(table, database) for table in tables)
        return Problem(kind, message.format(names), seen, tables[0])

    # REFRESH ... CONCURRENTLY deletes from its view, where no writer waits.
    whole = [t for t in database.large(effects.reach.written_whole) if t.kind != "m"]
    if whole:
        seen = "No unique key, key range or LIMIT bounds the rows in its plan."
        yield problem("backfill", "Changes the rows of {} in one batch.", whole, seen)
    if not (blocked := blocked_tables(effects, database)):
        return
    blocked.sort(key=lambda table: table.oid not in effects.scanned)
    locks = listing(f"{effects.locks[table.oid]} on {table.name}" for table in blocked)
    locks = f"Locks held: {locks}." if effects.locks_seen else f"That takes {locks}."
    readers_wait = any(effects.locks[table.oid] == "ACCESS EXCLUSIVE" for table in blocked)
    waiting = f"while {'reads and writes' if readers_wait else 'writes'} wait."
    if rewritten := database.large(effects.rewritten):
        old, new = effects.before[rewritten[0].oid], effects.after[rewritten[0].oid]
        seen = f"The file of {old.name} changed from {old.file} to {new.file}. {locks}"
        yield problem("rewrite", f"Rewrites {{}} {waiting}", rewritten, seen)
        return
    if indexed := database.large(effects.built):
        built = listing(index.name for table in indexed for index in effects.built[table.oid])
        seen = f"A new index file for {built}. {locks}"
        yield problem("index", f"Builds an index on {{}} {waiting}", indexed, seen)
    others = effects.scanned - effects.built.keys() - effects.reach.written_whole
    if scanned := database.large(others):
        queried = scanned[0].oid in effects.reach.read_whole
        seen = "Its plan reads without a bound." if queried else "The server counted a full scan."
        seen = f"{seen} {locks}"
        yield problem("scan", f"Scans all of {{}} {waiting}", scanned, seen)


def _sized(table: Relation, database: Database) -> str:
    rows = database.rows(table.oid)
    return table.name if rows is None else f"{table.name} ({rows:,} rows)"


def _unseen_work(effects: Effects, database: Database) -> Iterator[Problem]:
    """On empty tables a program's loops and branches run once or never, so read its text."""
    body = effects.program
    commits = any(part.has("COMMIT(?! (DROP|DELETE|PRESERVE))") for part in body)
    if not effects.locks_seen and any(part.has("ALTER|LOCK|EXECUTE") for part in body):
        seen = "A block that commits releases its locks before they can be read."
        yield Problem("stopped", "Its DDL could not be watched: move it out of the block.", seen)
    asks_rows = _asks_rows(body, database)
    idle = not (effects.reach.written or blocked_tables(effects, database))
    idle &= effects.before == effects.after
    if asks_rows and idle and any(part.has(_MAY_BE_LONG) for part in body):
        seen = "It reads a table first, and on empty tables it then changed nothing."
        yield Problem("stopped", "What it runs depends on rows, so it was not rehearsed.", seen)
        return
    depth = 0
    for part in body:
        depth += len(re.findall(r"\bLOOP\b", part.code)) - 2 * part.code.count("END LOOP")
        written = [
            table
            for name in (_WRITE.findall(part.text) if part.has("UPDATE|DELETE") else ())
            for table in database.named(name)
            if database.is_large(table.oid) and table.oid not in effects.reach.written_whole
        ]
        if not written:
            continue
        table = written[0]
        if depth > 0 and not commits:
            message = f"Changes {table.name} in a loop that never commits, so in one batch."
            yield Problem("backfill", message, "The block has a LOOP and no COMMIT.", table)
        elif depth > 0 and effects.in_transaction:
            seen = "The block has a COMMIT, which is an error within a transaction."
            yield Problem("failure", "Fails after its first batch.", seen, table, "2D000")
        elif depth == 0 and asks_rows and not _was_written(table, effects):
            message = f"Its change to {table.name} depends on rows, so it was not rehearsed."
            yield Problem("stopped", message, "On empty tables it did not reach that table.", table)
        else:
            continue
        return


def _asks_rows(program: list[Statement], database: Database) -> bool:
    """Whether a branch, a loop or a variable is fed by a table that really has rows."""
    return any(
        database.has_rows(table.oid)
        for part in program
        if fills_variable(part) or part.has("PERFORM") or _branches_on_query(part)
        for name in _READ.findall(part.text)
        for table in database.named(name)
    )


def _branches_on_query(part: Statement) -> bool:
    return part.has("THEN|LOOP") and part.has("SELECT")


def _was_written(table: Relation, effects: Effects) -> bool:
    written = effects.reach.written
    parents = {effects.after[oid].parent for oid in written if oid in effects.after}
    return table.oid in written | parents


def _required_columns(
    statement: Statement, effects: Effects, database: Database
) -> Iterator[Problem]:
    required = [
        (table, number)
        for oid, number in sorted(database.unfilled)
        if (table := effects.after.get(oid)) and number in table.columns
        if table.columns[number].required and table.kind == "r" and database.has_rows(oid)
    ]
    database.unfilled -= {(table.oid, number) for table, number in required}
    if required and not statement.has(r"NOT NULL \S+ NOT VALID"):
        names = listing(f"{table.name}.{table.columns[number].name}" for table, number in required)
        seen = "The new column is NOT NULL, and nothing gives it a value in the rows that exist."
        message = f"Fails if the table has any row: {names} would be null."
        yield Problem("required-column", message, seen, required[0][0], "23502")


def _broken_clients(
    statement: Statement, effects: Effects, database: Database
) -> Iterator[Problem]:
    dropped: list[tuple[Relation, str]] = []
    renamed: list[tuple[Relation | None, str]] = []
    for oid in sorted(effects.before.keys() & database.existing.keys()):
        old, new = effects.before[oid], effects.after.get(oid)
        if new is None:
            dropped.append((old, old.name))
            continue
        if _truncates(statement, effects) and old.file != new.file:
            dropped.append((old, f"every row of {old.name}"))
        if old.name != new.name:
            renamed.append((old, f"{old.name} to {new.name}"))
        for number in old.columns.keys() & database.existing[oid].columns.keys():
            name = old.columns[number].name
            if number not in new.columns:
                dropped.append((old, f"{old.name}.{name}"))
            elif name != new.columns[number].name:
                renamed.append((old, f"{old.name}.{name} to {new.columns[number].name}"))
    if statement.starts("ALTER TYPE") and statement.has("RENAME VALUE"):
        renamed.append((None, "an enum value"))
    for kind, changes in (("drop", dropped), ("rename", renamed)):
        if changes:
            names = listing(name for _, name in changes)
            message = f"{kind.title()}s {names}, which running clients may still use."
            yield Problem(kind, message, "It was there before this statement.", changes[0][0])


def _lock_advice(effects: Effects, database: Database) -> Iterator[Problem]:
    blocked = blocked_tables(effects, database)
    if blocked and effects.locks_seen and not effects.has_lock_timeout:
        table = blocked[0]
        message = f"While it waits for its lock, queries on {table.name} queue behind it."
        seen = f"It takes {effects.locks[table.oid]} on {table.name}, and lock_timeout is 0."
        yield Problem("lock-timeout", message, seen, table)
