"""Take migrations through their statements once, on a copy of the schema."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import psycopg

from aiag.review.rehearsal import rows, rules
from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import HARMLESS_PSQL, describe, rehearsal_at_fault
from aiag.review.rehearsal.fill import FEW, Recipe, parents_first
from aiag.review.rehearsal.observe import Effects, Observer
from aiag.review.rehearsal.privileges import (
    ADMINISTRATION,
    DATABASE,
    MIGRATOR,
    Prepared,
    extensions_in,
)
from aiag.review.rehearsal.rules import Problem
from aiag.review.rehearsal.server import Connection, Server
from aiag.review.rehearsal.writes import DEPENDENCIES, NEW_ROWS, failed_write
from aiag.review.sql.script import CONTROL, Script, is_concurrent
from aiag.review.sql.split import Statement

_COPY = "trial"
_PATIENCE = "SET statement_timeout = '4s'"  # A few rows may start a loop that is long or endless.
_SLEEP = re.compile(r"\bpg_sleep(_for|_until)?(?=\s*\()", re.I)


@dataclass
class Rehearsed:
    """What came of one statement in one trial."""

    script: Script
    statement: Statement
    effects: Effects = field(default_factory=Effects)
    problems: list[Problem] = field(default_factory=list)
    note: str | None = None
    doubt: str | None = None
    """An error that may come only from the rows being absent or invented. The trial goes on."""
    astray: bool = False
    """Whether this statement or an earlier one was skipped for such an error."""
    is_last: bool = False


class Trial:
    """The scripts are deployed together, so a table that one creates is new to the next."""

    def __init__(self, server: Server, database: Database, prepared: Prepared) -> None:
        self.server, self.database, self._prepared = server, database, prepared
        self.steps: list[Rehearsed] = []
        self.filled: dict[int, bool] = {}
        """Whether it worked, for each table that was to be filled."""
        self._astray = False
        server.admin.execute(f"DROP DATABASE IF EXISTS {_COPY}")
        server.admin.execute(f"CREATE DATABASE {_COPY} TEMPLATE {DATABASE} OWNER {MIGRATOR}")

    def fill(self, oids: Collection[int], size: int, wanted: Mapping[tuple[int, str], str]) -> None:
        database = self.database
        with self._without_triggers() as connection:
            for oid in parents_first(connection, oids):
                if database.has_rows(oid) and database.existing[oid].kind == "r":
                    self.server.time_statement()
                    count = size if database.is_large(oid) else min(FEW, database.rows(oid) or FEW)
                    recipe = Recipe(connection, oid, wanted)
                    recipe.insert(range(1, count + 1))
                    self.filled[oid] = recipe.works
                    recipe.advance_sequences()

    def run(self, scripts: Sequence[Script]) -> None:
        with self.server.timing_file():
            for script in scripts:
                with closing(self.server.connect(MIGRATOR, _COPY)) as connection:
                    self._run_script(script, connection)
                if self.steps and self.steps[-1].is_last:
                    break

    def try_writes(self, table: Relation) -> tuple[Problem | None, bool]:
        with self._without_triggers() as connection:
            recipe = Recipe(connection, table.oid, {})
            with connection.transaction(force_rollback=True):
                recipe.insert(NEW_ROWS)
        before = self.database.existing.get(table.oid, table)
        with closing(self.server.connect(MIGRATOR, _COPY)) as connection, self.server.timing_file():
            self.server.time_statement()
            connection.execute(_PATIENCE)
            invented = partial(rows.holds_invented, self._run_so_far(), self.database)
            return failed_write(connection, recipe, table, before, invented)

    def dependencies(self) -> list[tuple[int, str]]:
        with self.server.connect(MIGRATOR, _COPY) as connection:
            return connection.execute(DEPENDENCIES).fetchall()

    @contextmanager
    def _without_triggers(self) -> Iterator[Connection]:
        """Only this session gets the setting, and no SQL of the user's runs as a superuser."""
        role = f"ALTER ROLE {MIGRATOR} IN DATABASE {_COPY}"
        self.server.admin.execute(f"{role} SET session_replication_role = replica")
        connection = self.server.connect(MIGRATOR, _COPY)
        self.server.admin.execute(f"{role} RESET session_replication_role")
        with closing(connection), self.server.timing_file():
            self.server.time_statement()
            yield connection

    def _run_script(self, script: Script, connection: Connection) -> None:
        observer = Observer(connection, self.database)
        line, why = script.refusal or (float("inf"), "")
        for statement in script.steps:
            if statement.line >= line:
                break
            self.steps.append(step := Rehearsed(script, statement))
            self._run(step, observer, connection)
            step.astray = self._astray
            if step.is_last:
                return
        if script.refusal:
            runner = script.runner.name if script.runner else "its runner"
            there = Statement("", max(script.refusal[0], 1), "")
            there = next((each for each in script.statements if each.line == line), there)
            refused = Problem("failure", f"Fails under {runner}.", why)
            self.steps.append(Rehearsed(script, there, problems=[refused], is_last=True))

    def _run(self, step: Rehearsed, observer: Observer, connection: Connection) -> None:
        statement, missing = step.statement, self._prepared.missing
        if "stopped" in step.script.waivers(statement):
            step.problems = [Problem("stopped", "Was not rehearsed.", "A waiver says to skip it.")]
        elif names := sorted(extensions_in([statement]).keys() & missing.keys()):
            _stop(step, f"Needs the extension {names[0]}.", f"It is {missing[names[0]]}.")
        elif statement.starts("CREATE EXTENSION") or self._prepared.made_early(statement):
            pass
        elif statement.starts(ADMINISTRATION):
            step.note = "administration (roles, owners and the like) is not run."
        elif statement.code.startswith("\\"):
            if not statement.starts(HARMLESS_PSQL):
                seen = "It is a psql command, and those can read files and run programs."
                _stop(step, "Was not run.", seen)
        else:
            self.server.time_statement()
            if self.filled and not statement.starts(f"{CONTROL}|SET"):
                connection.execute(_PATIENCE)
                # The trial on empty tables has timed each pause.
                statement = replace(statement, text=_SLEEP.sub("num_nulls", statement.text))
            try:
                step.effects = observer.run(statement)
            except psycopg.Error as error:
                self._explain(step, error, observer, connection)
            else:
                self._judge(step)

    def _judge(self, step: Rehearsed) -> None:
        script, statement = step.script, step.statement
        step.problems = rules.problems_of(statement, step.effects, self.database)
        step.note = rows.depends_on_rows(statement, step.effects, self.database)
        guessed = not script.runner and "aiag:" not in script.text and len(script.steps) > 1
        if guessed and is_concurrent(statement) and not step.effects.locks_seen:
            step.note = (
                "run outside a transaction because of CONCURRENTLY. A runner that sends the whole "
                f"file at once fails here: name yours with --runner. {step.note or ''}"
            ).strip()

    def _explain(
        self, step: Rehearsed, error: psycopg.Error, observer: Observer, connection: Connection
    ) -> None:
        statement, seen, server = step.statement, describe(error), self.server
        if self.filled and error.sqlstate == "57014":
            step.effects = Effects(reach=observer.reach(), program=observer.program(statement))
            step.problems = [*rules.endless(step.effects, self.database)]
        elif why := rehearsal_at_fault(error, statement, server, self._prepared):
            seen = "The server was shut down." if server.stopped_because else seen
            _stop(step, f"Was stopped: {why}.", seen)
            if "--timeout" in why:
                for table in observer.last.blocked(self.database)[:1]:
                    message = f"Keeps writes to {table.name} waiting."
                    step.problems = [Problem("long-lock", message, f"Was stopped: {why}.", table)]
            return
        elif self._is_certain(statement, error, connection):
            tables = self.database.named(error.diag.table_name or "")
            if self.filled and error.sqlstate == "23502" and tables and statement.starts("ALTER"):
                step.problems = [rules.null_column(tables[0], error.diag.column_name or "", seen)]
                self._astray = True
                return
            rows_of = ", whatever the rows hold" if self.filled else ""
            message = f"Fails on PostgreSQL {server.binaries.major}{rows_of}."
            step.problems = [Problem("failure", message, seen, sqlstate=error.sqlstate)]
            step.is_last = True
            return
        step.doubt = seen
        # Rows of seed data that are left out change nothing that follows.
        self._astray |= not (statement.starts("INSERT") and error.sqlstate in {"23503", "23505"})
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
            connection.execute("ROLLBACK; BEGIN")

    def _is_certain(self, statement: Statement, error: psycopg.Error, session: Connection) -> bool:
        if self._astray:
            return False
        if not self.filled:
            return not rows.lacked_rows(statement, error, self.database)
        run = self._run_so_far()
        if (error.sqlstate or "").startswith("22"):
            return not error.diag.context and rows.converts_constants(run, error, self.database)
        invented = partial(rows.holds_invented, run, self.database)
        return rows.fails_for_any_rows(error, statement.text, session, invented)

    def _run_so_far(self) -> list[Statement]:
        """Without each UPDATE whose condition can never hold."""
        idle = [s.statement.starts("UPDATE") and not s.effects.reach.written for s in self.steps]
        steps = zip(self.steps, [*idle[:-1], False], strict=False)
        return [step.statement for step, is_idle in steps if not is_idle]


def _stop(step: Rehearsed, message: str, seen: str) -> None:
    step.problems, step.is_last = [Problem("stopped", message, seen)], True
