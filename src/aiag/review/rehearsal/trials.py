"""Run migrations on empty tables and on invented rows, and merge those trials' findings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest

from aiag.review.findings import SEVERITIES, Finding
from aiag.review.rehearsal import rules
from aiag.review.rehearsal.code_loops import add_loop_problems
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.problems import Problem, join_names
from aiag.review.rehearsal.remedies import safe_way, safe_way_for_failure
from aiag.review.rehearsal.results import Observation, Rehearsal
from aiag.review.rehearsal.rules import UNREACHED
from aiag.review.rehearsal.trial import Filling, Step, Trial
from aiag.review.sql.script import Script
from aiag.review.sql.split import NAME, unquote, words

FEWER_ROWS, ROWS = 32, 48
MAX_FILLINGS = 3  # Rows may lead to further tables, which then need rows too.
_MAX_STATEMENT_CHARACTERS = 2000
_CALLED = re.compile(
    rf"(?:FUNCTION\s|SEQUENCE\s|setval\(')\s*(?:IF\s+EXISTS\s+)?(?:{NAME}\.)?({NAME})", re.I
)
# A skipped statement cannot be the cause of these.
_DESPITE_SKIPS = {"backfill", "required-column", "data-loss", "broken-write", "unrehearsed"}
_KEEP_DEFAULT = (
    "Keep a default in the database (in Django, db_default), or add the column as nullable and "
    "require it once all running code sets it."
)


def rehearse_in_trials(
    scripts: Sequence[Script], new_trial: Callable[[], Trial], met: Filling | None = None
) -> Rehearsal:
    """`met` are the rows on which a tool sent these statements, which the trials then get too."""
    trials, notes = [empty := new_trial()], []
    empty.run(scripts)
    database, server = empty.database, empty.server
    sources = [] if server.stopped_because else [(t, words(s)) for t, s in empty.dependencies()]
    changed = {} if server.stopped_because else _changed_tables(empty, sources)
    filling = Filling(frozenset(), met.wanted if met else empty.wanted)

    def filled(size: int, to_run: Sequence[Script]) -> Trial:
        trial = new_trial()
        trial.fill(filling, size)
        trial.run(to_run)
        return trial

    for _ in range(MAX_FILLINGS):
        needed = _touched(trials[-1]) | changed.keys() | (met.tables if met else set())
        further = needed - filling.tables - trials[-1].filled.keys()
        if server.stopped_because or not further:
            break
        filling = Filling(filling.tables | further, filling.wanted)
        trials[1:] = [filled(ROWS, scripts)]
    full = trials[-1]
    if unfilled := [database.existing[oid].name for oid, done in full.filled.items() if not done]:
        notes.append(
            f"No rows could be invented for {join_names(unfilled, 20)}: rehearsed as empty."
        )
    if full is not empty:
        for before, step in zip(empty.steps, full.steps, strict=False):
            step.problems += rules.repetition(before.effects, step.effects, database)
        add_loop_problems(full.steps, full.database)
        _try_writes(full, changed, lambda: filled(ROWS, []), notes)
    _check_old_inserts(trials, sources)
    passed = [s for s in full.steps if all(problem.kind != "backfill" for problem in s.problems)]
    if not server.stopped_because and any(rules.may_grow(s.effects, database) for s in passed):
        for fewer, more in zip(filled(FEWER_ROWS, scripts).steps, full.steps, strict=False):
            # Keys that code listed are those of the larger table, so they say nothing of growth.
            listed = more.script.from_code and more.statement.has(r"(IN|ANY) \( (''|\d+)")
            if not (fewer.row_error or listed):
                more.problems += rules.growth(fewer.effects, more.effects, database)
    notes += [f"{script.name} holds no statement." for script in scripts if not script.statements]
    return _merge(scripts, trials, notes)


def _touched(trial: Trial) -> set[int]:
    """The tables that a statement locked or read, and those that a failed one names."""
    database, oids = trial.database, set[int]()
    for step in trial.steps:
        oids |= step.effects.locks.keys() | step.effects.access.touched
        if step.row_error:
            names = words(step.statement.text)
            oids |= {oid for oid, table in database.existing.items() if table.bare_name in names}
    return oids


def _changed_tables(trial: Trial, sources: list[tuple[int, set[str]]]) -> dict[int, int]:
    """Return the tables whose writes may now fail, each with the last step that concerns it."""
    changed: dict[int, int] = {}
    for index, step in enumerate(trial.steps):
        effects, text = step.effects, step.statement.text
        names = words(text)
        altered = {
            oid: table
            for oid, table in (effects.after | effects.before).items()
            if effects.before.get(oid) != effects.after.get(oid)
            or step.statement.starts(r"\S+ PUBLICATION")
            or (
                table.is_blocked_by(effects.locks.get(oid, "ROW SHARE"))
                and table.bare_name in names
            )
        }
        used = {table.bare_name for table in altered.values()}
        used |= {unquote(name) for name in _CALLED.findall(text)}
        partitions = (t.oid for t in effects.after.values() if t.parent in altered)
        dependent = (oid for oid, source in sources if source & used)
        changed |= dict.fromkeys((*altered, *partitions, *dependent), index)
    return {oid: index for oid, index in changed.items() if not trial.database.is_bookkeeping(oid)}


def _try_writes(
    trial: Trial, changed: dict[int, int], unmigrated: Callable[[], Trial], notes: list[str]
) -> None:
    last, failures = trial.steps[-1], []
    if last.diverged and changed:
        notes.append("Inserts and updates after the migration, since a statement was skipped.")
    for oid in () if last.diverged or last.ends_trial else changed:
        if (table := trial.database.tables.get(oid)) and table.kind == "r":
            problem, certain = trial.try_writes(table)
            if problem:
                failures.append((oid, problem, certain))
    before = unmigrated() if failures else trial
    for oid, problem, certain in failures:
        old = before.database.existing.get(oid)
        earlier = before.try_writes(old)[0] if old else None
        if earlier and earlier.evidence[:14] == problem.evidence[:14]:  # The same SQLSTATE.
            continue
        if certain:
            trial.steps[changed[oid]].problems.append(problem)
        else:
            notes.append(f"{problem.message} Invented values may be why. {problem.evidence}")


def _check_old_inserts(trials: list[Trial], sources: list[tuple[int, set[str]]]) -> None:
    """The running code knows no new column, so a required one needs a default or a trigger."""
    empty, database = trials[0], trials[0].database
    reported = {
        problem.table.oid
        for trial in trials
        for step in trial.steps
        for problem in step.problems
        if problem.kind == "required-column" and problem.table
    }
    if any(step.ends_trial for step in empty.steps):
        return
    for oid, old in database.existing.items():
        if not (table := database.tables.get(oid)) or table == old or oid in reported:
            continue
        known = {column.name for column in old.columns.values()}
        set_by_trigger = set[str]().union(*(names for owner, names in sources if owner == oid))
        for number in sorted(table.columns.keys() - old.columns.keys()):
            column = table.columns[number]
            if column.has_default or not column.required or column.name in known | set_by_trigger:
                continue
            states = [
                (step, step.effects.after[oid].columns[number])
                for step in empty.steps
                if oid in step.effects.after and number in step.effects.after[oid].columns
            ]
            step = next(step for step, state in states if state.required and not state.has_default)
            # A small table that the migration fills itself is likely one that clients only read.
            grave = database.is_large(oid) or any(state.has_default for _, state in states)
            kind = "broken-write" if grave and not database.is_bookkeeping(oid) else "old-insert"
            message = f"The running code's inserts into {table.name} fail afterwards."
            evidence = f"The new column {column.name} ends NOT NULL, with no default."
            step.problems.append(Problem(kind, message, evidence, table, remedy=_KEEP_DEFAULT))


def _merge(scripts: Sequence[Script], trials: list[Trial], notes: list[str]) -> Rehearsal:
    database, complete = trials[0].database, True
    findings: list[Finding] = []
    observations: list[Observation] = []
    reported: set[tuple[str, str, str]] = set()
    for outcomes in zip_longest(*(trial.steps for trial in trials)):
        steps: list[Step] = [*filter(None, outcomes)]
        script, statement = steps[0].script, steps[0].statement
        sound = [step for step in steps if not (step.diverged or step.row_error)]
        problems = {p.kind: p for p in _problems(steps, sound) if not p.is_undone(database)}
        ends = any(step.ends_trial for step in steps)
        own_notes = [step.note for step in sound]
        if error := steps[-1].row_error:
            rows = (
                "invented rows, which yours may not resemble" if len(steps) > 1 else "empty tables"
            )
            own_notes = [f"failed only on {rows}. {error}"]
        if all(step.diverged for step in steps) and not problems:
            ends, message = True, "Failed, perhaps only because it lacks the real rows."
            problems["stopped"] = Problem("stopped", message, error or "An earlier step failed.")
        waivers = script.waivers(statement)
        if "drop" in waivers and "data-loss" in problems and statement.has("DROP|TRUNCATE"):
            waivers["data-loss"] = waivers.pop("drop")
        for kind in () if ends else sorted(waivers.keys() - problems.keys()):
            message = f"Waives '{kind}', which was not found."
            problems[f"unused {kind}"] = Problem("unused-waiver", message, waivers[kind])
        for kind, problem in problems.items():
            # Locks are reported once a file, and a statement that code repeats once a loop.
            once = kind in {"lock-timeout", "long-lock"}
            key = script.name, kind, "" if once else statement.shape
            if key not in reported or kind in waivers or not (once or script.from_code):
                findings.append(_finding(steps[0], problem, waivers))
            reported.add(key)
        touched = {oid for s in sound for oid in s.effects.access.touched or s.effects.locks}
        if not all(map(database.is_bookkeeping, touched)):
            observations.append(_observation(sound, problems, database))
        if ends and [statement] != scripts[-1].statements[-1:]:
            own_notes.append("the rehearsal ended here, and nothing after it was run.")
        place = script.name if script.from_code else f"{script.name}, line {statement.line}"
        notes += [f"{place}: {text}" for text in own_notes if text]
        complete &= not ends and not problems.keys() & {"stopped", "unrehearsed"}
        if ends:
            break
    return Rehearsal(
        server_version=trials[0].server.binaries.version,
        complete=complete,
        findings=tuple(findings),
        observations=tuple(observations),
        not_tried=tuple(dict.fromkeys(notes)),
    )


def _problems(steps: list[Step], sound: list[Step]) -> Iterator[Problem]:
    """What any trial found, except what a skipped statement may have caused."""
    reached = any(all(p.message != UNREACHED for p in step.problems) for step in sound)
    reached |= any(step.row_error and step.effects.access.written for step in steps)
    kinds = set()
    for step in steps:
        for problem in step.problems:
            holds = not step.diverged or problem.kind in _DESPITE_SKIPS
            if (
                holds
                and problem.kind not in kinds
                and not (reached and problem.message == UNREACHED)
            ):
                kinds.add(problem.kind)
                yield problem


def _finding(step: Step, problem: Problem, waivers: dict[str, str]) -> Finding:
    table, statement = problem.table, step.statement
    if not (remedy := problem.remedy):
        if problem.kind == "failure":
            remedy = safe_way_for_failure(problem.sqlstate, problem.evidence)
        else:
            remedy = safe_way(problem.kind, statement, partitioned=bool(table and table.parent))
    return Finding(
        kind=problem.kind,
        severity=SEVERITIES[problem.kind],
        file=step.script.name,
        line=statement.line,
        statement=statement.text[:_MAX_STATEMENT_CHARACTERS],
        message=problem.message,
        evidence=problem.evidence,
        safe_way=remedy,
        table=table.name if table else None,
        sqlstate=problem.sqlstate,
        waived=waivers.get(problem.kind),
    )


def _observation(
    steps: list[Step], problems: dict[str, Problem], database: Database
) -> Observation:
    existing, effects = database.existing, [step.effects for step in steps]
    locks = {oid: lock for each in effects for oid, lock in each.locks.items() if oid in existing}

    def names(by_trial: Iterable[Iterable[int]]) -> tuple[str, ...]:
        oids = set[int]().union(*by_trial) & existing.keys()
        return tuple(existing[oid].name for oid in sorted(oids))

    grown = [p.table.oid for p in problems.values() if p.kind == "backfill" and p.table]
    blocked = names((table.oid for table in each.blocked(database)) for each in effects)
    is_long = problems.keys() & {"rewrite", "index", "scan", "backfill", "long-lock"}
    return Observation(
        file=steps[0].script.name,
        line=steps[0].statement.line,
        statement=steps[0].statement.text[:_MAX_STATEMENT_CHARACTERS],
        locks={existing[oid].name: lock for oid, lock in locks.items()},
        blocked=blocked,
        blocked_long=blocked if is_long else (),
        rewritten=names(each.rewritten for each in effects),
        indexed=names(each.built for each in effects),
        scanned=names(each.scanned | each.rewritten | each.built.keys() for each in effects),
        changed=names(each.access.written | each.changes.keys() for each in effects),
        unbatched=names([grown, *(each.access.written_whole for each in effects)]),
    )
