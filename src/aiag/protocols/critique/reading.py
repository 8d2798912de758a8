"""One critic's reading of a work, from its plan to its objections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from aiag.core.evidence import Exhibit
from aiag.core.moves import ForfeitError, UnresolvedError
from aiag.core.subject import mark_later_lines
from aiag.errors import PromptTooLongError
from aiag.protocols.critique.actions import CRITICISE, MAX_OFFERS, PREPARE
from aiag.protocols.critique.moves import Objection, Offer, Plan
from aiag.protocols.critique.tools import Toolbox
from aiag.works.document import Passage, size_of

Part = Sequence[Passage]

_RESULT = {"result": "the number of a result that you were shown, to use it as evidence"}
_A_PART = "That is one part of a longer work. Use `search` and `read` to look at the rest."


class Raised(NamedTuple):
    objection: Objection
    evidence: tuple[Exhibit, ...]
    part: Part


@dataclass
class Reading:
    tools: Toolbox
    critic: str
    known: list[str]
    """What the referee has found on its own."""
    is_refuted: bool
    """One of the referee's own objections was upheld."""
    raised: list[Raised] = field(default_factory=list)
    results: list[Exhibit] = field(default_factory=list)
    """What its requests gave."""
    doubt: float = 0.0
    parts: int = 0
    lapse: UnresolvedError | None = None
    """What cut it short."""
    _plan: Plan = field(default_factory=Plan)

    async def read(self) -> None:
        passages, size = self.tools.bench.document.passages, self.tools.table.rules["part_size"]
        try:
            await self._prepare()
            for part in _in_parts(passages, size) if size else [passages]:
                await self._read_or_halve(part)
        except UnresolvedError as error:
            self.lapse = error

    async def _prepare(self) -> None:
        table, bench = self.tools.table, self.tools.bench
        needs_plan = bench.document.kind == "text" and not self.is_refuted
        if not (needs_plan and table.can_ask(self.critic, PREPARE)):
            return
        functions = bench.functions if "call" in self.tools.forms else ()
        action = PREPARE.under(has_examples=bool(bench.examples), guided=table.rules["guided"])
        try:
            self._plan = await table.ask(
                self.critic, action, task=bench.work.brief, functions=functions
            )
        except ForfeitError:  # It can still read the work.
            return
        self.results += await self.tools.verify(self._plan.evidence[:MAX_OFFERS])

    async def _read_or_halve(self, part: Part) -> None:
        try:
            await self._take_turns(part)
        except PromptTooLongError:
            if not (middle := len(part) // 2):
                raise
            await self._read_or_halve(part[:middle])
            await self._read_or_halve(part[middle:])
        else:
            self.parts += 1

    async def _take_turns(self, part: Part) -> None:
        table, bench = self.tools.table, self.tools.bench
        is_whole = len(part) == len(bench.document.passages)
        first = 0 if is_whole else len(self.results)  # A part is shown only its own results.
        for turns_left in reversed(range(table.rules["turns"] + 1)):
            shown = [*enumerate(self.results, 1)][first:]
            action = CRITICISE.under(
                guided=table.rules["guided"],
                turns_left=turns_left,
                whole=bench.document.passages,
                answer=self._plan.answer * is_whole,
                results=[each for _, each in shown],
                has_objected=self.is_refuted or any(each.part is part for each in self.raised),
                is_refuted=self.is_refuted,
            )
            said = await table.ask(
                self.critic,
                action,
                task=bench.work.brief,
                passages=part,
                notes=self._notes(shown, is_whole),
                kinds=self.tools.forms | (_RESULT if shown else {}),
            )
            for objection in said.objections:
                if all(objection != each.objection for each in self.raised):
                    evidence = await self.tools.verify(map(self._resolved, objection.evidence))
                    self.raised.append(Raised(objection, evidence, part))
            if not said.requests:
                if not (action.terms["has_objected"] or said.objections):
                    self.doubt = max(self.doubt, said.doubt)
                return
            self.results += await self.tools.verify(said.requests)

    def _resolved(self, offer: Offer) -> Offer:
        """Evidence may name an earlier result, so that a long test need not be written twice."""
        number = offer.text.strip(" []#")
        if offer.kind != "result" or number not in map(str, range(1, len(self.results) + 1)):
            return offer
        earlier = self.results[int(number) - 1]
        return Offer(kind=earlier.kind, text=earlier.offered)

    def _notes(self, results: list[tuple[int, Exhibit]], is_whole: bool) -> str:
        solution = self._plan.solution
        notes = [f"Before you read the work, you wrote:\n{solution}"] if solution else []
        notes += [f"Checked: {mark_later_lines(each)}" for each in self.known]
        for number, each in results:
            offered = f"{each.kind} {mark_later_lines(each.offered)}"
            notes += [
                f"Result {number}, of your {offered}",
                f"Checked: {mark_later_lines(each.record)}",
            ]
        notes += [f"You have objected: {mark_later_lines(e.objection.text)}" for e in self.raised]
        return "\n".join([*notes, *[_A_PART] * (not is_whole)])


def _in_parts(passages: Part, size: int) -> Iterator[Part]:
    start = length = 0
    for index, passage in enumerate(passages):
        if length and length + size_of([passage]) > size:
            yield passages[start:index]
            start, length = index, 0
        length += size_of([passage])
    yield passages[start:]
