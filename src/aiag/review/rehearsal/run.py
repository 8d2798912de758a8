"""Take migrations through their statements, and collect the findings."""

from collections.abc import Iterable, Sequence
from contextlib import closing

import psycopg

from aiag.review.findings import SEVERITIES, Finding
from aiag.review.rehearsal.catalog import read_tables
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.execute import HARMLESS_PSQL, QUERY, describe, rehearsal_at_fault
from aiag.review.rehearsal.observe import Effects, Observer
from aiag.review.rehearsal.privileges import ADMINISTRATION, MIGRATOR, Prepared, extensions_in
from aiag.review.rehearsal.remedies import safe_way, safe_way_past
from aiag.review.rehearsal.results import Observation, Rehearsal
from aiag.review.rehearsal.rows import depends_on_rows, lacked_rows
from aiag.review.rehearsal.rules import Problem, blocked_tables, listing, problems_of
from aiag.review.rehearsal.server import Server
from aiag.review.rehearsal.target import Target
from aiag.review.sql.script import Script
from aiag.review.sql.split import Statement

_SHOWN_CHARACTERS = 2000


class Deployment:
    """The scripts are deployed together, so a table that one creates is new to the next."""

    def __init__(self, server: Server, name: str, target: Target, prepared: Prepared) -> None:
        self._server, self._name, self._prepared = server, name, prepared
        with server.connect(MIGRATOR, name) as connection:
            self._database = Database(read_tables(connection), target)
        self._findings: list[Finding] = []
        self._observations: list[Observation] = []
        self._not_tried = [
            f"No table is called {table}, which was given as small."
            for table in self._database.unknown(target.small)
        ]
        if unknown := self._database.unknown(target.rows):
            self._not_tried.append(f"Row counts match no table: {listing(unknown)}.")

    def rehearse(self, scripts: Sequence[Script], not_tried: Iterable[str] = ()) -> Rehearsal:
        with self._server.timing_file():
            finished = all(map(self._run_script, scripts))
        unseen = any(finding.kind == "stopped" for finding in self._findings)
        return Rehearsal(
            server_version=self._server.binaries.version,
            complete=finished and not unseen,
            findings=tuple(f for f in self._findings if not self._view_is_back(f)),
            observations=tuple(self._observations),
            not_tried=tuple(dict.fromkeys((*not_tried, *self._not_tried))),
        )

    def _view_is_back(self, finding: Finding) -> bool:
        """To drop a view and create it again is the usual way to change it."""
        now = self._database.named(finding.table or "") if finding.kind == "drop" else []
        return any(table.kind == "v" for table in now)

    def _run_script(self, script: Script) -> bool:
        self._script, self._advised = script, False
        if not script.statements:
            self._not_tried.append(f"{script.name} holds no statement.")
            return True
        # Deferred checks fail at the commit, which is reported at the last statement.
        commit = Statement("COMMIT", script.statements[-1].line, "COMMIT")
        with closing(self._server.connect(MIGRATOR, self._name)) as connection:
            observer = Observer(connection, self._database)
            if script.wrapped:
                connection.execute("BEGIN")
            return all(self._run(observer, step) for step in (*script.statements, commit))

    def _run(self, observer: Observer, statement: Statement) -> bool:
        """Returns whether the rehearsal can go on."""
        waivers = self._script.waivers(statement)
        go_on, problems = True, []
        if "stopped" in waivers:
            problems = [Problem("stopped", "Was not rehearsed.", "A waiver says to skip it.")]
        elif missing := self._missing_extension(statement):
            go_on, problems = False, [missing]
        elif statement.starts("CREATE EXTENSION") or self._prepared.made_early(statement):
            pass
        elif statement.starts(ADMINISTRATION):
            self._note(statement, "administration (roles, owners and the like) is not run.")
        elif statement.code.startswith("\\"):
            if not statement.starts(HARMLESS_PSQL):
                seen = "It is a psql command, and those can read files and run programs."
                go_on, problems = False, [Problem("stopped", "Was not run.", seen)]
        else:
            self._server.time_statement()
            try:
                problems = self._judge(statement, observer.run(statement))
            except psycopg.Error as error:
                problems = self._explain(statement, error)
                go_on = not problems
        if go_on:
            problems += [
                Problem("unused-waiver", f"Waives '{kind}', which was not found.", reason)
                for kind, reason in waivers.items()
                if all(problem.kind != kind for problem in problems)
            ]
        else:
            self._note(statement, "the rehearsal ended here, and nothing after it was run.")
        self._findings += [self._finding(statement, p, waivers.get(p.kind)) for p in problems]
        return go_on

    def _missing_extension(self, statement: Statement) -> Problem | None:
        for name in extensions_in([statement]).keys() & self._prepared.missing.keys():
            why = self._prepared.missing[name]
            return Problem("stopped", f"Needs the extension {name}.", f"It is {why}.")
        return None

    def _judge(self, statement: Statement, effects: Effects) -> list[Problem]:
        problems = problems_of(statement, effects, self._database)
        if self._advised:
            problems = [problem for problem in problems if problem.kind != "lock-timeout"]
        self._advised |= any(problem.kind == "lock-timeout" for problem in problems)
        if effects.locks or effects.reach.touched:
            self._observations.append(self._observation(statement, effects))
        if why := depends_on_rows(statement, effects, self._database):
            self._note(statement, why)
        if statement.has("CONCURRENTLY") and not effects.locks_seen and self._may_be_wrapped():
            self._note(
                statement,
                "run outside a transaction because of CONCURRENTLY. A tool that sends the whole "
                "file at once will fail here; --transaction rehearses that.",
            )
        return problems

    def _may_be_wrapped(self) -> bool:
        return self._script.unwrapped_by_guess and len(self._script.statements) > 1

    def _explain(self, statement: Statement, error: psycopg.Error) -> list[Problem]:
        """Nothing, if the statement only lacked rows and the rehearsal can do without it."""
        seen = describe(error)
        if why := rehearsal_at_fault(error, statement, self._server, self._prepared):
            seen = "The server was shut down." if self._server.stopped_because else seen
            return [Problem("stopped", f"Was stopped: {why}.", seen)]
        if lacked_rows(statement, error, self._database):
            if statement.starts(QUERY) and error.sqlstate == "23503":
                self._note(statement, f"skipped, as it needs rows that a schema lacks. {seen}")
                return []
            return [Problem("stopped", "Failed, perhaps only because the tables are empty.", seen)]
        message = f"Fails on PostgreSQL {self._server.binaries.major}."
        return [Problem("failure", message, seen, sqlstate=error.sqlstate)]

    def _note(self, statement: Statement, text: str) -> None:
        self._not_tried.append(f"{self._script.name}, line {statement.line}: {text}")

    def _finding(self, statement: Statement, problem: Problem, waived: str | None) -> Finding:
        table = problem.table
        return Finding(
            kind=problem.kind,
            severity=SEVERITIES[problem.kind],
            file=self._script.name,
            line=statement.line,
            statement=statement.text[:_SHOWN_CHARACTERS],
            message=problem.message,
            evidence=problem.evidence,
            safe_way=safe_way_past(problem.sqlstate, problem.evidence)
            if problem.kind == "failure"
            else safe_way(problem.kind, statement, partitioned=bool(table and table.parent)),
            table=table.name if table else None,
            sqlstate=problem.sqlstate,
            waived=waived,
        )

    def _observation(self, statement: Statement, effects: Effects) -> Observation:
        existing = self._database.existing

        def names(oids: Iterable[int]) -> tuple[str, ...]:
            return tuple(existing[oid].name for oid in sorted(oids) if oid in existing)

        return Observation(
            file=self._script.name,
            line=statement.line,
            statement=statement.text[:_SHOWN_CHARACTERS],
            locks={existing[o].name: lock for o, lock in effects.locks.items() if o in existing},
            blocked=names(table.oid for table in blocked_tables(effects, self._database)),
            rewritten=names(effects.rewritten),
            indexed=names(effects.built),
            scanned=names(effects.scanned | effects.rewritten | effects.built.keys()),
            changed=names(effects.reach.written),
        )
