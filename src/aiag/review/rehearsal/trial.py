"""Take migrations through their statements once, on a copy of the schema."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import psycopg

from aiag.review.rehearsal import row_errors, rules
from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import HARMLESS_PSQL, describe, rehearsal_limit
from aiag.review.rehearsal.fill import FEW, RowFactory, parents_first
from aiag.review.rehearsal.observe import Effects, Observer
from aiag.review.rehearsal.privileges import (
    ADMINISTRATION,
    DATABASE,
    MIGRATOR,
    NEW_ROLE,
    ROLE_CHANGE,
    SERVER_OBJECTS,
    Prepared,
    extensions_in,
    try_new_role,
)
from aiag.review.rehearsal.problems import Problem
from aiag.review.rehearsal.server import Connection, Server
from aiag.review.rehearsal.writes import DEPENDENCIES, NEW_ROWS, failed_write
from aiag.review.sql.runners import Refusal, apply_advice
from aiag.review.sql.script import CONTROL, ENDS, Script, control, is_concurrent
from aiag.review.sql.split import Statement

TRIAL_DATABASE = "trial"
_ROW_TIMEOUT = "SET statement_timeout = '4s'"  # A few rows may start an endless loop.
_SLEEP = re.compile(r"\bpg_sleep(_for|_until)?(?=\s*\()", re.I)
_NEEDS_REAL_ROLES = Problem(
    "unrehearsed",
    "Its change to roles, rights or settings was not rehearsed.",
    "What that does depends on your server's own roles, which a rehearsal lacks.",
)


@dataclass
class Step:
    """The outcome of one statement in one trial."""

    script: Script
    statement: Statement
    effects: Effects = field(default_factory=Effects)
    problems: list[Problem] = field(default_factory=list)
    note: str | None = None
    row_error: str | None = None
    """An error that may come only from the rows being absent or invented. The trial goes on."""
    diverged: bool = False
    """Whether this statement or an earlier one was skipped for such an error."""
    ends_trial: bool = False


@dataclass(frozen=True)
class Filling:
    """Which tables get invented rows. The same filling always gives the same rows."""

    tables: frozenset[int]
    wanted: Mapping[tuple[int, str], str]
    """For a table and a column, a value that a condition looks for."""


class Trial:
    """The scripts are deployed together, so a table that one creates is new to the next."""

    def __init__(self, server: Server, database: Database, prepared: Prepared) -> None:
        self.server, self.database, self._prepared = server, database, prepared
        self.steps: list[Step] = []
        self.filled: dict[int, bool] = {}
        """Whether it worked, for each table that was to be filled."""
        self._diverged = False
        server.copy_database(DATABASE, TRIAL_DATABASE, MIGRATOR)

    def fill(self, filling: Filling, size: int) -> None:
        database = self.database
        with self._without_triggers() as connection:
            for oid in parents_first(connection, filling.tables):
                if database.has_rows(oid) and database.existing[oid].kind == "r":
                    self.server.time_statement()
                    count = size if database.is_large(oid) else min(FEW, database.rows(oid) or FEW)
                    factory = RowFactory(connection, oid, filling.wanted)
                    factory.insert(range(1, count + 1))
                    self.filled[oid] = factory.succeeded
                    factory.advance_sequences()

    def run(self, scripts: Sequence[Script]) -> None:
        """Each file gets a connection of its own. A tool's statements keep the tool's."""
        steps = [statement for script in scripts for statement in script.steps]
        last = {statement.session: statement for statement in steps}
        with self.server.timing_file(), ExitStack() as connections:
            sessions: dict[int, Observer] = {}
            for script in scripts:
                stop = min(
                    filter(None, (script.refusal, script.unmodelled)), key=_line, default=None
                )
                for statement in script.steps:
                    if stop and statement.line >= _line(stop):
                        break
                    if statement.session not in sessions:
                        connection = self.server.connect(MIGRATOR, TRIAL_DATABASE)
                        connections.enter_context(closing(connection))
                        sessions[statement.session] = Observer(connection, self.database)
                    self.steps.append(step := Step(script, statement))
                    self._run(step, sessions[statement.session])
                    step.diverged = self._diverged
                    if step.ends_trial:
                        return
                    if statement is (
                        last[statement.session] if statement.session else script.steps[-1]
                    ):
                        sessions.pop(statement.session).connection.close()
                if stop:
                    self.steps.append(_stopped_by_runner(script, stop))
                    return

    @property
    def wanted(self) -> dict[tuple[int, str], str]:
        """The first value that the statements' conditions looked for in each column."""
        steps = reversed(self.steps)
        return {key: value for step in steps for key, value in step.effects.access.wanted.items()}

    def try_writes(self, table: Relation) -> tuple[Problem | None, bool]:
        with self._without_triggers() as connection:
            factory = RowFactory(connection, table.oid, {})
            with connection.transaction(force_rollback=True):
                factory.insert(NEW_ROWS)
        before = self.database.existing.get(table.oid, table)
        with (
            closing(self.server.connect(MIGRATOR, TRIAL_DATABASE)) as connection,
            self.server.timing_file(),
        ):
            self.server.time_statement()
            connection.execute(_ROW_TIMEOUT)
            invented = partial(row_errors.holds_invented, self._run_so_far(), self.database)
            return failed_write(connection, factory, table, before, invented)

    def dependencies(self) -> list[tuple[int, str]]:
        with self.server.connect(MIGRATOR, TRIAL_DATABASE) as connection:
            return connection.execute(DEPENDENCIES).fetchall()

    @contextmanager
    def _without_triggers(self) -> Iterator[Connection]:
        """Only this session gets the setting, and no SQL of the user's runs as a superuser."""
        role = f"ALTER ROLE {MIGRATOR} IN DATABASE {TRIAL_DATABASE}"
        self.server.admin.execute(f"{role} SET session_replication_role = replica")
        connection = self.server.connect(MIGRATOR, TRIAL_DATABASE)
        self.server.admin.execute(f"{role} RESET session_replication_role")
        with closing(connection), self.server.timing_file():
            self.server.time_statement()
            yield connection

    def _run(self, step: Step, observer: Observer) -> None:
        statement, missing, connection = step.statement, self._prepared.missing, observer.connection
        if "stopped" in step.script.waivers(statement):
            step.problems = [Problem("stopped", "Was not rehearsed.", "A waiver says to skip it.")]
        elif names := sorted(extensions_in([statement]).keys() & missing.keys()):
            _stop(step, f"Needs the extension {names[0]}.", f"It is {missing[names[0]]}.")
        elif self._prepared.made_early(statement):
            pass
        elif (
            statement.succeeded_on == "rows"
            and statement.starts("INSERT .* VALUES")
            and not self.filled
        ):
            pass  # It may refer to invented rows, and the trial that has them runs it.
        elif statement.starts(NEW_ROLE):
            try:
                try_new_role(self.server, statement)
                step.note = "which roles your server already has."
            except psycopg.Error as error:
                self._explain(step, error, observer)
        elif statement.starts(ADMINISTRATION) and not statement.succeeded_on:
            step.problems = [_NEEDS_REAL_ROLES]
        elif statement.starts(SERVER_OBJECTS) and not statement.session:
            _stop(step, "Was not run.", "It needs rights that a rehearsal never gives.")
        elif statement.code.startswith("\\"):
            if not statement.starts(HARMLESS_PSQL):
                evidence = "It is a psql command, and those can read files and run programs."
                _stop(step, "Was not run.", evidence)
        else:
            self.server.time_statement()
            if self.filled and not statement.starts(f"{CONTROL}|SET"):
                connection.execute(_ROW_TIMEOUT)
                # The trial on empty tables has timed each pause.
                statement = replace(statement, text=_SLEEP.sub("num_nulls", statement.text))
            try:
                step.effects = observer.run(statement)
            except psycopg.Error as error:
                self._explain(step, error, observer)
            else:
                self._judge(step)

    def _judge(self, step: Step) -> None:
        script, statement = step.script, step.statement
        step.problems = rules.problems_of(statement, step.effects, self.database)
        step.note = row_errors.depends_on_rows(statement, step.effects, self.database)
        if any(re.search(rf"(?i)\b{ROLE_CHANGE}\b", p.text) for p in step.effects.program):
            step.problems.append(_NEEDS_REAL_ROLES)  # Had it been tried, it would have failed.
        guessed = (
            not (script.runner or statement.session)
            and "aiag:" not in script.text
            and len(script.steps) > 1
        )
        if guessed and is_concurrent(statement) and not step.effects.locks_seen:
            step.note = (
                "run outside a transaction because of CONCURRENTLY. A runner that sends the whole "
                f"file at once fails here: name yours with --runner. {step.note or ''}"
            ).strip()

    def _explain(self, step: Step, error: psycopg.Error, observer: Observer) -> None:
        """Blame an error on the migration, on a limit of the rehearsal, or on invented rows."""
        connection, runner = observer.connection, step.script.runner
        verbatim = bool(step.statement.session or (runner and runner.name == "goose"))
        statement, evidence, server = step.statement, describe(error), self.server
        if self.filled and error.sqlstate == "57014":
            step.effects = Effects(access=observer.access(), program=observer.program(statement))
            step.problems = [*rules.endless(step.effects, self.database)]
        elif why := rehearsal_limit(error, statement, server, self._prepared, verbatim):
            evidence = "The server was shut down." if server.stopped_because else evidence
            _stop(step, f"Was stopped: {why}.", evidence)
            if "--timeout" in why:
                for table in observer.last.blocked(self.database)[:1]:
                    message = f"Keeps writes to {table.name} waiting."
                    step.problems = [Problem("long-lock", message, f"Was stopped: {why}.", table)]
            return
        elif self._is_certain(statement, error, connection):
            tables = self.database.named(error.diag.table_name or "")
            if self.filled and error.sqlstate == "23502" and tables and statement.starts("ALTER"):
                step.problems = [
                    rules.null_column(tables[0], error.diag.column_name or "", evidence)
                ]
                self._diverged = True
                return
            rows_of = ", whatever the rows hold" if self.filled else ""
            message = f"Fails on PostgreSQL {server.binaries.major}{rows_of}."
            step.problems = [Problem("failure", message, evidence, sqlstate=error.sqlstate)]
            step.ends_trial = True
            return
        step.row_error = evidence
        # Rows of seed data that are left out change nothing that follows.
        self._diverged |= not (statement.starts("INSERT") and error.sqlstate in {"23503", "23505"})
        if statement.starts(ENDS):  # A deferred check failed, which ends the transaction.
            observer.run(control("ROLLBACK", statement))
        elif connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
            connection.execute("ROLLBACK; BEGIN")

    def _is_certain(self, statement: Statement, error: psycopg.Error, session: Connection) -> bool:
        if self._diverged or statement.succeeded_on == "rows":
            return False
        if not self.filled:
            if statement.succeeded_on:
                return False
            return not row_errors.lacked_rows(statement, error, self.database)
        run = self._run_so_far()
        if (error.sqlstate or "").startswith("22"):
            return not error.diag.context and row_errors.converts_constants(
                run, error, self.database
            )
        invented = partial(row_errors.holds_invented, run, self.database)
        return row_errors.fails_for_any_rows(error, statement.text, session, invented)

    def _run_so_far(self) -> list[Statement]:
        """Without each UPDATE whose condition can never hold."""
        idle = [s.statement.starts("UPDATE") and not s.effects.access.written for s in self.steps]
        steps = zip(self.steps, [*idle[:-1], False], strict=False)
        return [step.statement for step, is_idle in steps if not is_idle]


def _line(refusal: Refusal) -> int:
    return refusal[0]


def _stopped_by_runner(script: Script, stop: Refusal) -> Step:
    line, why = stop
    there = next((s for s in script.statements if s.line == line), Statement("", max(line, 1), ""))
    runner = script.runner.name if script.runner else "its runner"
    problem = Problem("failure", f"Fails under {runner}.", why)
    if stop is not script.refusal:
        advice = apply_advice(script.runner)
        problem = Problem("stopped", f"Only {runner} can decide this.", why, remedy=advice)
    return Step(script, there, problems=[problem], ends_trial=True)


def _stop(step: Step, message: str, evidence: str) -> None:
    step.problems, step.ends_trial = [Problem("stopped", message, evidence)], True
