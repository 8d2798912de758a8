"""Rules about long work, locks and failures: which of a statement's effects make it unsafe."""

import re
from collections.abc import Iterator

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.losses import losses, truncated
from aiag.review.rehearsal.observe import Effects
from aiag.review.rehearsal.plans import MAX_BATCH
from aiag.review.rehearsal.problems import Problem, join_names
from aiag.review.sql.split import Statement

MAX_LOCKED_SECONDS = 2
UNREACHED = "What it runs depends on the real database, so it was not rehearsed."
_TABLE = r'\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?((?:"[^"]+"|[\w$.])+)'
_WRITE = re.compile(rf"\b(?:UPDATE|DELETE\s+FROM){_TABLE}", re.I)
_DESTROY = re.compile(
    rf"\b(?:TRUNCATE(?:\s+TABLE)?|DROP\s+TABLE|DELETE\s+FROM){_TABLE}"
    rf"|\bALTER\s+TABLE{_TABLE}\s+DROP\s+(?!CONSTRAINT|.*IF\s+EXISTS)",
    re.I,
)
_DDL = re.compile(r"\b(ALTER\s+TABLE|LOCK\s|CREATE\s+(UNIQUE\s+)?INDEX|REINDEX|CLUSTER)", re.I)
_DROP = re.compile(r"\b(TRUNCATE|DROP\s+(TABLE|SCHEMA))\b", re.I)
# What differs between the real server and a rehearsal's.
_SERVER_STATE = (
    r"PG_(ROLES|USER|STAT_\w+|\w+_SIZE)|RELTUPLES|INET_SERVER_ADDR"
    r"|CURRENT_(DATABASE|CATALOG|SETTING|USER)|SESSION_USER"
)


def problems_of(statement: Statement, effects: Effects, database: Database) -> list[Problem]:
    """Apply the rules, and record in `database` which tables the statement empties or fills."""
    lost = list(losses(statement, effects, database))
    _track_rows(statement, effects, database)
    return [
        *_long_work(effects, database),
        *_long_transaction(effects, database),
        *_unseen_work(effects, database),
        *_required_columns(statement, effects, database),
        *lost,
        *_lock_advice(effects, database),
    ]


def may_grow(effects: Effects, database: Database) -> list[Relation]:
    """The large tables in which it changed more rows than a batch of its own explains."""
    most = max(effects.access.largest_batch, 1)
    tables = database.large(oid for oid, rows in effects.changes.items() if rows > most)
    return [] if _commits_in_loop(effects.program) else [t for t in tables if t.kind != "m"]


def growth(fewer: Effects, more: Effects, database: Database) -> Iterator[Problem]:
    """Compares a statement on tables of two sizes."""
    for table in may_grow(more, database):
        low, high = fewer.changes[table.oid], more.changes[table.oid]
        if high > low + 1:
            evidence = (
                f"It changed {low} invented rows of a smaller table, and {high} of a larger one."
            )
            message = f"Changes more rows the larger {table.name} is, all in one transaction."
            yield Problem("backfill", message, evidence, table)


def repetition(empty: Effects, filled: Effects, database: Database) -> Iterator[Problem]:
    """A batch that runs once on empty tables, and again once it has found rows, runs to the end."""
    again = any(n > 1 and empty.access.repeats[q] == 1 for q, n in filled.access.repeats.items())
    if again and filled.locks_seen and not _commits_in_loop(filled.program):
        for table in database.large(filled.access.written)[:1]:
            message = f"Changes batch after batch of {table.name}, all in one transaction."
            yield Problem("backfill", message, "It went on for as long as it found rows.", table)


def endless(effects: Effects, database: Database) -> Iterator[Problem]:
    """For a statement that did not end on a few rows."""
    if not _commits_in_loop(effects.program):
        for table in database.large(effects.access.written)[:1]:
            evidence = "It ended on empty tables, but not on a few invented rows."
            yield Problem(
                "backfill", f"Keeps changing {table.name} without a commit.", evidence, table
            )


def _track_rows(statement: Statement, effects: Effects, database: Database) -> None:
    database.emptied |= truncated(statement, effects)
    read = effects.access.read_whole & effects.before.keys()
    if any(not database.has_few_rows(effects.before[oid]) for oid in read):
        made = effects.after.keys() - effects.before.keys()
        database.copies |= (made | effects.access.touched) - database.existing.keys()
    if statement.starts("DELETE") and not statement.has("WHERE"):
        database.emptied |= {oid for oid in effects.access.written if not database.is_large(oid)}


def _long_work(effects: Effects, database: Database) -> Iterator[Problem]:
    """Each table is reported once, for the worst that is done to it."""

    def problem(kind: str, message: str, tables: list[Relation], evidence: str) -> Problem:
        names = join_names(_sized(table, database) for table in tables)
        return Problem(kind, message.format(names), evidence, tables[0])

    # REFRESH ... CONCURRENTLY deletes from its view, where no writer waits.
    whole = [t for t in database.large(effects.access.written_whole) if t.kind != "m"]
    if whole:
        evidence = "No unique key, key range or LIMIT bounds the rows in its plan."
        yield problem("backfill", "Changes or locks the rows of {} in one batch.", whole, evidence)
    if not (blocked := effects.blocked(database)):
        return
    blocked.sort(key=lambda table: table.oid not in effects.scanned)
    locks = join_names(f"{effects.locks[table.oid]} on {table.name}" for table in blocked)
    locks = f"Locks held: {locks}." if effects.locks_seen else f"That takes {locks}."
    readers_wait = any(effects.locks[table.oid] == "ACCESS EXCLUSIVE" for table in blocked)
    waiting = f"while {'reads and writes' if readers_wait else 'writes'} wait."
    if rewritten := database.large(effects.rewritten):
        old, new = effects.before[rewritten[0].oid], effects.after[rewritten[0].oid]
        evidence = f"The file of {old.name} changed from {old.file} to {new.file}. {locks}"
        yield problem("rewrite", f"Rewrites {{}} {waiting}", rewritten, evidence)
        return
    if indexed := database.large(effects.built):
        built = join_names(index.name for table in indexed for index in effects.built[table.oid])
        evidence = f"A new index file for {built}. {locks}"
        yield problem("index", f"Builds an index on {{}} {waiting}", indexed, evidence)
    others = effects.scanned - effects.built.keys() - effects.access.written_whole
    if scanned := database.large(others):
        queried = scanned[0].oid in effects.access.read_whole
        evidence = (
            "Its plan reads without a bound." if queried else "The server counted a full scan."
        )
        evidence = f"{evidence} {locks}"
        yield problem("scan", f"Scans all of {{}} {waiting}", scanned, evidence)


def _sized(table: Relation, database: Database) -> str:
    rows = database.rows(table.oid)
    return table.name if rows is None else f"{table.name} ({rows:,} rows)"


def _long_transaction(effects: Effects, database: Database) -> Iterator[Problem]:
    """What the statements of one transaction add up to."""
    blocked = effects.blocked(database)
    if blocked and effects.locked_seconds >= MAX_LOCKED_SECONDS:
        table = blocked[0]
        evidence = (
            f"It held {effects.locks[table.oid]} for {effects.locked_seconds:.1f} s of queries."
        )
        yield Problem("long-lock", f"Keeps writes to {table.name} waiting.", evidence, table)
    for table in database.large(effects.access.batches):
        rows = effects.batches[table.oid]
        crosses = rows - effects.access.batches[table.oid] <= MAX_BATCH < rows
        if crosses and not _commits_in_loop(effects.program):
            kind = "backfill" if table.oid in effects.access.written else "scan"
            message = f"Its batches of {table.name} share a transaction, so they are one batch."
            yield Problem(kind, message, f"Together they allow some {rows:,} rows.", table)


def _in_loops(program: list[Statement]) -> Iterator[Statement]:
    depth = 0
    for part in program:
        depth += len(re.findall(r"\bLOOP\b", part.code)) - 2 * part.code.count("END LOOP")
        if depth > 0:
            yield part


def _commits_in_loop(program: list[Statement]) -> bool:
    return any(part.has("COMMIT(?! (DROP|DELETE|PRESERVE))") for part in _in_loops(program))


def _unseen_work(effects: Effects, database: Database) -> Iterator[Problem]:
    """A few rows fit in a loop's first batch, and may enter no branch, so read the text."""
    program, access = effects.program, effects.access
    has_ddl = any(_DDL.search(part.text) for part in program)
    if has_ddl and not effects.locks_seen:
        evidence = "A block that commits releases its locks before they can be read."
        yield Problem(
            "stopped", "Its DDL could not be watched: move it out of the block.", evidence
        )
    names = [name for part in program for name in _WRITE.findall(part.text)]
    named = database.large(table.oid for name in names for table in database.named(name))
    written = database.large(access.written) or named
    until_done = any(part.has("EXIT|WHILE") for part in program)
    if written and _commits_in_loop(program):
        if effects.in_transaction:
            evidence = "The block has a COMMIT, which is an error within a transaction."
            yield Problem("failure", "Fails after its first batch.", evidence, written[0], "2D000")
    elif written and until_done and access.pages and any(_in_loops(program)):
        message = f"Changes {written[0].name} in a loop that never commits, so in one batch."
        yield Problem("backfill", message, "It takes batches until none is left.", written[0])
    elif _misses_branch(effects, database, named):
        evidence = "It decides by rows or by the server's state, and never came to its change."
        yield Problem("stopped", UNREACHED, evidence)


def _misses_branch(effects: Effects, database: Database, to_write: list[Relation]) -> bool:
    """Whether its text holds a change that it did not make here, but may on the real server."""
    program, access = effects.program, effects.access
    asks_server = any(part.has(_SERVER_STATE) for part in program)
    if not (asks_server or any(map(database.has_rows, access.touched))):
        return False
    kept = {
        old.oid
        for old, new in effects.kept
        if old.file == new.file and old.columns.keys() <= new.columns.keys()
    }
    names = ("".join(found) for part in program for found in _DESTROY.findall(part.text))
    to_destroy = [t for name in names for t in database.named(name) if database.holds_data(t.oid)]
    for tables, reached in ((to_write, set[int]()), (to_destroy, effects.before.keys() - kept)):
        reached |= access.written
        parents = {effects.before[oid].parent for oid in reached & effects.before.keys()}
        if {table.oid for table in tables} - reached - parents:
            return True
    idle = not (access.written or effects.blocked(database)) and effects.before == effects.after
    dynamic = any(part.has("EXECUTE") for part in program) and len(access.touched) == 1
    return idle and (dynamic or any(_DDL.search(p.text) or _DROP.search(p.text) for p in program))


def _required_columns(
    statement: Statement, effects: Effects, database: Database
) -> Iterator[Problem]:
    """Known without rows, so also of a table that could not be filled."""
    for old, new in effects.kept:
        for number in new.columns.keys() - old.columns.keys():
            column = new.columns[number]
            unset = not (
                column.has_default or column.had_default or old.oid in effects.access.written
            )
            checked = column.required and not statement.has(r"NOT NULL \S+ NOT VALID")
            if unset and checked and new.kind == "r" and database.has_rows(old.oid):
                evidence = "The new column is NOT NULL, and has no default."
                yield null_column(new, column.name, evidence)


def null_column(table: Relation, column: str, evidence: str) -> Problem:
    message = f"Fails if the table has any row: {table.name}.{column} would be null."
    return Problem("required-column", message, evidence, table, "23502")


def _lock_advice(effects: Effects, database: Database) -> Iterator[Problem]:
    blocked = [t for t in effects.blocked(database) if t.oid not in effects.already_locked]
    if blocked and effects.locks_seen and not effects.has_lock_timeout:
        table = blocked[0]
        message = f"While it waits for its lock, queries on {table.name} queue behind it."
        evidence = f"It takes {effects.locks[table.oid]} on {table.name}, and lock_timeout is 0."
        yield Problem("lock-timeout", message, evidence, table)
