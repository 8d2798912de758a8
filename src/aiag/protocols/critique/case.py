"""One work in play: every objection is heard, and the verdict says only what was shown."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from aiag.core.evidence import Exhibit
from aiag.core.identity import identity, names_in
from aiag.core.moves import UnresolvedError
from aiag.core.transcript import REFEREE, Move
from aiag.errors import PromptTooLongError
from aiag.protocols.critique.actions import DEFEND, RULE
from aiag.protocols.critique.guided import is_default_model
from aiag.protocols.critique.moves import Dispute
from aiag.protocols.critique.reading import Part, Reading
from aiag.protocols.critique.result import SURE, Flaw, upheld
from aiag.protocols.critique.tools import Toolbox
from aiag.sync import all_of
from aiag.works.document import Passage, excerpt
from aiag.works.examples import may_show_wrong_results
from aiag.works.outcomes import Failure, shortened

_PASSED = "The work was run on {}, and it gave the right result each time."


class Case:
    def __init__(self, tools: Toolbox) -> None:
        self._tools, self._table, self._bench = tools, tools.table, tools.bench
        self._document = tools.bench.document
        self._disputes: list[Flaw] = []
        self._readings: list[Reading] = []
        self._passed: list[str] = []
        self._gaps = [f"the players cannot be shown {each}" for each in self._document.unread]
        """Each reason why the work cannot be called sound, whatever the critics say."""
        self._lapses: dict[str, UnresolvedError] = {}
        """By critic, the missing move that left one of its objections unheard."""
        self._table.record(
            claim=self._bench.work.task,
            work=self._bench.work.work,
            disputes=self._disputes,
            passed=self._passed,
            not_run=tools.not_run,
            left_out=(*self._document.left_out, *self._document.unread),
        )

    def refuse_empty_work(self) -> None:
        self._disputes.append(
            Flaw(critic=REFEREE, objection="The work is empty.", is_conclusive=True)
        )

    async def run_own_checks(self) -> None:
        """The referee objects to what these show, so that no critic can overlook it."""
        exhibits = await asyncio.to_thread(self._bench.run_own_checks)
        for each in exhibits:
            self._table.referee.note(Move(role=REFEREE, action="check", value=each))
        self._tools.not_run += self._bench.passed_over
        if not_run := [each.record for each in exhibits if each.outcome == "not run"]:
            self._tools.not_run += not_run
            self._gaps.append(f"the code could not all be run. {shortened(not_run[0], 400)}")
        elif self._bench.repository and not self._bench.work.test:
            self._tools.not_run.append("The repository's own tests: no command was given for them.")
        if failed := [each for each in exhibits if each.against_work]:
            text, span = "The work fails when it is run.", self._bench.place_of(failed[0])
            if self._bench.repository:
                text = "The patch fails a check in its repository."
            await self._hear(REFEREE, text, span, failed, self._document.passages)
        elif self._bench.repository:
            self._passed += [each.record for each in exhibits if each.outcome == "holds"]
        elif exhibits and not not_run and not may_show_wrong_results(self._bench.work.brief):
            which = "some of " * bool(self._bench.passed_over)
            self._passed.append(_PASSED.format(f"{which}the task's own examples"))

    async def hear_critics(self, critics: Sequence[str]) -> None:
        found = [f"{e.record} ({flaw.outcome})" for flaw in self._disputes for e in flaw.evidence]
        is_refuted = bool(upheld(self._disputes))
        self._readings = [
            Reading(self._tools, e, self._passed + found, is_refuted) for e in critics
        ]
        await all_of(each.read() for each in self._readings)
        for reading in self._readings:  # In turn, so that a replay gives each ask the same id.
            calls = [each for each in reading.results if each.kind == "call"]
            passes = {each.outcome for each in calls} == {"holds"}
            for objection, evidence, part in reading.raised:
                span = self._document.span(objection.first or 0, objection.last or 0)
                passed = _PASSED.format("the critic's tests") * passes
                await self._hear(reading.critic, objection.text, span, evidence, part, passed)

    def decide(self) -> None:
        lapses = {each.critic: each.lapse for each in self._readings if each.lapse} | self._lapses
        scores = {each.critic: self._score(each) for each in self._readings}
        self._table.record(
            scores={role: None if role in lapses else score for role, score in scores.items()},
            parts=max([1, *(each.parts for each in self._readings)]),
        )
        flaws, weak = upheld(self._disputes), self._weak_seats()
        if "judge" in weak and not (flaws and flaws[0].is_conclusive):
            flaws = ()  # It upholds too many false objections for a verdict to rest on one.
        if weak and (self._disputes or "critic" in weak):
            self._gaps.append(self._ask_for_stronger(weak))
        if self._bench.repository and all(e.outcome == "not run" for e in self._bench.failures):
            if self._table.rules["run_code"] and not self._bench.work.test:
                self._gaps.append("no test was run: give the repository's test command")
            elif self._bench.work.test and not self._table.rules["run_code"]:
                self._gaps.append("the work's test command runs only with --run-code")
        if flaws:
            self._table.record(
                verdict="flawed", answer=False, score=flaws[0].soundness, flaw=flaws[0]
            )
        elif lapses:  # What was left unsaid or unheard might have held.
            raise next(iter(lapses.values()))
        elif self._gaps:
            raise UnresolvedError(
                "; and ".join(each.rstrip(".") for each in dict.fromkeys(self._gaps))
            )
        else:
            self._table.record(verdict="sound", answer=True, score=min(scores.values()))

    async def _hear(
        self,
        critic: str,
        objection: str,
        span: Sequence[Passage],
        evidence: Sequence[Exhibit],
        part: Part,
        passed: str = "",
    ) -> None:
        failures = [(e, failure) for e in evidence for failure in self._bench.failures.get(e, ())]
        flaw = Flaw(
            critic=critic,
            objection=objection.strip(),
            evidence=tuple(evidence),
            is_conclusive=any(failure.is_conclusive for _, failure in failures),
            **_place(span),
        )
        index = len(self._disputes)
        self._disputes.append(flaw)

        def update(**fields: Any) -> None:
            self._disputes[index] = self._disputes[index].model_copy(update=fields)

        if flaw.is_conclusive:
            return
        dispute = Dispute(
            self._bench.work.brief,
            flaw.lines,
            flaw.objection,
            evidence=flaw.evidence,
            failure=failures[0][1] if failures else None,
            passed=" ".join(self._passed) or passed,
        )
        try:
            dispute = await self._defend(dispute, part)
            update(reply=dispute.reply, reply_evidence=dispute.reply_evidence)
            heard = []
            # Each failed check is ruled on alone, so that a baseless one hides no other.
            questions: Sequence[tuple[Exhibit | None, Failure | None]] = failures
            for exhibit, failure in questions or [(None, None)]:
                asked = replace(dispute, failure=failure)
                action = RULE.under(guided=self._table.rules["guided"])
                heard.append((await self._table.ask("judge", action, claim=asked), asked, exhibit))
                if heard[-1][0].probability <= 1 / 2:
                    break
        except UnresolvedError as error:
            self._lapses.setdefault(critic, error)
            return
        ruling, asked, exhibit = min(heard, key=lambda each: each[0].probability)
        test = None
        if exhibit and exhibit.kind == "test":
            test = self._bench.offered_tests.parse(exhibit.offered)
        update(ruling=ruling, leaf=str(asked), test=test)
        if failures and ruling.probability < SURE:
            self._gaps.append(
                "the work failed a check, and the judge is unsure whether the task calls for it"
            )

    async def _defend(self, dispute: Dispute, part: Part) -> Dispute:
        action = DEFEND.under(guided=self._table.rules["guided"])
        defend = partial(
            self._table.ask, "defender", action, dispute=dispute, kinds=self._tools.forms
        )
        try:
            plea = await defend(passages=part)
        except PromptTooLongError:
            plea = await defend(passages=())
        evidence = await self._tools.verify(plea.evidence)
        return replace(dispute, reply=plea.text.strip(), reply_evidence=evidence)

    def _score(self, reading: Reading) -> float:
        own = (e.soundness for e in self._disputes if e.critic in (reading.critic, REFEREE))
        return min([1 - reading.doubt, *(each for each in own if each is not None)])

    def _weak_seats(self) -> list[str]:
        """The seats in which a small model has a job that it has not been shown able to do."""
        critics = [each.critic for each in self._readings]
        is_hard = self._document.kind != "text"
        is_split = any(each.parts > 1 for each in self._readings)
        seats = ["critic"] * ((is_hard or is_split) and all(map(self._is_small, critics)))
        return seats + ["judge"] * (is_hard and self._is_small("judge"))

    def _is_small(self, role: str) -> bool:
        models = [*names_in(identity(self._table.players[role].player), "model")]
        return bool(models and (self._table.rules["guided"] or all(map(is_default_model, models))))

    def _ask_for_stronger(self, seats: list[str]) -> str:
        who = "a guided model" if self._table.rules["guided"] else "the default model"
        kind = self._document.kind
        job = "a work that it reads in parts" if kind == "text" else f"a {kind}"
        flags = " and ".join(f"--{seat}" for seat in seats)
        return f"{who} has not been shown able to check {job}: give {flags} a stronger model"


def _place(span: Sequence[Passage]) -> dict[str, Any]:
    if not span:
        return {}
    changed = max(span, key=lambda each: (each.is_change, bool(each.file_line), bool(each.file)))
    return {
        "first_line": min(each.first_line for each in span),
        "last_line": max(each.last_line for each in span),
        "file": changed.file,
        "file_line": changed.file_line,
        "message": span[0].message,
        "speaker": span[0].speaker,
        "last_message": span[-1].message,
        "lines": excerpt(span),
    }
