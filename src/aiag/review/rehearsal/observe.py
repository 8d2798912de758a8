"""Run one statement, and watch what it does."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

import psycopg

from aiag.review.rehearsal.catalog import (
    Index,
    Relation,
    read_locks,
    read_routines,
    read_scans,
    read_tables,
)
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import NEEDS_NO_TRANSACTION, QUERY, execute, in_transaction
from aiag.review.rehearsal.plans import QueryPlan, Reach
from aiag.review.rehearsal.server import Connection
from aiag.review.sql.script import CONTROL
from aiag.review.sql.split import Statement, split

# These touch no table, and some must come before a transaction's first query.
_UNWATCHED = f"{CONTROL}|SET|RESET|DISCARD"


@dataclass
class Effects:
    """What a statement did. Tables go by oid."""

    before: dict[int, Relation] = field(default_factory=dict)
    after: dict[int, Relation] = field(default_factory=dict)
    locks: dict[int, str] = field(default_factory=dict)
    """Held when it ended, including those of earlier statements in its transaction."""
    locks_seen: bool = True
    """False if it ended its own transaction, and the locks are those that its effects imply."""
    scans: Counter[int] = field(default_factory=Counter)
    reach: Reach = field(default_factory=Reach)
    program: list[Statement] = field(default_factory=list)
    """The statements of its DO block, and of the routines that it calls by name."""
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
        return self.reach.read_whole | set(self.scans - self.reach.scans)


def fills_variable(part: Statement) -> bool:
    return part.has("SELECT") and part.has("(?<!INSERT )(?<!MERGE )INTO|: =")


def _fills_variables_once(program: list[Statement]) -> bool:
    """As in `SELECT max(id) INTO last`, with no loop that could step through batches."""
    return any(map(fills_variable, program)) and not any(part.has("LOOP") for part in program)


class Observer:
    def __init__(self, connection: Connection, database: Database) -> None:
        self._connection, self._database = connection, database
        self._plans: Counter[str] = Counter()
        connection.add_notice_handler(self._collect_plan)

    def run(self, statement: Statement) -> Effects:
        connection = self._connection
        if statement.starts(_UNWATCHED):
            execute(connection, statement)
            if statement.starts("ROLLBACK|ABORT"):
                self._database.tables = read_tables(connection)
            return Effects()
        if in_transaction(connection) or statement.starts("LOCK"):
            return self._watch(statement, in_transaction=True)
        try:
            with connection.transaction():  # Holds the locks until they have been read.
                return self._watch(statement, in_transaction=False)
        except psycopg.Error as error:
            if error.sqlstate not in NEEDS_NO_TRANSACTION:
                raise
        return self._watch_from_outside(statement)

    def _watch(self, statement: Statement, in_transaction: bool) -> Effects:
        connection, known = self._connection, self._database.tables
        program = self._program(statement)
        scans = Counter(read_scans(connection))
        if in_transaction and statement.starts(QUERY):
            with connection.transaction():  # A savepoint: it may fail only for want of rows.
                reach = self._execute(statement, program)
        else:
            reach = self._execute(statement, program)
        locks = read_locks(connection)
        # Whatever changed is locked, so the other tables need not be read again.
        after = read_tables(connection, locks)
        before = {oid: known[oid] for oid in locks if oid in known}
        timeout = connection.execute("SHOW lock_timeout").fetchone()
        return self._record(
            Effects(
                before,
                after,
                {oid: lock for oid, lock in locks.items() if oid in before or oid in after},
                scans=Counter(read_scans(connection)) - scans,
                reach=reach,
                program=program,
                in_transaction=in_transaction,
                has_lock_timeout=timeout != ("0",),
            )
        )

    def _watch_from_outside(self, statement: Statement) -> Effects:
        before, program = dict(self._database.tables), self._program(statement)
        reach = self._execute(statement, program)
        effects = Effects(before, read_tables(self._connection), locks_seen=False, reach=reach)
        effects.program = program
        index_lock = "SHARE UPDATE EXCLUSIVE" if statement.has("CONCURRENTLY") else "SHARE"
        effects.locks |= dict.fromkeys(effects.built, index_lock)
        effects.locks |= dict.fromkeys(effects.rewritten, "ACCESS EXCLUSIVE")
        return self._record(effects)

    def _execute(self, statement: Statement, program: list[Statement]) -> Reach:
        from_rows = _fills_variables_once(program)
        if self._connection.info.server_version >= 120000:
            # On empty tables such variables are null, and a plan made for null has no conditions.
            mode = "force_generic_plan" if from_rows else "auto"
            self._connection.execute(f"SET plan_cache_mode = {mode}".encode())
        self._connection.execute("SET client_min_messages = log")
        self._plans.clear()
        execute(self._connection, statement)
        # A SELECT's plan is only sent when the next statement closes it.
        self._connection.execute("SET client_min_messages = error")
        reach, database = Reach(), self._database
        if self._plans:
            tables = {(table.schema, table.bare_name): table for table in database.tables.values()}
            # From version 15, a plan leaves the number off the temporary schema.
            tables |= {
                ("pg_temp", n): t for (s, n), t in tables.items() if s.startswith("pg_temp_")
            }
            for logged, times in self._plans.items():
                plan = QueryPlan(json.loads(logged), tables, database.has_few_rows, from_rows)
                plan.add_to(reach, times)
        return reach

    def _program(self, statement: Statement) -> list[Statement]:
        if not statement.starts("SELECT|CALL|DO"):
            return []
        body = statement.body
        code = " ".join(part.code for part in body or [statement])
        called = re.findall(r"(\w+) \(", code.lower())
        sources = read_routines(self._connection, called)
        return body + [part for source in sources for part in split(source)]

    def _record(self, effects: Effects) -> Effects:
        for oid in effects.before.keys() - effects.after.keys():
            del self._database.tables[oid]
        self._database.tables |= effects.after
        return effects

    def _collect_plan(self, notice: psycopg.errors.Diagnostic) -> None:
        if notice.source_function == "explain_ExecutorEnd":
            plan = (notice.message_primary or "").partition("plan:")[2]
            if '"Relation Name"' in plan and '"Actual Loops"' in plan:  # EXPLAIN runs nothing.
                self._plans[plan] += 1
