"""Run one statement, and watch what it does."""

import json
import re
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field

import psycopg
from psycopg.sql import SQL, Identifier

from aiag.review.rehearsal import catalog
from aiag.review.rehearsal.casts import lossy_casts
from aiag.review.rehearsal.catalog import Index, Relation, read_tables
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import NEEDS_NO_TRANSACTION, QUERY, execute, in_transaction
from aiag.review.rehearsal.plans import QueryPlan, TableAccess
from aiag.review.rehearsal.server import Connection
from aiag.review.sql.script import CONTROL, ENDS
from aiag.review.sql.split import Statement, split

# These touch no table, and some must come before a transaction's first query.
_UNWATCHED = f"{CONTROL}|SET(?! CONSTRAINTS)|RESET|DISCARD"
# Does now, under watch, what would else be done unseen at the commit.
_DEFERRED = Statement("SET CONSTRAINTS ALL IMMEDIATE", 0, "SET CONSTRAINTS")
_PLANS_KEPT = 50
# Other statements take no time on empty tables, so to time them would only measure the machine.
_TIMED = f"{QUERY}|DO|CALL|COPY|CREATE .* AS (SELECT|WITH)"


@dataclass
class Effects:
    """What a statement did. Tables go by oid."""

    before: dict[int, Relation] = field(default_factory=dict)
    after: dict[int, Relation] = field(default_factory=dict)
    locks: dict[int, str] = field(default_factory=dict)
    """Held when it ended, including those of earlier statements in its transaction."""
    already_locked: set[int] = field(default_factory=set)
    """Those tables to which an earlier statement of its transaction blocked writes."""
    locks_seen: bool = True
    """False if it ended its own transaction, and the locks are those that its effects imply."""
    scans: Counter[int] = field(default_factory=Counter)
    changes: Counter[int] = field(default_factory=Counter)
    """Rows updated or deleted, also by the functions, triggers and foreign keys that it set off."""
    emptied: set[int] = field(default_factory=set)
    """Tables whose last row it deleted."""
    cut_columns: dict[tuple[int, int], str] = field(default_factory=dict)
    """By table and column number, the evidence that a new type cuts values."""
    batches: Counter[int] = field(default_factory=Counter)
    """The rows that its transaction's batches allow so far, if they write or hold up writers."""
    locked_seconds: float = 0
    """How long its transaction's queries have held up writers so far."""
    access: TableAccess = field(default_factory=TableAccess)
    program: list[Statement] = field(default_factory=list)
    """The statements of its DO block, and of each routine after the one that calls it."""
    in_transaction: bool = False
    has_lock_timeout: bool = False

    @property
    def kept(self) -> list[tuple[Relation, Relation]]:
        return [(old, self.after[oid]) for oid, old in self.before.items() if oid in self.after]

    @property
    def rewritten(self) -> set[int]:
        return {old.oid for old, new in self.kept if old.file != new.file}

    @property
    def built(self) -> dict[int, list[Index]]:
        """Indexes with a new file. One that only gets a new oid was not built again."""
        built = {}
        for old, new in self.kept:
            files = {None, *(index.file for index in old.indexes.values())}
            if indexes := [index for index in new.indexes.values() if index.file not in files]:
                built[old.oid] = indexes
        return built

    @property
    def scanned(self) -> set[int]:
        """Read in full by a query, or sequentially more often than the queries account for."""
        return self.access.read_whole | set(self.scans - self.access.scans)

    def blocked(self, database: Database) -> list[Relation]:
        """The tables that existed, and to which no other session can write."""
        held = [database.existing[oid] for oid in self.locks if oid in database.existing]
        return [table for table in held if table.is_blocked_by(self.locks[table.oid])]


class Observer:
    def __init__(self, connection: Connection, database: Database) -> None:
        self.connection, self._database = connection, database
        self._plans: dict[str, Counter[str]] = {}
        """By query, how often each of its plans ran."""
        self._seconds = 0.0
        self.last = Effects()
        """Those of the open transaction's latest statement."""
        connection.add_notice_handler(self._collect_plan)

    def run(self, statement: Statement) -> Effects:
        connection = self.connection
        self._plans.clear()
        within = in_transaction(connection)
        deferred = self.run(_DEFERRED) if within and statement.starts("COMMIT|END") else Effects()
        if statement.starts(ENDS) or not within:
            self.last = Effects()
        if statement.starts(_UNWATCHED):
            execute(connection, statement)
            if statement.starts("ROLLBACK|ABORT"):
                self._database.tables = read_tables(connection)
            return deferred if deferred.access.touched else Effects()
        # A savepoint lets a trial go on after an error, and a transaction holds the locks until
        # they are read. Either would change what these two statements do.
        as_it_is = statement.starts("(CREATE|ALTER) TYPE" if within else "LOCK")
        try:
            with nullcontext() if as_it_is else connection.transaction():
                return self._watch(statement, within)
        except psycopg.Error as error:
            if within or error.sqlstate not in NEEDS_NO_TRANSACTION:
                raise
        return self._watch_from_outside(statement)

    def access(self) -> TableAccess:
        """Return what the latest statement's plans did, even if it failed."""
        access, database = TableAccess(), self._database
        if self._plans:
            tables = {(table.schema, table.bare_name): table for table in database.tables.values()}
            # From version 15, a plan leaves the number off the temporary schema.
            tables |= {
                ("pg_temp", n): t for (s, n), t in tables.items() if s.startswith("pg_temp_")
            }
            for logged, times in (each for kept in self._plans.values() for each in kept.items()):
                QueryPlan(json.loads(logged), tables, database.has_few_rows, access).add(times)
        return access

    def program(self, statement: Statement) -> list[Statement]:
        if not statement.starts("SELECT|WITH|CALL|DO"):
            return []
        program, pending, seen = [], (statement.body or [statement])[::-1], set[str]()
        while pending:
            program.append(part := pending.pop())
            if called := set(re.findall(r"(\w+) \(", part.code.lower())) - seen:
                sources = catalog.read_routines(self.connection, [*called])
                seen |= called
                pending += [each for source in sources.values() for each in split(source)][::-1]
        return [] if program == [statement] else program

    def _watch(self, statement: Statement, in_transaction: bool) -> Effects:
        connection, known = self.connection, self._database.tables
        effects = Effects(program=self.program(statement), in_transaction=in_transaction)
        scans, changes = catalog.read_counters(connection)
        effects.access = self._execute(statement, *[] if in_transaction else [_DEFERRED])
        effects.scans, effects.changes = catalog.read_counters(connection)
        effects.scans -= scans
        effects.changes -= changes
        locks = catalog.read_locks(connection)
        # Whatever changed is locked, so the other tables need not be read again.
        effects.after = read_tables(connection, locks)
        effects.before = {oid: known[oid] for oid in locks if oid in known}
        effects.locks = {oid: locks[oid] for oid in locks if oid in effects.before | effects.after}
        effects.already_locked = {table.oid for table in self.last.blocked(self._database)}
        effects.has_lock_timeout = connection.execute("SHOW lock_timeout").fetchone() != ("0",)
        blocks, access = bool(effects.blocked(self._database)), effects.access
        batches = {oid: n for oid, n in access.batches.items() if blocks or oid in access.written}
        effects.batches = self.last.batches + Counter(batches)
        timed = blocks and statement.starts(_TIMED)
        effects.locked_seconds = self.last.locked_seconds + timed * self._seconds
        self._look_for_loss(statement, effects)
        self.last = effects
        return self._record(effects)

    def _look_for_loss(self, statement: Statement, effects: Effects) -> None:
        for old, new in effects.kept:
            if old.oid in effects.access.deletes and effects.changes[old.oid]:
                any_row = SQL("SELECT FROM {} LIMIT 1").format(
                    Identifier(new.schema, new.bare_name)
                )
                if self.connection.execute(any_row).fetchone() is None:
                    effects.emptied.add(old.oid)
            if old.file != new.file:  # A cast that changes a value rewrites the table.
                cut = lossy_casts(self.connection, effects.program or [statement], old, new)
                effects.cut_columns |= {(old.oid, number): evidence for number, evidence in cut}

    def _watch_from_outside(self, statement: Statement) -> Effects:
        effects = Effects(dict(self._database.tables), locks_seen=False)
        effects.program = self.program(statement)
        effects.access = self._execute(statement)
        effects.after = read_tables(self.connection)
        index_lock = "SHARE UPDATE EXCLUSIVE" if statement.has("CONCURRENTLY") else "SHARE"
        effects.locks |= dict.fromkeys(effects.built, index_lock)
        effects.locks |= dict.fromkeys(effects.rewritten, "ACCESS EXCLUSIVE")
        return self._record(effects)

    def _execute(self, *statements: Statement) -> TableAccess:
        self.connection.execute("SET client_min_messages = log")
        self._plans.clear()
        start = time.monotonic()
        for statement in statements:
            execute(self.connection, statement)
        self._seconds = time.monotonic() - start
        # A SELECT's plan is only sent when the next statement closes it.
        self.connection.execute("SET client_min_messages = error")
        return self.access()

    def _record(self, effects: Effects) -> Effects:
        for oid in effects.before.keys() - effects.after.keys():
            del self._database.tables[oid]
        self._database.tables |= effects.after
        return effects

    def _collect_plan(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.source_function == "explain_ExecutorEnd":
            plan = (notice.message_primary or "").partition("plan:")[2]
            if '"Relation Name"' in plan and '"Actual Loops"' in plan:  # EXPLAIN runs nothing.
                kept = self._plans.setdefault(re.split('"Plan"|"Query Param', plan)[0], Counter())
                # Each round of a loop has its own plan. The last one kept stands for the rest.
                kept[plan if len(kept) < _PLANS_KEPT else next(reversed(kept))] += 1
