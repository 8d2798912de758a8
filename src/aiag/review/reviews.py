"""Review a migration, or any text."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from os import PathLike
from typing import Any, Unpack

from aiag.engine.referee import Referee
from aiag.errors import InputError, NoAnswerError
from aiag.models import LM, Usage
from aiag.players.player import take_seat
from aiag.players.seat import Seat
from aiag.review import verdict as weigh
from aiag.review.context import as_change
from aiag.review.exchange import ROUNDS, Discussion, ReviewDebate, unfinished
from aiag.review.facts import RehearsalChecker
from aiag.review.findings import SEVERITIES, Finding, verdict_of
from aiag.review.rehearsal import rehearse
from aiag.review.rehearsal.results import Rehearsal
from aiag.review.rehearsal.target import Target
from aiag.review.reviewer import ModelReviewer, as_reviewer, family_warnings, name_of
from aiag.review.sql.sources import Source, Sources, gather
from aiag.review.transcript import Change, Checker, Reviewer, ReviewJudge
from aiag.review.verdict import Review
from aiag.runs.claims import Claim
from aiag.runs.runner import LimitOptions, play_stored
from aiag.sync import run_sync

MAX_CHARACTERS = 400_000


class ReviewPanel:
    """Two reviewers and a judge. Each is an `LM`, a model's name, or a plain object.

    With a folder `out`, a review is stored there as a run, keeps to the `limits`, and resumes.
    """

    def __init__(
        self,
        first: LM | str | Reviewer,
        second: LM | str | Reviewer,
        judge: LM | str | ReviewJudge,
        *,
        rounds: int = 2,
        seed: int = 0,
        out: str | PathLike[str] | None = None,
        **limits: Unpack[LimitOptions],
    ) -> None:
        models = {name: LM(name) for name in (first, second, judge) if isinstance(name, str)}
        self.first, self.second, self.judge = (
            models[player] if isinstance(player, str) else player
            for player in (first, second, judge)
        )
        self.rounds, self.seed = ROUNDS.checked("rounds", rounds), seed
        self._out, self._limits = out, limits
        for player, (role, actions) in zip(
            self._players(), ReviewDebate.roles.items(), strict=True
        ):
            take_seat(player, Seat(role, seed), actions)  # Refuses it before any work is done.

    def _players(self) -> list[Any]:
        return [as_reviewer(each, self.seed) for each in (self.first, self.second, self.judge)]

    async def _discuss(
        self, change: Change, checker: Checker | None, spare: bool = False
    ) -> tuple[Discussion, dict[str, Any]]:
        """With `spare`, the verdict can do without the models, so their outage is a warning."""
        if len(change.text) > MAX_CHARACTERS:
            raise InputError(f"Models review at most {MAX_CHARACTERS:,} characters at once.")
        players = dict(zip(ReviewDebate.roles, self._players(), strict=True))
        debate = ReviewDebate([*players.values()], self.rounds, change, checker, spare)
        debate.seed, claim = self.seed, Claim(claim=change.question, context=change.text.strip())
        try:
            discussion = await play_stored(debate, claim, self._out, **self._limits)
        except NoAnswerError as error:
            if not spare:
                raise
            nothing = Referee(self.seed).closing(str(error))
            discussion = Discussion(claim=change.question, lapses=(unfinished(error),), **nothing)
        return discussion, {
            "seats": {role: name_of(player) for role, player in players.items()},
            "first_reads": [turn for turn in discussion.turns if turn.round == 0],
            "exchange": [turn for turn in discussion.turns if turn.round > 0],
            "premises": [premise for premise in discussion.premises if not premise.disputed],
            "disputed": [premise for premise in discussion.premises if premise.disputed],
            "ruling": discussion.ruling,
            "warnings": [*discussion.lapses, *family_warnings(*players.values())],
            "cost": {
                role: cost.model_dump(include={*Usage.model_fields})
                for role, cost in discussion.cost.items()
                if isinstance(players[role], ModelReviewer)
            },
        }


def review_text(
    text: str,
    question: str,
    panel: ReviewPanel,
    *,
    checker: Checker | None = None,
    name: str = "text",
) -> Review:
    """Review a diff, a plan or any other text. Only a checker can settle its premises."""
    return run_sync(areview_text(text, question, panel, checker=checker, name=name))


async def areview_text(
    text: str,
    question: str,
    panel: ReviewPanel,
    *,
    checker: Checker | None = None,
    name: str = "text",
) -> Review:
    if not (text.strip() and question.strip()):
        raise InputError(f"There is nothing to review: {name} or the question is empty.")
    discussion, told = await panel._discuss(Change(text=text, question=question), checker)
    verdict, basis = weigh.decide_by_checks(discussion)
    overruled = tuple(weigh.overruled(discussion, verdict, basis))
    return Review(verdict=verdict, basis=basis, files=(name,), overruled=overruled, **told)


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
