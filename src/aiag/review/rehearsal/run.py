"""Run migrations on empty tables and on invented rows, and weigh those trials together."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest

from aiag.review.findings import SEVERITIES, Finding
from aiag.review.rehearsal import rules
from aiag.review.rehearsal.database import Database
from aiag.review.rehearsal.remedies import safe_way, safe_way_past
from aiag.review.rehearsal.results import Observation, Rehearsal
from aiag.review.rehearsal.rules import UNREACHED, Problem, listing
from aiag.review.rehearsal.trial import Rehearsed, Trial
from aiag.review.sql.script import Script
from aiag.review.sql.split import NAME, unquote, words

SIZES = (32, 48)
_FILLINGS = 3  # Rows may lead to further tables, which then need rows too.
_SHOWN_CHARACTERS = 2000
_CALLED = re.compile(
    rf"(?:FUNCTION\s|SEQUENCE\s|setval\(')\s*(?:IF\s+EXISTS\s+)?(?:{NAME}\.)?({NAME})", re.I
)


def rehearse_in_trials(
    scripts: Sequence[Script], new_trial: Callable[[], Trial], notes: list[str]
) -> Rehearsal:
    trials = [empty := new_trial()]
    empty.run(scripts)
    database, server = empty.database, empty.server
    wanted = {k: v for step in empty.steps[::-1] for k, v in step.effects.reach.wanted.items()}
    changed = {} if server.stopped_because else _changed_tables(empty)

    def filled(size: int, to_run: Sequence[Script]) -> Trial:
        trial = new_trial()
        trial.fill(tables, size, wanted)
        trial.run(to_run)
        return trial

    tables: set[int] = set()
    for _ in range(_FILLINGS):
        further = (_touched(trials[-1]) | changed.keys()) - tables - trials[-1].filled.keys()
        if server.stopped_because or not further:
            break
        tables |= further
        trials[1:] = [filled(SIZES[1], scripts)]
    full = trials[-1]
    if unfilled := [database.existing[oid].name for oid, done in full.filled.items() if not done]:
        notes.append(f"No rows could be invented for {listing(unfilled, 20)}: rehearsed as empty.")
    if full is not empty:
        for before, step in zip(empty.steps, full.steps, strict=False):
            step.problems += rules.repetition(before.effects, step.effects, database)
        _try_writes(full, changed, lambda: filled(SIZES[1], []), notes)
    passed = [s for s in full.steps if all(problem.kind != "backfill" for problem in s.problems)]
    if not server.stopped_because and any(rules.may_grow(s.effects, database) for s in passed):
        for fewer, more in zip(filled(SIZES[0], scripts).steps, full.steps, strict=False):
            if not fewer.doubt:
                more.problems += rules.growth(fewer.effects, more.effects, database)
    notes += [f"{script.name} holds no statement." for script in scripts if not script.statements]
    return _weigh(trials, notes)


def _touched(trial: Trial) -> set[int]:
    """The tables that a statement locked or read, and those that a failed one names."""
    database, oids = trial.database, set[int]()
    for step in trial.steps:
        oids |= step.effects.locks.keys() | step.effects.reach.touched
        if step.doubt:
            names = words(step.statement.text)
            oids |= {oid for oid, table in database.existing.items() if table.bare_name in names}
    return oids


def _changed_tables(trial: Trial) -> dict[int, int]:
    """Those whose writes may now fail, each with the last step that concerns it."""
    changed: dict[int, int] = {}
    sources = [(oid, words(source)) for oid, source in trial.dependencies()]
    for index, step in enumerate(trial.steps):
        effects, text = step.effects, step.statement.text
        names = words(text)
        altered = {
            oid: table
            for oid, table in (effects.after | effects.before).items()
            if effects.before.get(oid) != effects.after.get(oid)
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
    return changed


def _try_writes(
    trial: Trial, changed: dict[int, int], unmigrated: Callable[[], Trial], notes: list[str]
) -> None:
    last, failures = trial.steps[-1], []
    if last.astray and changed:
        notes.append("Inserts and updates after the migration, since a statement was skipped.")
    for oid in () if last.astray or last.is_last else changed:
        if (table := trial.database.tables.get(oid)) and table.kind == "r":
            problem, certain = trial.try_writes(table)
            if problem and certain:
                failures.append((oid, problem))
            elif problem:
                notes.append(f"{problem.message} Invented values may be why. {problem.evidence}")
    before = unmigrated() if failures else trial
    for oid, problem in failures:
        old = before.database.existing.get(oid)
        earlier = before.try_writes(old)[0] if old else None
        if earlier and earlier.evidence[:14] == problem.evidence[:14]:  # The same SQLSTATE.
            notes.append(f"{problem.message} It did so before too. {problem.evidence}")
        else:
            trial.steps[changed[oid]].problems.append(problem)


def _weigh(trials: list[Trial], notes: list[str]) -> Rehearsal:
    database, complete = trials[0].database, True
    findings: list[Finding] = []
    observations: list[Observation] = []
    said_once: set[tuple[str, str]] = set()
    for outcomes in zip_longest(*(trial.steps for trial in trials)):
        steps: list[Rehearsed] = [*filter(None, outcomes)]
        script, statement = steps[0].script, steps[0].statement
        sound = [step for step in steps if not (step.astray or step.doubt)]
        problems = {problem.kind: problem for problem in _problems(steps, sound)}
        ends = any(step.is_last for step in steps)
        said = [step.note for step in sound]
        if doubt := steps[-1].doubt:
            said = [f"failed, perhaps only for want of the real rows. {doubt}"]
        if all(step.astray for step in steps) and not problems:
            ends, message = True, "Failed, perhaps only because it lacks the real rows."
            problems["stopped"] = Problem("stopped", message, doubt or "An earlier step failed.")
        waivers = script.waivers(statement)
        for kind in () if ends else sorted(waivers.keys() - problems.keys()):
            message = f"Waives '{kind}', which was not found."
            problems[f"unused {kind}"] = Problem("unused-waiver", message, waivers[kind])
        for kind in problems.keys() & {"lock-timeout", "long-lock"}:
            if (script.name, kind) in said_once and kind not in waivers:
                del problems[kind]
            said_once.add((script.name, kind))
        findings += [_finding(steps[0], problem, waivers) for problem in problems.values()]
        if any(step.effects.locks or step.effects.reach.touched for step in sound):
            observations.append(_observation(sound, problems, database))
        said += ["the rehearsal ended here, and nothing after it was run."] * ends
        notes += [f"{script.name}, line {statement.line}: {text}" for text in said if text]
        complete &= not ends and "stopped" not in problems
        if ends:
            break
    return Rehearsal(
        server_version=trials[0].server.binaries.version,
        complete=complete,
        findings=tuple(finding for finding in findings if not _view_is_back(finding, database)),
        observations=tuple(observations),
        not_tried=tuple(dict.fromkeys(notes)),
    )


def _problems(steps: list[Rehearsed], sound: list[Rehearsed]) -> Iterator[Problem]:
    """What any trial found, except what a skipped statement may have caused."""
    reached = any(all(p.message != UNREACHED for p in step.problems) for step in sound)
    reached |= any(step.doubt and step.effects.reach.written for step in steps)
    kinds = set()
    for step in steps:
        for problem in step.problems:
            holds = not step.astray or problem.kind in {"backfill", "required-column"}
            if (
                holds
                and problem.kind not in kinds
                and not (reached and problem.message == UNREACHED)
            ):
                kinds.add(problem.kind)
                yield problem


def _view_is_back(finding: Finding, database: Database) -> bool:
    """To drop a view and create it again is the usual way to change it."""
    now = database.named(finding.table or "") if finding.kind == "drop" else []
    return any(table.kind == "v" for table in now)


def _finding(step: Rehearsed, problem: Problem, waivers: dict[str, str]) -> Finding:
    table, statement = problem.table, step.statement
    return Finding(
        kind=problem.kind,
        severity=SEVERITIES[problem.kind],
        file=step.script.name,
        line=statement.line,
        statement=statement.text[:_SHOWN_CHARACTERS],
        message=problem.message,
        evidence=problem.evidence,
        safe_way=safe_way_past(problem.sqlstate, problem.evidence)
        if problem.kind == "failure"
        else safe_way(problem.kind, statement, partitioned=bool(table and table.parent)),
        table=table.name if table else None,
        sqlstate=problem.sqlstate,
        waived=waivers.get(problem.kind),
    )


def _observation(
    steps: list[Rehearsed], problems: dict[str, Problem], database: Database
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
        statement=steps[0].statement.text[:_SHOWN_CHARACTERS],
        locks={existing[oid].name: lock for oid, lock in locks.items()},
        blocked=blocked,
        blocked_long=blocked if is_long else (),
        rewritten=names(each.rewritten for each in effects),
        indexed=names(each.built for each in effects),
        scanned=names(each.scanned | each.rewritten | each.built.keys() for each in effects),
        changed=names(each.reach.written | each.changes.keys() for each in effects),
        unbatched=names([grown, *(each.reach.written_whole for each in effects)]),
    )
