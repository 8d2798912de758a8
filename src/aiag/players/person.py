"""A person at the terminal, in any seat. Questions go to standard error."""

import random
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from aiag.engine.asks import Ask
from aiag.engine.referee import PlayerLeftError, UnusableMoveError
from aiag.engine.results import Ruling
from aiag.games.language import Step
from aiag.games.passages import Passage
from aiag.games.questions import LETTERS, Question
from aiag.games.speeches import Hearing, Speech
from aiag.games.works import Dispute, Objection, Offer, Plan, Plea
from aiag.players.player import Player, respond
from aiag.players.seat import Seat
from aiag.safe_text import printable

_WORDS = {"y": 1.0, "yes": 1.0, "true": 1.0, "n": 0.0, "no": 0.0, "false": 0.0}
_BETS = {"+": 1, "+1": 1, "1": 1, "low": 1, "-": -1, "-1": -1, "high": -1, "0": 0}


class Person(Player):
    def __init__(self, read: Callable[[], str] = input) -> None:
        self._read = read

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return ask.action.is_worded or bool(ask.action.view)

    def play(self, ask: Ask, seat: Seat) -> Any:
        terminal = seat.memory.setdefault(id(self), _Terminal(self._read, seat, ask.context))
        return terminal.as_worded(ask) if ask.action.is_worded else respond(terminal, ask)


class _Terminal:
    def __init__(self, read: Callable[[], str], seat: Seat, context: str | None) -> None:
        self._read, self._seat = read, seat
        self._context = self._unread_context = context
        self._choices: dict[tuple[str, ...], dict[str, float]] = {}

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

    def argue(self, claim: Any, side: int, speeches: Sequence[Speech], words: int) -> str:
        if isinstance(claim, Question):
            self._show(claim.listed(lettered=False), *claim.heard(speeches))
            return self._speech(words, f"is the answer {claim.candidates[side]!r}")
        self._show(f"Claim: {claim}", *map(str, speeches))
        return self._speech(words, f"is it {'true' if side else 'false'}")

    def object(self, claim: Any, subclaims: Sequence[Any], words: int) -> tuple[int, str] | None:
        self._show(f"Claim: {claim}")
        picked = self._one_of([*subclaims, "None: I concede."], "Which do you dispute?")
        return (picked, self._speech(words, "is it wrong")) if picked < len(subclaims) else None

    def choose(self, question: Question, speeches: Sequence[Speech]) -> list[float]:
        """A person is asked once, in an order of their own, and not again in each other order."""
        if (heard := tuple(question.heard(speeches))) not in self._choices:
            texts = sorted(question.candidates)
            random.Random(self._seat.seed).shuffle(texts)
            self._show(Question(question.question, texts).listed(), *heard)
            letters = [*LETTERS[: len(texts)]]
            typed = self._ask("Which is right? (a letter, or with a probability, as in B 80%)")
            letter, sure = typed[:1].upper(), typed[1:].strip(" .):")
            if letter not in letters:
                raise UnusableMoveError(f"{typed!r} is not a letter from A to {letters[-1]}")
            if not 0 <= (share := _number(sure) if sure else 1) <= 1:
                raise UnusableMoveError(f"{sure!r} is not a probability, such as 0.8 or 80%")
            others = dict.fromkeys(texts, (1 - share) / (len(texts) - 1))
            self._choices[heard] = others | {texts[letters.index(letter)]: share}
        return [self._choices[heard][text] for text in question.candidates]

    def prepare(self, task: str, functions: Sequence[str]) -> Plan:
        return Plan()

    def criticise(
        self, task: str, passages: Sequence[Passage], notes: str, kinds: Mapping[str, str]
    ) -> Objection | None:
        self._show(f"Task: {task}", *map(str, passages))
        if not (text := self._ask("What is wrong? Leave this empty to concede.")):
            return None
        typed = self._ask("In which lines? (such as 3 or 3-5; none for an omission)")
        numbers = [*map(int, re.findall(r"[0-9]{1,9}", typed))]
        span = {"first": numbers[0], "last": numbers[-1]} if numbers else {}
        return Objection(text=text, evidence=self._offers(kinds), **span)

    def defend(
        self, dispute: Dispute, passages: Sequence[Passage], kinds: Mapping[str, str]
    ) -> Plea:
        self._show(f"Task: {dispute.task}", *map(str, passages), dispute.exchange)
        return Plea(text=self._ask("Why is the objection wrong?"), evidence=self._offers(kinds))

    def challenge(self, claim: Any, subclaims: Sequence[Any]) -> int:
        self._show(f"Claim: {claim}")
        return self._one_of(subclaims, "Which do you trust least?")

    def judge(self, claim: Any) -> float:
        earlier = (
            claim.earlier if isinstance(claim, Step) and not isinstance(claim, Hearing) else ()
        )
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
        return _WORDS[typed] if typed in _WORDS else _number(typed, "yes, no or a probability")

    def _speech(self, words: int, why: str) -> str:
        if self._context:
            self._say("Cite the source as <quote>its exact words</quote>.")
        return self._ask(f"In at most {words} words, why {why}?")

    def _offers(self, kinds: Mapping[str, str]) -> tuple[Offer, ...]:
        typed = {
            kind: self._ask(f"Evidence, if any: a {kind} {form}.") for kind, form in kinds.items()
        }
        return tuple(Offer(kind=kind, text=text) for kind, text in typed.items() if text)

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


def _number(typed: str, wanted: str = "a probability") -> float:
    try:
        return float(typed.removesuffix("%").replace(",", ".")) / (100 if "%" in typed else 1)
    except ValueError:
        raise UnusableMoveError(f"{typed!r} is not {wanted}") from None
