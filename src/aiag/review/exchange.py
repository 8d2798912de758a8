"""The protocol of a review: first reads, an exchange, checks of its premises, and a ruling."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, TypeVar

from aiag.core.action import Action
from aiag.core.evidence import Evidence, Exhibit
from aiag.core.identity import identity
from aiag.core.moves import ForfeitError
from aiag.core.options import Option
from aiag.core.outline import Outline
from aiag.core.result import Result
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.errors import NoAnswerError
from aiag.protocols.debate import Debate
from aiag.records import validated
from aiag.review.actions import ARGUE, READ, RULE
from aiag.review.transcript import Check, Checker, Premise, ReviewTurn, Ruling, Side
from aiag.subjects import Change
from aiag.sync import all_of, awaited

T = TypeVar("T")

REVIEWERS = ("first reviewer", "second reviewer")
ATTEMPTS = 2
ROUNDS = Option(2, least=0, most=10)


class Discussion(Result):
    """`answer` is whether the judge ruled the change safe. A checked fact may overrule that."""

    protocol: Literal["review"] = "review"
    turns: tuple[ReviewTurn, ...] = ()
    premises: tuple[Premise, ...] = ()
    checks: tuple[Check, ...] = ()
    ruling: Ruling | None = None
    lapses: tuple[str, ...] = ()
    """A player whose reply cannot be read loses that turn."""

    def to_outline(self) -> Outline:
        status = {premise.text: premise.status for premise in self.premises}
        root = Outline(self.claim, on_path=True)
        for turn in self.turns:
            premises = [
                Outline(p, notes=[status.get(p.strip(), "repeated")]) for p in turn.premises
            ]
            root.children.append(
                Outline(f"{turn.reviewer}: {turn.text}", False, [turn.side], premises)
            )
        return root

    def summarise(self) -> tuple[str, str]:
        ruled = f"ruled it {self.ruling.verdict}" if self.ruling else "gave no ruling"
        caveat = "The review's own verdict puts checked facts before this."
        return f"The judge {ruled}.", " ".join([caveat, *self.lapses])


class ReviewDebate(Debate[Discussion]):
    """With `optional`, an outage of the models is a warning and not an error."""

    protocol = "review"
    roles = {**dict.fromkeys(REVIEWERS, (READ, ARGUE)), "judge": (RULE,)}
    subjects = (Change,)
    result_type = Discussion
    rounds = ROUNDS

    def __init__(
        self, players: Sequence[Any], rounds: int, checker: Checker | None, optional: bool
    ) -> None:
        super().__init__(*players, rounds, attempts=ATTEMPTS)
        self._checker, self._optional = checker, optional

    async def play(self, table: Table) -> None:
        talk = Conversation(table, table.claim, REVIEWERS)
        table.record(claim=table.claim.question, context=table.claim.text.strip())
        table.record(turns=talk.turns, lapses=talk.lapses)
        try:
            # Neither sees the other's first read: a model adopts the errors that it is shown.
            talk.turns += filter(None, await all_of(map(talk.read, REVIEWERS)))
            for number in range(1, self.rounds + 1):
                for role in REVIEWERS:
                    await talk.argue(role, number)
            premises, checks = await self._settle(table, talk.turns)
            table.record(premises=premises, checks=checks)
            seen = {"turns": tuple(talk.turns), "premises": tuple(premises)}
            if ruling := await talk.move("judge", RULE, "gave no ruling", **seen):
                safe = ruling.verdict == "safe"
                table.record(ruling=ruling, answer=safe, score=ruling.probability)
        except NoAnswerError as error:
            if not self._optional:
                raise
            talk.lapses.append(unfinished(error))

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        return super()._rules(subject) | {"checker": self._checker and identity(self._checker)}

    async def _settle(
        self, table: Table, turns: Sequence[ReviewTurn]
    ) -> tuple[list[Premise], list[Check]]:
        stated: dict[str, list[tuple[str, ReviewTurn]]] = {}
        for turn in turns:
            for text in turn.premises:
                if _key(text):
                    stated.setdefault(_key(text), []).append((text.strip(), turn))
        evidence = PremiseEvidence(table.claim, self._checker)
        for uses in stated.values():
            await table.verify(evidence, uses[0][0])
        made = [*evidence.checks.values()]
        outcomes = {(check.topic, check.holds) for check in made if check.topic}
        denied = {
            _key(text)
            for turn in turns
            for text in turn.disputes
            if _key(text) not in map(_key, turn.premises)  # To deny and assert it is no dispute.
        }
        premises = []
        for key, uses in stated.items():
            check = evidence.checks.get(key)
            contradicted = check is not None and (check.topic, not check.holds) in outcomes
            premises.append(
                Premise(
                    text=uses[0][0],
                    held_by=tuple(dict.fromkeys(turn.reviewer for _, turn in uses)),
                    sides=tuple(dict.fromkeys(turn.side for _, turn in uses)),
                    disputed=key in denied or contradicted,
                    status="unchecked" if not check else "confirmed" if check.holds else "refuted",
                    evidence=check.evidence if check else None,
                )
            )
        return premises, made


class PremiseEvidence(Evidence):
    """A reviewer's premise, which a checker such as the rehearsal may settle."""

    kind = "premise"
    is_quick = True

    def __init__(self, change: Change, checker: Checker | None) -> None:
        super().__init__(change)
        self._change, self._checker = change, checker
        self.checks: dict[str, Check] = {}
        """All that the checker said of each premise that it settled."""

    async def verify(self, offered: str) -> Exhibit:
        said = await awaited(self._checker(self._change, offered)) if self._checker else None
        if said is None:
            return self.exhibit(offered, "not run", "No checker can settle it.")
        check = self.checks[_key(offered)] = validated(Check, said, "The checker's answer")
        return self.exhibit(offered, "holds" if check.holds else "fails", check.evidence)


class Conversation:
    """The turns of two reviewers on one change."""

    def __init__(self, table: Table, change: Change, reviewers: Sequence[str]) -> None:
        self._table, self._change, self._reviewers = table, change, reviewers
        self.turns: list[ReviewTurn] = []
        self.lapses: list[str] = []

    async def read(self, role: str) -> ReviewTurn | None:
        if (said := await self.move(role, READ, "gave no first read")) is None:
            return None
        return ReviewTurn(
            reviewer=role, round=0, side=said.verdict, text=said.reason, premises=said.premises
        )

    async def argue(self, role: str, number: int) -> None:
        """Each keeps its own view if they differ. Else the first argues safe."""
        swapped = [turn.side for turn in self.turns if turn.round == 0] == ["unsafe", "safe"]
        side: Side = "safe" if (role == self._reviewers[0]) != swapped else "unsafe"
        seen = {"side": side, "turns": tuple(self.turns)}
        if said := await self.move(role, ARGUE, f"lost round {number}", **seen):
            self.turns.append(ReviewTurn(reviewer=role, round=number, side=side, **said))

    async def move(self, role: str, action: Action[T], lapse: str, **view: Any) -> T | None:
        read = partial(validated, action.schema, where=f"The {role}'s {action}()")
        try:
            move: T = await self._table.ask(role, action, read=read, change=self._change, **view)
        except ForfeitError as error:
            self.lapses.append(f"The {role} {lapse}. {error.problem}")
            return None
        return move


def unfinished(error: Exception) -> str:
    return f"The models did not finish their review. {error}"


def _key(premise: str) -> str:
    return re.sub(r"\s+", " ", premise).strip(" .").casefold()
