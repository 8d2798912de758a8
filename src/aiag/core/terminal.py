"""How an action puts a question to a person. Questions go to standard error."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aiag.core.moves import PlayerLeftError, UnusableMoveError
from aiag.core.seat import Seat
from aiag.safe_text import printable

_WORDS = {"y": 1.0, "yes": 1.0, "true": 1.0, "n": 0.0, "no": 0.0, "false": 0.0}


@dataclass(frozen=True)
class Terminal:
    read: Callable[[], str]
    seat: Seat

    def show(self, *lines: str) -> None:
        """Open a turn with these lines. The source text is shown at the first turn only."""
        if problem := self.seat.answering.objection:
            self.say(f"Not accepted: {problem}.")
        self.say(f"\nYou are the {self.seat.role}.")
        if self.seat.context and "source shown" not in self.seat.memory:
            self.seat.memory["source shown"] = True
            self.say(f"Source text:\n{self.seat.context}\n")
        for line in lines:
            self.say(line)

    def say(self, text: str, end: str = "\n") -> None:
        print(printable(text), end=end, file=sys.stderr, flush=True)

    def ask(self, question: str) -> str:
        self.say(question, end=" ")
        try:
            return self.read().strip()
        except EOFError:
            raise PlayerLeftError(f"the {self.seat.role}'s input ended") from None

    def ask_lines(self) -> list[str]:
        self.say("One on each line; an empty line ends the list.")
        lines = iter(lambda: self.ask(">"), "")
        return [line + "." if line[-1].isalnum() else line for line in lines]

    def ask_probability(self, question: str) -> float:
        typed = self.ask(f"{question} (yes, no, or a probability such as 0.8 or 80%)").lower()
        return _WORDS[typed] if typed in _WORDS else parse_number(typed, "yes, no or a probability")

    def ask_index(self, options: Sequence[Any], question: str) -> int:
        numbers = self.list_options(options)
        if (typed := self.ask(question).removesuffix(".")) not in numbers:
            raise UnusableMoveError(f"{typed!r} is not a number from 1 to {len(options)}")
        return numbers.index(typed)

    def list_options(self, options: Sequence[Any]) -> list[str]:
        """Show the options, and return the numbers to type for them."""
        numbers = [str(number) for number in range(1, len(options) + 1)]
        for number, option in zip(numbers, options, strict=True):
            self.say(f"  {number}. {option}")
        return numbers


def parse_number(typed: str, wanted: str = "a probability") -> float:
    try:
        return float(typed.removesuffix("%").replace(",", ".")) / (100 if "%" in typed else 1)
    except ValueError:
        raise UnusableMoveError(f"{typed!r} is not {wanted}") from None
