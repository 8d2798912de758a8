"""Review a PostgreSQL migration: rehearse it, then let the panel argue over it."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from aiag.errors import InputError
from aiag.review import verdict as weigh
from aiag.review.context import as_change
from aiag.review.facts import RehearsalChecker
from aiag.review.findings import SEVERITIES, Finding, verdict_of
from aiag.review.rehearsal import rehearse
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.reviews import ReviewPanel
from aiag.review.sql.sources import Source, Sources, gather
from aiag.review.verdict import Review
from aiag.sync import run_sync


def review_migration(
    migration: Source | Sequence[Source],
    schema: Source | None,
    target: Target | int,
    panel: ReviewPanel | None = None,
    *,
    since: str | None = None,
    transaction: bool | None = None,
    strict: bool = False,
    fail_on: Collection[str] = (),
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
    fail_on: kinds of warning or advice that make it unsafe too, such as "drop".
    runner: the tool that runs the files, such as "dbmate"; by default, it is detected.
    prelude: SQL to run before the schema, for what the migrations take for granted.
    placeholders: the values of `${name}`, `{{ .name }}` and psql's `:name`.
    """
    how = {"runner": runner, "placeholders": placeholders, "prelude": prelude}
    done = _rehearse(
        migration, schema, target, fail_on, since=since, transaction=transaction, **how
    )
    return run_sync(_conclude(*done, panel, strict or "objection" in fail_on))


async def areview_migration(
    migration: Source | Sequence[Source],
    schema: Source | None,
    target: Target | int,
    panel: ReviewPanel | None = None,
    *,
    strict: bool = False,
    fail_on: Collection[str] = (),
    **how: Any,
) -> Review:
    """Takes the arguments of `review_migration`."""
    done = await asyncio.to_thread(_rehearse, migration, schema, target, fail_on, **how)
    return await _conclude(*done, panel, strict or "objection" in fail_on)


def _rehearse(
    migration: Source | Sequence[Source],
    schema: Source | None,
    target: Target | int,
    fail_on: Collection[str],
    **how: Any,
) -> tuple[Sources, Target, Rehearsal]:
    mild = [kind for kind, severity in SEVERITIES.items() if severity in {"warning", "advice"}]
    if not set(fail_on) <= set(mild):
        raise InputError(f"--fail-on takes a list of these kinds: {', '.join(mild)}.")
    target = target if isinstance(target, Target) else Target(target)
    sources = gather(migration, schema, pg_version=target.pg_version, **how)
    rehearsal = rehearse(sources, target)
    findings = tuple(
        finding.model_copy(update={"severity": "error"}) if finding.kind in fail_on else finding
        for finding in rehearsal.findings
    )
    return sources, target, rehearsal.model_copy(update={"findings": findings})


async def _conclude(
    sources: Sources, target: Target, rehearsal: Rehearsal, panel: ReviewPanel | None, strict: bool
) -> Review:
    scripts, findings = sources.migrations, rehearsal.findings
    basis: weigh.Basis = "nothing" if rehearsal.verdict == "undecided" else "rehearsal"
    verdict = rehearsal.verdict
    told: dict[str, Any] = {}
    if panel and any(script.statements for script in scripts):
        change = as_change(scripts, sources.schema, target)
        checker = RehearsalChecker(rehearsal, target.pg_version)
        discussion, told = await panel._discuss(change, checker, spare=True)
        if verdict == "undecided" and discussion.ruling:
            basis = "opinion"
        if verdict == "safe" and (objection := weigh.objection(discussion)):
            findings += (_objection(objection, scripts[0].name, strict),)
            verdict, basis = verdict_of(findings), "opinion" if strict else basis
        elif verdict == "safe" and strict and not discussion.ruling:
            verdict, basis = "undecided", "nothing"
        told["overruled"] = weigh.overruled(discussion, verdict, basis)
    return Review(
        verdict=verdict,
        basis=basis,
        files=tuple(script.name for script in scripts),
        findings=tuple(finding for finding in findings if finding.waived is None),
        waived=tuple(finding for finding in findings if finding.waived is not None),
        not_tried=rehearsal.not_tried,
        runner=next((script.runner.name for script in scripts if script.runner), None),
        server_version=rehearsal.server_version,
        observations=rehearsal.observations,
        **told,
    )


def _objection(text: str, file: str, strict: bool) -> Finding:
    return Finding(
        kind="objection",
        severity="error" if strict else "warning",
        file=file,
        line=1,
        statement="",
        message="The judge ruled it unsafe, on grounds that the rehearsal cannot check.",
        evidence=f"Unchecked: {text}",
        safe_way="Have a person weigh the objection.",
    )
