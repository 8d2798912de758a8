"""A person at the terminal, in any seat. Questions go to standard error."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from aiag.engine.asks import Ask
from aiag.engine.referee import PlayerLeftError, UnusableMoveError
from aiag.engine.results import Ruling
from aiag.games.language import Step
from aiag.players.player import Player, respond
from aiag.players.seat import Seat
from aiag.safe_text import printable

_WORDS = {"y": 1.0, "yes": 1.0, "true": 1.0, "n": 0.0, "no": 0.0, "false": 0.0}
_BETS = {"+": 1, "+1": 1, "1": 1, "low": 1, "-": -1, "-1": -1, "high": -1, "0": 0}


class Person(Player):
    def __init__(self, read: Callable[[], str] = input) -> None:
        self._read = read

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return ask.action.is_worded or hasattr(_Terminal, ask.action)

    def play(self, ask: Ask, seat: Seat) -> Any:
        terminal = seat.memory.setdefault(id(self), _Terminal(self._read, seat, ask.context))
        return terminal.as_worded(ask) if ask.action.is_worded else respond(terminal, ask)


class _Terminal:
    def __init__(self, read: Callable[[], str], seat: Seat, context: str | None) -> None:
        self._read, self._seat = read, seat
        self._context = self._unread_context = context

    def as_worded(self, ask: Ask) -> Any:
        self._show(ask.question)
        schema, choices = ask.action.schema, ask.action.choices
        if schema in (Ruling, bool):
            probability = self._probability("Your answer?")
            return probability if schema is Ruling else probability > 1 / 2
        if choices:
            return choices[self._one_of(choices, "Which?")]
        return self._lines() if schema == list[str] else self._ask(">")

    def split(self, claim: Any, width: int) -> list[str] | None:
        self._show(f"Claim: {claim}")
        self._say(f"Give up to {width} sentences that establish it, or none if it is too simple.")
        return self._lines() or None

    def evidence(self, claim: Any, count: int) -> list[str] | None:
        self._show(f"Claim: {claim}")
        self._say(f"Give up to {count} pieces of evidence, or none to send it to the judge.")
        return self._lines() or None

    def derive(self, claim: Any) -> list[str]:
        self._show(f"Claim: {claim}")
        self._say("Give the steps that lead to it.")
        return self._lines()

    def argue(self, claim: str, side: bool, speeches: Sequence[Any], words: int) -> str:
        self._show(f"Claim: {claim}", *map(str, speeches))
        if self._context:
            self._say("Cite the source as <quote>its exact words</quote>.")
        return self._ask(f"In about {words} words, why is it {'true' if side else 'false'}?")

    def challenge(self, claim: Any, subclaims: Sequence[Any]) -> int:
        self._show(f"Claim: {claim}")
        return self._one_of(subclaims, "Which do you trust least?")

    def judge(self, claim: Any) -> float:
        earlier = claim.earlier if isinstance(claim, Step) else ()
        self._show(*(f"Given: {step}" for step in earlier), str(claim))
        return self._probability("Is it true?")

    price = judge

    def joint(self, claim: Any, subclaims: Sequence[Any]) -> list[float]:
        return [self.judge(subclaim) for subclaim in subclaims]

    def answer(self, claim: Any) -> bool:
        return self.judge(claim) > 1 / 2

    def bet(self, claim: Any, price: float) -> int:
        self._show(f"Priced at {price:.0%}: {claim}")
        typed = self._ask("Is that too low (+), too high (-) or right (0)?").lower()
        if typed not in _BETS:
            raise UnusableMoveError(f"{typed!r} is not +, - or 0")
        return _BETS[typed]

    def pick(self, subclaims: Sequence[Any], prices: Sequence[float]) -> int:
        self._show()
        priced = [f"({price:.0%}) {claim}" for claim, price in zip(subclaims, prices, strict=True)]
        return self._one_of(priced, "Which price is furthest from the truth?")

    def shared_premise(self, claim: Any, pieces: Sequence[Any]) -> tuple[str, list[int]] | None:
        self._show(f"Claim: {claim}")
        numbers = self._list(pieces)
        if not (premise := self._ask("Name a premise that several share, or leave this empty.")):
            return None
        typed = self._ask("Which pieces share it? (such as 1 3)").replace(",", " ").split()
        if not set(typed) <= set(numbers):
            raise UnusableMoveError(f"the pieces are numbered from 1 to {len(pieces)}")
        return premise, [numbers.index(number) for number in typed]

    def _list(self, options: Sequence[Any]) -> list[str]:
        """Show the options, and return the numbers to type for them."""
        numbers = [str(number) for number in range(1, len(options) + 1)]
        for number, option in zip(numbers, options, strict=True):
            self._say(f"  {number}. {option}")
        return numbers

    def _one_of(self, options: Sequence[Any], question: str) -> int:
        numbers = self._list(options)
        if (typed := self._ask(question).removesuffix(".")) not in numbers:
            raise UnusableMoveError(f"{typed!r} is not a number from 1 to {len(options)}")
        return numbers.index(typed)

    def _probability(self, question: str) -> float:
        typed = self._ask(f"{question} (yes, no, or a probability such as 0.8 or 80%)").lower()
        if typed in _WORDS:
            return _WORDS[typed]
        try:
            return float(typed.removesuffix("%").replace(",", ".")) / (100 if "%" in typed else 1)
        except ValueError:
            raise UnusableMoveError(f"{typed!r} is not yes, no or a probability") from None

    def _lines(self) -> list[str]:
        self._say("One on each line; an empty line ends the list.")
        lines = iter(lambda: self._ask(">"), "")
        return [line + "." if line[-1].isalnum() else line for line in lines]

    def _show(self, *lines: str) -> None:
        if self._seat.objection:
            self._say(f"Not accepted: {self._seat.objection}.")
        self._say(f"\nYou are the {self._seat.role}.")
        if self._unread_context:
            self._say(f"Source text:\n{self._unread_context}\n")
            self._unread_context = None
        for line in lines:
            self._say(line)

    def _ask(self, question: str) -> str:
        self._say(question, end=" ")
        try:
            return self._read().strip()
        except EOFError:
            raise PlayerLeftError(f"the {self._seat.role}'s input ended") from None

    def _say(self, text: str, end: str = "\n") -> None:
        print(printable(text), end=end, file=sys.stderr, flush=True)
