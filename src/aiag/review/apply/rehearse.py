"""Build the deployed state, run the team's command on it, and rehearse what that sent."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from aiag.errors import NoAnswerError
from aiag.review.apply.command import Command, Outcome
from aiag.review.apply.ledger import Migrations, ledgers, read_entries, tool_tables
from aiag.review.apply.log import Query, statements_of
from aiag.review.apply.relay import HOST, PORT
from aiag.review.apply.scripts import Catalog, Sent, sort_by_migration
from aiag.review.findings import Finding, apply_waivers
from aiag.review.rehearsal.deployed import DeployedSchema, deploy
from aiag.review.rehearsal.execute import QUERY
from aiag.review.rehearsal.privileges import DATABASE, MIGRATOR
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.rehearsal.trial import TRIAL_DATABASE, Filling
from aiag.review.rehearsal.trials import MAX_FILLINGS, ROWS
from aiag.review.sql.git import Changes, repository_root
from aiag.review.sql.script import BEGIN, ENDS, Script, check_scripts
from aiag.review.sql.sources import Sources, not_rehearsed
from aiag.review.sql.split import Statement, split, words
from aiag.sandbox import Sandbox

_ALREADY_EXISTS = {"42P07", "42701", "42710", "42P06"}
_NAMES = """SELECT relname FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'm', 'v', 'f')
UNION SELECT proname FROM pg_proc WHERE oid >= 16384"""
_SEEDED = "SELECT relname FROM pg_class WHERE relkind = 'r' AND pg_relation_size(oid) > 0"
_CONNECT = (
    f"Have its settings read DATABASE_URL or the PG* variables, or put {{url}} in the command. "
    f"It can reach only {HOST}:{PORT}, and gets none of your other variables."
)
_CORRECT = "Correct what its output names. Make the roles and extensions it needs in a --prelude."
_stopped = partial(Finding.about_file, "stopped")


def rehearse_command(
    apply: str,
    baseline: str | None,
    since: str | None,
    schema: Sequence[Script],
    target: Target,
    with_schema: bool,
) -> tuple[Sources, Rehearsal]:
    """Return what the command sent, with a dump of the schema if asked, and its rehearsal."""
    root = repository_root(Path.cwd())
    folder = Path.cwd().resolve().relative_to(root)
    changes = None if since is None else Changes.since(root, since)
    if changes and not baseline and all(script.is_prelude for script in schema):
        baseline = apply
    try:
        if sys.platform != "linux":
            raise NoAnswerError("--apply needs Linux. Use it in CI, in a container or in WSL.")
        with deploy(target, schema, []) as deployed, Sandbox(root) as sandbox:
            if baseline:
                with Sandbox(root) as old:
                    if changes:
                        changes.undo_in(old.folder)
                    command = Command(baseline, old, folder, target.timeout)
                    outcome = command.run(deployed.server, DATABASE, record=False)
                if not outcome.ok:
                    which = f"The command at {since}" if since else "The --baseline command"
                    finding = _command_failed(which, baseline, outcome)
                    return Sources((), ()), Rehearsal(complete=False, findings=(finding,))
                deployed.read_tables()
            paths = (path.relative_to(sandbox.folder) for path in sandbox.folder.rglob("*.*"))
            migrations = Migrations(root, (p for p in paths if (root / p).is_file()), changes)
            command = Command(apply, sandbox, folder, target.timeout)
            scripts, result = _Run(command, deployed, migrations).rehearse()
            dump = (_dump(deployed),) if with_schema and scripts else ()
            return Sources(dump, tuple(scripts)), result
    except NoAnswerError as error:
        return Sources((), ()), Rehearsal.not_run(apply, error)


class _Run:
    """Runs the command on empty tables and then, if its code reads any, on invented rows."""

    def __init__(self, command: Command, deployed: DeployedSchema, migrations: Migrations) -> None:
        self._command, self._deployed, self._migrations = command, deployed, migrations
        server = deployed.server
        deployed.new_trial()
        self._on_empty = command.run(server, TRIAL_DATABASE)
        with server.connect(MIGRATOR, TRIAL_DATABASE) as after:
            deployed.tool_tables = tool_tables(after, statements_of(self._on_empty.queries, False))
            names = {name for (name,) in after.execute(_NAMES)}
        with server.connect(MIGRATOR, DATABASE) as before:
            names |= {name for (name,) in before.execute(_NAMES)}
            self._entries = read_entries(before, ledgers(deployed.tool_tables))
            seeded = {name for (name,) in before.execute(_SEEDED)} if self._entries else set()
        application = {name for name in names if name.lower() not in deployed.tool_tables}
        self._catalog = Catalog(deployed.tool_tables, application, seeded)
        old = {*map(migrations.named_by, self._entries)}
        self._new = [file for file in migrations.files if file not in old]

    def rehearse(self) -> tuple[list[Script], Rehearsal]:
        outcome, command = self._on_empty, self._command.text
        result = Rehearsal(server_version=self._deployed.server.binaries.version)
        if self._starts_from_nothing():
            message = "The command applies old migrations again, since the schema records none."
            advice = "Add the tool's table to --schema (pg_dump --data-only -t), or use --since."
            return [], result.with_more([_stopped(command, message, outcome.describe(), advice)])
        on_empty = sent = self._sort(outcome, outcome.queries, on_rows=False)
        unapplied = list(self._migrations.unapplied(self._entries, sent.applied))
        findings: list[Finding] = []
        filling = crash = None
        if outcome.ok:
            advice = "Have the command apply it. If it is no migration, waive unrehearsed."
            findings += [not_rehearsed(path, why, advice) for path, why in unapplied]
            findings += [*self._only_recorded(sent), *self._rolled_back(sent)]
            outcome, sent, filling = self._on_rows(sent)
            if not (outcome.ok or outcome.blocked or outcome.error):
                crash = _crashed_on_rows(_first_unfinished(on_empty, sent), outcome)
                outcome, sent = self._on_empty, on_empty
        scripts = sent.scripts
        if not outcome.ok:  # The migration that failed has no entry in the ledger to name it.
            failed = str(unapplied[0][0]) if len(unapplied) == 1 else command
            failed = failed if outcome is self._on_empty else _first_unfinished(on_empty, sent)
            scripts = [replace(s, name=failed) if s.name == command else s for s in scripts]
        if scripts:
            check_scripts(scripts)
            result = self._deployed.rehearse_on_copy(scripts, filling)
        if crash:  # It explains why that migration wrote nothing.
            others = [f for f in result.findings if (f.file, f.kind) != (crash.file, crash.kind)]
            result = result.model_copy(update={"findings": tuple(others)})
            findings.append(crash)
        result = result.with_more([*findings, *self._failure(outcome, result)])
        result = result.model_copy(
            update={"findings": apply_waivers(result.findings, sent.waivers)}
        )
        is_own = self._catalog.is_bookkeeping
        return [s for s in scripts if s.name != command or not all(map(is_own, s.steps))], result

    def _failure(self, outcome: Outcome, result: Rehearsal) -> Iterator[Finding]:
        """Report a command that did not end well, unless the trials have found why."""
        failures = (f for f in result.findings if f.kind == "failure")
        if outcome.blocked:
            yield _waits_on_itself(self._command.text, outcome.blocked)
        elif not outcome.ok and not any(failures):
            which = "The command" if outcome is self._on_empty else "On invented rows, the command"
            yield _command_failed(which, self._command.text, outcome)

    def _on_rows(self, sent: Sent) -> tuple[Outcome, Sent, Filling | None]:
        """What code sends can depend on rows, so it must meet some."""
        if not (tables := self._tables_used(sent)):
            return self._on_empty, sent, None
        trial = self._deployed.new_trial()
        trial.run(sent.scripts)
        filling = Filling(frozenset(), trial.wanted)
        for _ in range(MAX_FILLINGS):
            filling = Filling(filling.tables | tables, filling.wanted)
            self._deployed.new_trial().fill(filling, ROWS)
            outcome = self._command.run(self._deployed.server, TRIAL_DATABASE)
            sent = self._sort(outcome, outcome.queries, on_rows=True)
            if (tables := self._tables_used(sent)) <= filling.tables:
                break
        if not outcome.ok and (queries := _after_constraint(outcome, self._on_empty)):
            return self._on_empty, self._sort(self._on_empty, queries, on_rows=True), filling
        return outcome, sent, filling

    def _sort(self, outcome: Outcome, queries: list[Query], on_rows: bool) -> Sent:
        handled = outcome.error if not outcome.run.ok else None
        kept = [
            q for i, q in enumerate(queries) if q is handled or not self._was_handled(queries, i)
        ]
        statements = statements_of(kept, on_rows)
        name = self._command.text
        return sort_by_migration(statements, self._catalog, self._migrations, self._new, name)

    def _was_handled(self, queries: list[Query], index: int) -> bool:
        """Whether the query failed as a probe does, which the tool expects."""
        query = queries[index]
        if not query.sqlstate:
            return False
        later = (each.sent for each in queries[index + 1 :] if each.process == query.process)
        recovers = any(each.starts("ROLLBACK .*TO") for each in split(next(later, "")))
        return recovers or all(map(self._catalog.is_bookkeeping, split(query.text)))

    def _tables_used(self, sent: Sent) -> set[int]:
        """Return the application's tables whose rows the code reads or changes."""
        database = self._deployed.database()
        steps = (step for script in sent.scripts if script.from_code for step in script.steps)
        used = [
            step
            for step in steps
            if step.starts(f"{QUERY}|COPY|CALL") and not self._catalog.is_bookkeeping(step)
        ]
        names = set[str]().union(*(words(step.text) for step in used))
        named = {oid for oid, table in database.existing.items() if table.bare_name in names}
        return set(filter(database.has_rows, named))

    def _starts_from_nothing(self) -> bool:
        error, names = self._on_empty.error, ledgers(self._deployed.tool_tables)
        if self._on_empty.ok or self._entries or not error or error.sqlstate not in _ALREADY_EXISTS:
            return False
        return any(names & words(query.sent) for query in self._on_empty.queries)

    def _only_recorded(self, sent: Sent) -> Iterator[Finding]:
        """Report migrations that were stamped or faked, or whose code acts only elsewhere."""
        is_faked = "--fake" in self._command.text.split()
        for path in sorted(file.path for file in sent.silent if is_faked or file.has_work()):
            why = "The command recorded it as applied, but sent none of its statements."
            advice = "Have the command run it as in production, or waive unrehearsed."
            yield not_rehearsed(path, why, advice)

    def _rolled_back(self, sent: Sent) -> Iterator[Finding]:
        """Report the first change that the command made and did not commit."""
        pending: dict[int, list[tuple[Script, Statement]]] = {}
        for script in sent.scripts:
            for step in script.steps:
                if step.starts(BEGIN):
                    pending.setdefault(step.session, [])
                elif step.starts(ENDS):
                    lost = pending.pop(step.session, [])
                    if lost and step.starts("ROLLBACK|ABORT"):
                        message = "The command left it unapplied."
                        evidence = f"Its transaction was rolled back: {lost[0][1].text[:200]}"
                        yield _stopped(lost[0][0].name, message, evidence, "Have it commit.")
                        return
                elif step.session in pending and not (
                    step.starts("SELECT") or self._catalog.is_bookkeeping(step)
                ):
                    pending[step.session].append((script, step))


def _after_constraint(on_rows: Outcome, on_empty: Outcome) -> list[Query] | None:
    """If invented rows broke a new constraint, go on with what the tool sent on empty tables."""
    error = on_rows.error
    if not error or not (error.sqlstate or "").startswith(("22", "23")):
        return None
    same = [index for index, query in enumerate(on_empty.queries) if query.sent == error.sent]
    if len(same) != 1 or not all(each.starts("ALTER|CREATE") for each in split(error.sent)):
        return None
    process = on_empty.queries[same[0]].process
    rest = on_empty.queries[same[0] + 1 :]
    done = on_rows.queries[: on_rows.queries.index(error) + 1]
    return [
        *done,
        *(replace(q, process=error.process) if q.process == process else q for q in rest),
    ]


def _command_failed(which: str, command: str, outcome: Outcome) -> Finding:
    if not outcome.connected:
        message = f"{which} never connected to the throwaway server."
        return _stopped(command, message, outcome.describe(), _CONNECT)
    return _stopped(command, f"{which} failed.", outcome.describe(), _CORRECT)


def _first_unfinished(on_empty: Sent, on_rows: Sent) -> str:
    """Name the first migration that ended on empty tables but not on rows."""
    ended = {script.name for script in on_rows.scripts}
    names = [script.name for script in on_empty.scripts]
    return next((name for name in names if name not in ended), names[-1])


def _crashed_on_rows(name: str, outcome: Outcome) -> Finding:
    message = "Its code ran on empty tables, but failed on invented rows, which may be at fault."
    advice = "Check it on a copy of real rows, then waive unrehearsed and give the reason."
    return Finding.about_file("unrehearsed", name, message, outcome.describe(), advice)


def _waits_on_itself(command: str, query: Query) -> Finding:
    finding = Finding.about_file(
        "failure",
        command,
        "Hangs: it waits on a lock that the tool itself holds.",
        "Another of the tool's connections held that lock, and was idle.",
        "Send it on the tool's own connection, or keep the tool from holding a transaction open.",
    )
    return finding.model_copy(update={"statement": query.text.strip()})


def _dump(deployed: DeployedSchema) -> Script:
    server = deployed.server
    line = (
        f"{server.binaries.folder}/pg_dump",
        "-s",
        f"-h{server.folder}",
        f"-U{MIGRATOR}",
        DATABASE,
    )
    dumped = subprocess.run(line, env={}, capture_output=True, encoding="utf-8", check=False)
    return Script.parse(dumped.stdout, "schema")
