"""The first reads, the exchange, and the premises that come out of them."""

import asyncio
import re
from collections.abc import Sequence

from aiag.errors import InputError
from aiag.records import validated
from aiag.review.seats import Seat, UnusableReply, answered
from aiag.review.transcript import (
    Argument,
    Change,
    Check,
    Checker,
    Opinion,
    Premise,
    Ruling,
    Side,
    Turn,
)

MAX_ROUNDS = 10


class Discussion:
    """A reviewer whose reply cannot be read loses that turn, and `lapses` says so."""

    def __init__(self, change: Change, reviewers: Sequence[Seat]) -> None:
        self.change, self.reviewers = change, reviewers
        self.turns: list[Turn] = []
        self.premises: list[Premise] = []
        self.checks: list[Check] = []
        self.ruling: Ruling | None = None
        self.lapses: list[str] = []

    async def hold(self, rounds: int, checker: Checker | None, judge: Seat) -> None:
        # Neither sees the other's first read: a model adopts the errors that it is shown.
        reads = await asyncio.gather(*map(self._read, self.reviewers))
        self.turns += filter(None, reads)
        for number in range(1, rounds + 1):
            for seat in self.reviewers:
                await self.argue(seat, number)
        await self._settle(checker)
        try:
            given = (self.change, tuple(self.turns), tuple(self.premises))
            self.ruling = await judge.ask(Ruling, "rule", *given)
        except UnusableReply as error:
            self.lapses.append(f"The judge gave no ruling. {error}")

    async def argue(self, seat: Seat, number: int) -> None:
        side = self._side(seat)
        try:
            said = await seat.ask(Argument, "argue", self.change, side, tuple(self.turns))
        except UnusableReply as error:
            self.lapses.append(f"The {seat.role} lost round {number}. {error}")
        else:
            self.turns.append(Turn(reviewer=seat.role, round=number, side=side, **said))

    async def _read(self, seat: Seat) -> Turn | None:
        try:
            said = await seat.ask(Opinion, "read", self.change)
        except UnusableReply as error:
            self.lapses.append(f"The {seat.role} gave no first read. {error}")
            return None
        return Turn(
            reviewer=seat.role, round=0, side=said.verdict, text=said.reason, premises=said.premises
        )

    def _side(self, seat: Seat) -> Side:
        """Each keeps its own view if they differ. Else the first argues safe."""
        swapped = [turn.side for turn in self.turns if turn.round == 0] == ["unsafe", "safe"]
        return "safe" if (seat is self.reviewers[0]) != swapped else "unsafe"

    async def _settle(self, checker: Checker | None) -> None:
        stated: dict[str, list[tuple[str, Turn]]] = {}
        for turn in self.turns:
            for text in turn.premises:
                if _key(text):
                    stated.setdefault(_key(text), []).append((text.strip(), turn))
        checks = {key: await self._check(checker, uses[0][0]) for key, uses in stated.items()}
        self.checks = [check for check in checks.values() if check]
        outcomes = {(check.topic, check.holds) for check in self.checks if check.topic}
        denied = {
            _key(text)
            for turn in self.turns
            for text in turn.disputes
            if _key(text) not in map(_key, turn.premises)  # To deny and assert it is no dispute.
        }
        for key, uses in stated.items():
            check = checks[key]
            contradicted = check is not None and (check.topic, not check.holds) in outcomes
            self.premises.append(
                Premise(
                    text=uses[0][0],
                    held_by=tuple(dict.fromkeys(turn.reviewer for _, turn in uses)),
                    sides=tuple(dict.fromkeys(turn.side for _, turn in uses)),
                    disputed=key in denied or contradicted,
                    status="unchecked" if not check else "confirmed" if check.holds else "refuted",
                    evidence=check.evidence if check else None,
                )
            )

    async def _check(self, checker: Checker | None, premise: str) -> Check | None:
        said = await answered(checker(self.change, premise)) if checker else None
        return None if said is None else validated(Check, said, "The checker's answer")


def check_rounds(rounds: int) -> None:
    if not 0 <= rounds <= MAX_ROUNDS:
        raise InputError(f"The number of rounds must be from 0 to {MAX_ROUNDS}.")


def _key(premise: str) -> str:
    return re.sub(r"\s+", " ", premise).strip(" .").casefold()
