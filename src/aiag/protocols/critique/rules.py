"""The rules of a critique."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from aiag.actions import JUDGE
from aiag.actions.speech import first_words
from aiag.core.evidence import Evidence, Exhibit
from aiag.core.identity import source_of
from aiag.core.moves import ForfeitError, UnresolvedError
from aiag.core.options import Option
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.errors import InputError, PromptTooLongError, require_extra
from aiag.exhibits.calls import CallEvidence
from aiag.protocols.critique.actions import CRITICISE, DEFEND, MOST_EXHIBITS, PREPARE
from aiag.protocols.critique.moves import Dispute, Offer, Plan
from aiag.protocols.critique.result import CritiqueResult, Flaw
from aiag.protocols.debate import Debate
from aiag.registry import EVIDENCE
from aiag.subjects import Work
from aiag.subjects.passages import Passage, in_parts, passages_of, span_of
from aiag.sync import all_of

WORDS = 80
MOST_TESTS = 10
OFFER_CHARACTERS = 500
_A_PART = "That is one part of a longer work. What it lacks may be in another."

Part = tuple[Passage, ...]


class Critique(Debate[CritiqueResult]):
    """`critic` may be a list of players, which are best taken from different model families."""

    protocol = "critique"
    roles = {"critic": (CRITICISE,), "defender": (DEFEND,), "judge": (JUDGE,)}
    several = "critic"
    result_type = CritiqueResult
    subjects = (Work,)
    run_code = Option(False, "Let the referee call the work's Python functions, in a sandbox.")
    part_size = Option(20_000, "Most characters that a critic reads at once.", least=1_000)
    evidence_kinds = Option("", "Further kinds of evidence, each as FILE.py:NAME, with commas.")
    rubric = Option("", "What a piece of work must do to pass.", is_prose=True)

    async def play(self, table: Table) -> None:
        work = table.claim.with_rubric(self.rubric)
        kinds = [each for kind in self._kinds if (each := kind(work, table.context)).applies()]
        case = _Case(table, work, kinds, self.part_size)
        critics = [role for role in self.roles if role.startswith("critic")]
        table.record(claim=work.task, work=work.work, disputes=case.disputes, not_run=case.not_run)
        if self.run_code and not case.functions:
            case.not_run.append("The work defines no Python function that could be called.")
        await all_of(map(case.examine, critics))
        case.disputes.sort(key=lambda flaw: critics.index(flaw.critic))
        lapses = {role: case.lapses[role] for role in critics if role in case.lapses}
        soundness = {each.critic: each.ruling.probability for each in case.disputes if each.ruling}
        scores = {role: None if role in lapses else soundness.get(role, 1.0) for role in critics}
        table.record(scores=scores)
        score = min(soundness.values(), default=1.0)
        if score > 1 / 2 and lapses:  # What one critic left unsaid might have held.
            raise next(iter(lapses.values()))
        table.record(score=score, answer=score > 1 / 2, verdict="sound")
        if score <= 1 / 2:
            worst = next(each for each in case.disputes if soundness.get(each.critic) == score)
            table.record(verdict="flawed", flaw=worst)

    def _prepare(self) -> None:
        if self.run_code:
            require_extra("sandbox", "Running a work's code", "pydantic_monty")
        names = [*EVIDENCE.targets, *filter(str.strip, self.evidence_kinds.split(","))]
        self._kinds: list[type[Evidence]] = []
        for name in names:
            kind = EVIDENCE.load(name)
            if not (inspect.isclass(kind) and issubclass(kind, Evidence)) or not (
                hasattr(kind, "kind") and kind.form and not inspect.isabstract(kind)
            ):
                raise InputError(f"{name} must be an Evidence with kind, form and verify()")
            if self.run_code or not issubclass(kind, CallEvidence):
                self._kinds.append(kind)

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        added = [kind for kind in self._kinds if not kind.__module__.startswith("aiag.")]
        sources = {kind.kind: source_of(kind) for kind in added}
        return super()._rules(subject) | ({"added_evidence": sources} if added else {})


class _Prepared(NamedTuple):
    notes: str = ""
    answer: str = ""
    """The critic's own."""
    tested: tuple[Exhibit, ...] = ()
    """What the work passed, and the first test that it failed."""


class _Case:
    """One work in play."""

    def __init__(self, table: Table, work: Work, kinds: list[Evidence], part_size: int) -> None:
        self._table, self._task = table, work.brief
        self._parts = list(in_parts(passages_of(work.work), part_size))
        self._passage_count = sum(map(len, self._parts))
        self._kinds = {each.kind: each for each in kinds}
        self._forms = {each.kind: each.form for each in kinds}
        calls = next((each for each in kinds if isinstance(each, CallEvidence)), None)
        self.functions = calls.functions if calls else ()
        self._examples = calls.examples[:MOST_TESTS] if calls else []
        self.disputes: list[Flaw] = []
        self.not_run: list[str] = []
        self.lapses: dict[str, UnresolvedError] = {}
        """What cut a critic's dispute short."""

    async def examine(self, critic: str) -> None:
        """From this critic's first reading to the ruling."""
        try:
            prepared = await self._prepare(critic)
            found = [e for part in self._parts for e in await self._read(critic, part, prepared)]
            if found:
                await self._hear(*max(found, key=_strength))
        except UnresolvedError as error:
            self.lapses[critic] = error

    async def _prepare(self, critic: str) -> _Prepared:
        if not self._table.can_ask(critic, PREPARE):
            return _Prepared()
        examples = await self._verify(Offer(kind="call", text=each) for each in self._examples)
        plan = Plan() if any(each.against_work for each in examples) else await self._plan(critic)
        own = (each for each in plan.evidence[:MOST_TESTS] if each.text not in self._examples)
        tests = await self._verify(own)
        failed = [each for each in (*examples, *tests) if each.against_work][:1]
        passed = _passed(examples, "the task's own examples") or _passed(
            tests, "the critic's tests"
        )
        shown = (*passed, *failed)
        notes = [f"Before you read the work, you wrote:\n{plan.solution}"] if plan.solution else []
        notes += [f"Checked: {each.record}" for each in shown]
        return _Prepared("\n".join(notes), plan.answer, shown)

    async def _plan(self, critic: str) -> Plan:
        view: dict[str, Any] = {"task": self._task, "functions": self.functions}
        action = PREPARE.under(has_examples=bool(self._examples))
        try:
            return await self._table.ask(critic, action, read=None, **view)
        except ForfeitError:  # It can still read the work.
            return Plan()

    async def _read(
        self, critic: str, part: Part, prepared: _Prepared
    ) -> list[tuple[Flaw, Part, float]]:
        """The objection to this part, or to each half if the critic cannot read so much."""
        notes, answer, tested = prepared
        if len(part) < self._passage_count:
            notes, answer = f"{notes}\n{_A_PART}".strip(), ""
        action = CRITICISE.under(answer=answer, has_failed=any(e.against_work for e in tested))
        view: dict[str, Any] = {
            "task": self._task,
            "passages": part,
            "notes": notes,
            "kinds": self._forms,
        }
        try:
            said = await self._table.ask(critic, action, **view)
        except PromptTooLongError:
            if not (middle := len(part) // 2):
                raise
            halves = part[:middle], part[middle:]
            return [e for half in halves for e in await self._read(critic, half, prepared)]
        if said is None:
            return []
        span = span_of(part, said.first, said.last)
        evidence = dict.fromkeys([*tested, *await self._verify(said.evidence[:MOST_EXHIBITS])])
        flaw = Flaw(
            critic=critic,
            first_line=min((each.first_line for each in span), default=None),
            last_line=max((each.last_line for each in span), default=None),
            lines="\n".join(each.text for each in span),
            objection=first_words(WORDS, said.text.strip()),
            evidence=tuple(evidence),
        )
        return [(flaw, part, said.confidence)]

    async def _hear(self, flaw: Flaw, part: Part, _: float) -> None:
        place = len(self.disputes)
        self.disputes.append(flaw)
        dispute = Dispute(self._task, flaw.lines, flaw.objection, evidence=flaw.evidence)
        defend = partial(self._table.ask, "defender", DEFEND, dispute=dispute)
        try:
            plea = await defend(passages=part, kinds=self._forms)
        except PromptTooLongError:
            plea = await defend(passages=(), kinds=self._forms)
        reply, answered = first_words(WORDS, plea.text), await self._verify(plea.evidence)
        flaw = self.disputes[place] = flaw.model_copy(
            update={"reply": reply, "reply_evidence": answered}
        )
        dispute = replace(dispute, reply=reply, reply_evidence=answered)
        ruling = await self._table.ask("judge", JUDGE, claim=dispute)
        self.disputes[place] = flaw.model_copy(update={"leaf": str(dispute), "ruling": ruling})

    async def _verify(self, offers: Iterable[Offer]) -> tuple[Exhibit, ...]:
        exhibits = []
        for offer in dict.fromkeys(offers):
            text = offer.text[:OFFER_CHARACTERS].strip()
            if kind := self._kinds.get(offer.kind):
                exhibit = await self._table.verify(kind, text)
            else:
                why = "The referee takes no such evidence here."
                exhibit = Exhibit(kind=offer.kind[:40], offered=text, outcome="not run", record=why)
            exhibits.append(exhibit)
            if exhibit.outcome == "not run" and offer.kind == CallEvidence.kind:
                self.not_run.append(f"{text}: {exhibit.record}")
        return tuple(exhibits)


def _passed(tests: Sequence[Exhibit], name: str) -> tuple[Exhibit, ...]:
    """The judge must hear what speaks for the work too, or it believes any objection."""
    if {each.outcome for each in tests} != {"holds"}:
        return ()
    record = f"The work was run on {name}, and it gave the right result each time."
    return (Exhibit(kind=tests[0].kind, offered=name, outcome="holds", record=record),)


def _strength(found: tuple[Flaw, Part, float]) -> tuple[bool, float]:
    flaw, _, confidence = found
    return any(each.against_work for each in flaw.evidence), confidence
