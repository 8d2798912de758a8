"""Doubly-efficient debate about a program that puts questions to a costly judge.

The referee runs the program on the prover's answers, so no player words a question or states the
output. The skeptic names one answer or concedes, and the judge answers only that question.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

from aiag.actions.classify import CLASSIFY, favourite
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.moves import UnresolvedError, UnusableMoveError, read_one_of
from aiag.core.outline import Outline
from aiag.core.result import JudgedResult
from aiag.core.ruling import Ruling
from aiag.core.subject import Subject, check_text
from aiag.core.table import Table
from aiag.core.terminal import Terminal
from aiag.errors import InputError
from aiag.games.game import Game
from aiag.protocols.asking import check_function, run_asking
from aiag.protocols.debate import Debate
from aiag.records import Anything, Record
from aiag.sync import all_of
from aiag.wording import counted

MAX_QUESTIONS = 10_000
MAX_QUESTION_CHARACTERS = 1_000_000

_YES_OR_NO = ("yes", "no")


class Answered(Record):
    question: str
    options: tuple[str, ...]
    answer: str
    """The prover's."""

    def __str__(self) -> str:
        return f"{self.question} → {self.answer}"

    def support(self, ruling: Ruling) -> float:
        """Return a ruling's odds for this answer against its best rival, as a probability."""
        others = [*ruling.probabilities]
        own = others.pop(self.options.index(self.answer))
        return own / (own + max(others))


class Dispute(Action[int | None]):
    """The index of the prover's answer to dispute, or None to concede."""

    schema = int | None
    view = ("answers",)
    derived_from = CLASSIFY

    def read(self, ask: Ask, move: Any) -> int | None:
        return None if move is None else read_one_of(range(len(ask.view["answers"])), move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> int | None:
        """Answer each question unaided, and dispute the clearest disagreement."""

        async def support(step: Answered) -> float:
            own = ask.about(CLASSIFY.among(step.options), question=step.question)
            move = await player.play(own)
            return math.inf if move is None else step.support(own.action.read(own, move))

        supports = await all_of(map(support, ask.view["answers"]))
        if min(supports) <= 1 / 2:
            return supports.index(min(supports))
        if math.inf in supports:  # It cannot concede an answer that it could not check.
            raise UnresolvedError(f"the {ask.role} cannot tell")
        return None

    def ask_person(self, ask: Ask, terminal: Terminal) -> int | None:
        terminal.show("The prover answered:")
        options = [*ask.view["answers"], "None of them: I concede."]
        index = terminal.ask_index(options, "Which answer is wrong?")
        return None if index == len(options) - 1 else index


DISPUTE = Dispute("dispute", noun="challenge")


class ProgramResult(JudgedResult):
    """`answer` says whether `output` stands. `claim` is the program's name."""

    sides = {"prover": True, "skeptic": False}

    protocol: Literal["program"] = "program"
    output: Anything = None
    answers: tuple[Answered, ...] = ()
    picked: int | None = None
    judge_answer: str | None = None
    """To the disputed question. None for a tie."""

    def to_outline(self) -> Outline:
        root = Outline(f"{self.claim} gives {self.output!r}", on_path=True)
        step = root.branch([*map(str, self.answers)], self.picked, "challenged")
        step.notes += [f"judge: {self.judge_answer}"] if self.judge_answer else []
        return root

    def summarise(self) -> tuple[str, str]:
        answers = counted(len(self.answers), "answer")
        how = f"The skeptic disputed none of the prover's {answers}."
        if self.picked is not None:
            ruled = "agreed with the prover" if self.answer else "did not agree with the prover"
            how = f"The skeptic disputed one of {answers}, and the judge {ruled}."
        outcome, caveat = "is refuted", "That does not show what the right output is."
        if self.answer:
            outcome = "stands"
            caveat = "That is sound only if one side agrees with the judge on every question."
        return f"The output {self.output!r} {outcome}.", f"{how} {caveat}"


class ProgramDebate(Debate[ProgramResult]):
    """What `DoublyEfficientDebate` plays when it is called with a function of `ask`."""

    protocol = "program"
    roles = {"prover": (CLASSIFY,), "skeptic": (DISPUTE,), "judge": (CLASSIFY,)}
    result_type = ProgramResult
    subjects = ()

    async def play(self, table: Table) -> float:
        table.record(claim=getattr(table.claim, "__name__", "the program"))
        answered: dict[tuple[str, tuple[str, ...]], Answered] = {}

        async def ask(question: str, answers: Sequence[str] | None = None) -> str | bool:
            check_text("question", question, MAX_QUESTION_CHARACTERS)
            key = question, _options(answers)
            if key not in answered:  # The prover cannot answer one question in two ways.
                if len(answered) == MAX_QUESTIONS:
                    raise InputError(f"a program may ask at most {MAX_QUESTIONS:,} questions")
                answered[key] = await _take_answer(table, *key)
            return answered[key].answer if answers else answered[key].answer == "yes"

        try:
            table.record(output=await run_asking(table.claim, ask))
        finally:
            table.record(answers=(steps := tuple(answered.values())))
        picked = await table.ask("skeptic", DISPUTE, answers=steps) if steps else None
        if picked is None:
            return 1.0
        table.record(picked=picked)
        step = steps[picked]
        ruling = await table.ask("judge", CLASSIFY.among(step.options), question=step.question)
        if (choice := favourite(ruling)) is not None:
            table.record(judge_answer=step.options[choice])
        return step.support(ruling)

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        check_function(claim)
        return super().check(claim, context, **inputs)

    def _prepare(self) -> None:
        self.game = Game()


def _options(answers: Any) -> tuple[str, ...]:
    if answers is None:
        return _YES_OR_NO
    is_list = isinstance(answers, list | tuple) and all(isinstance(each, str) for each in answers)
    if not is_list or len(answers) < 2:
        raise InputError(f"the answers must be a list of two or more texts, not {answers!r:.60}")
    return tuple(answers)


async def _take_answer(table: Table, question: str, options: tuple[str, ...]) -> Answered:
    action = CLASSIFY.among(options)

    def read(move: Any) -> str:
        """A prover that will not commit forfeits, or a liar's best move would be to stall."""
        ruling = None if move is None else action.read(Ask("", "prover", action), move)
        if ruling is None or (choice := favourite(ruling)) is None:
            raise UnusableMoveError("the prover must commit to one answer")
        return options[choice]

    answer = await table.ask("prover", action, read=read, question=question)
    return Answered(question=question, options=options, answer=answer)
