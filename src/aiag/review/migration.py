"""Review a PostgreSQL migration: rehearse it, then let the panel argue over it."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from aiag.errors import InputError, require_extra
from aiag.review.findings import SEVERITIES, Finding, Waiver, apply_waivers, verdict_of
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.sql.sources import Source, Sources, read_schema, read_sources
from aiag.review.verdict import Basis, Review, objection, overruled
from aiag.sync import run_sync

if TYPE_CHECKING:
    from aiag.review.reviews import ReviewPanel


def review_migration(
    migration: Source | Sequence[Source],
    schema: Source | None,
    target: Target | int,
    panel: "ReviewPanel | None" = None,
    *,
    since: str | None = None,
    transaction: bool | None = None,
    strict: bool = False,
    fail_on: Collection[str] = (),
    waive: Sequence[Waiver] = (),
    runner: str | None = None,
    prelude: Source | None = None,
    placeholders: Mapping[str, str] | None = None,
) -> Review:
    """Rehearse a migration, and have the panel review it if there is one.

    migration, schema: a file, a folder of migrations, or SQL itself.
    target: a `Target`, or only its major version.
    since: review the files that were added to the folder after this git revision.
    transaction: whether a file runs as one transaction; by default, as its runner does.
    strict: a model's objection that could not be checked makes the migration unsafe.
    fail_on: kinds of warning or advice that make it unsafe too, such as "rename".
    waive: findings to accept, each with a reason.
    runner: the tool that runs the files, such as "dbmate"; by default, it is detected.
    prelude: SQL to run before the schema, for what the migrations take for granted.
    placeholders: the values of `${name}`, `{{ .name }}` and psql's `:name`.
    """
    how = {"runner": runner, "placeholders": placeholders, "prelude": prelude}
    policy = _Policy(strict, fail_on, waive)
    done = _rehearse_files(migration, schema, target, since=since, transaction=transaction, **how)
    return run_sync(_conclude(*done, panel, policy))


async def areview_migration(
    migration: Source | Sequence[Source],
    schema: Source | None,
    target: Target | int,
    panel: "ReviewPanel | None" = None,
    *,
    strict: bool = False,
    fail_on: Collection[str] = (),
    waive: Sequence[Waiver] = (),
    **how: Any,
) -> Review:
    """Takes the arguments of `review_migration`."""
    policy = _Policy(strict, fail_on, waive)
    done = await asyncio.to_thread(_rehearse_files, migration, schema, target, **how)
    return await _conclude(*done, panel, policy)


def review_command(
    apply: str,
    target: Target | int,
    panel: "ReviewPanel | None" = None,
    *,
    since: str | None = None,
    baseline: str | None = None,
    schema: Source | None = None,
    prelude: Source | None = None,
    strict: bool = False,
    fail_on: Collection[str] = (),
    waive: Sequence[Waiver] = (),
) -> Review:
    """Run a migration tool in the sandbox, from the working folder, and review what it sends.

    apply: the shell command, such as "python manage.py migrate".
    since: the deployed git revision. The deployed state is built by running the command there.
    baseline: another command that builds the deployed state.
    schema: or a dump of it, with the rows of the tool's own table.

    The other arguments are those of `review_migration`.
    """
    policy = _Policy(strict, fail_on, waive)
    done = _rehearse_command(apply, target, bool(panel), since, baseline, schema, prelude)
    return run_sync(_conclude(*done, panel, policy, runner=apply))


async def areview_command(
    apply: str,
    target: Target | int,
    panel: "ReviewPanel | None" = None,
    *,
    strict: bool = False,
    fail_on: Collection[str] = (),
    waive: Sequence[Waiver] = (),
    **state: Any,
) -> Review:
    """Takes the arguments of `review_command`."""
    policy = _Policy(strict, fail_on, waive)
    done = await asyncio.to_thread(_rehearse_command, apply, target, bool(panel), **state)
    return await _conclude(*done, panel, policy, runner=apply)


@dataclass(frozen=True)
class _Policy:
    strict: bool
    fail_on: Collection[str]
    waive: Sequence[Waiver]

    def __post_init__(self) -> None:
        mild = [kind for kind, severity in SEVERITIES.items() if severity in {"warning", "advice"}]
        if not set(self.fail_on) <= set(mild):
            raise InputError(f"--fail-on takes a list of these kinds: {', '.join(mild)}.")

    def apply(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        return tuple(
            each.model_copy(update={"severity": "error"}) if each.kind in self.fail_on else each
            for each in apply_waivers(findings, self.waive)
        )


def _rehearse_files(
    migration: Source | Sequence[Source], schema: Source | None, target: Target | int, **how: Any
) -> tuple[Sources, Target, Rehearsal]:
    require_extra("postgres", "A rehearsal", "psycopg", "rattler")
    from aiag.review.rehearsal.deployed import rehearse_files

    target = target if isinstance(target, Target) else Target(target)
    sources = read_sources(migration, schema, pg_version=target.pg_version, **how)
    return sources, target, rehearse_files(sources, target)


def _rehearse_command(
    apply: str,
    target: Target | int,
    with_schema: bool,
    since: str | None = None,
    baseline: str | None = None,
    schema: Source | None = None,
    prelude: Source | None = None,
) -> tuple[Sources, Target, Rehearsal]:
    require_extra("postgres", "A rehearsal", "psycopg", "rattler")
    from aiag.review.apply.rehearse import rehearse_command

    if not apply.strip():
        raise InputError("--apply needs a command, such as 'python manage.py migrate'.")
    if not (since or baseline or schema):
        raise InputError("--apply needs the deployed state: give --since, --baseline or --schema.")
    target = target if isinstance(target, Target) else Target(target)
    scripts = read_schema(schema, prelude, pg_version=target.pg_version)
    sent, rehearsal = rehearse_command(apply, baseline, since, scripts, target, with_schema)
    return sent, target, rehearsal


async def _conclude(
    sources: Sources,
    target: Target,
    rehearsal: Rehearsal,
    panel: "ReviewPanel | None",
    policy: _Policy,
    runner: str | None = None,
) -> Review:
    strict = policy.strict or "objection" in policy.fail_on
    scripts, findings = sources.migrations, policy.apply(rehearsal.findings)
    verdict = verdict_of(findings)
    basis: Basis = "nothing" if verdict == "undecided" else "rehearsal"
    debated: dict[str, Any] = {}
    if panel and any(script.statements for script in scripts):
        from aiag.review.context import as_change  # Slow, and a rehearsal alone needs neither.
        from aiag.review.facts import RehearsalChecker

        change = as_change(scripts, sources.schema, target)
        checker = RehearsalChecker(rehearsal, target.pg_version)
        discussion, debated = await panel._discuss(change, checker, optional=True)
        if verdict == "undecided" and discussion.ruling:
            basis = "opinion"
        if verdict == "safe" and (grounds := objection(discussion)):
            findings += (_objection(grounds, scripts[0].name, strict),)
            verdict, basis = verdict_of(findings), "opinion" if strict else basis
        elif verdict == "safe" and strict and not discussion.ruling:
            verdict, basis = "undecided", "nothing"
        debated["overruled"] = overruled(discussion, verdict, basis)
    return Review(
        verdict=verdict,
        basis=basis,
        files=tuple(dict.fromkeys([*(s.name for s in scripts), *(f.file for f in findings)])),
        findings=tuple(finding for finding in findings if finding.waived is None),
        waived=tuple(finding for finding in findings if finding.waived is not None),
        not_tried=rehearsal.not_tried,
        runner=runner or next((script.runner.name for script in scripts if script.runner), None),
        server_version=rehearsal.server_version,
        observations=rehearsal.observations,
        **debated,
    )


def _objection(text: str, file: str, strict: bool) -> Finding:
    message = "The judge ruled it unsafe, on grounds that the rehearsal cannot check."
    advice = "Have a person weigh the objection."
    finding = Finding.about_file("objection", file, message, f"Unchecked: {text}", advice)
    return finding.model_copy(update={"severity": "error"}) if strict else finding
