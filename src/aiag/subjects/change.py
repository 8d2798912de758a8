"""A change under review, such as a migration, a diff or a plan."""

from collections.abc import Sequence
from typing import Self

from aiag.core.prompts import NamedPrompt, Template, paragraphs
from aiag.core.subject import check_text
from aiag.subjects.claim import TrueOrFalse
from aiag.subjects.statements import JudgePrompt, Statement

MAX_CHANGE_CHARACTERS = 400_000

SAFE = NamedPrompt("safe", Template(question="{claim}\nCan the change go ahead? Answer Yes or No."))


class Change(TrueOrFalse, Statement):
    """The text under review. It is true, or safe, unless the question turns up a problem."""

    kind = "change"
    noun = "a change"

    text: str
    question: str
    context: str = ""
    checkable: tuple[str, ...] = ()
    """Wordings of premises that the checker can settle."""

    @property
    def proposition(self) -> str:
        return f"This change can go ahead. {self}"

    @property
    def sources(self) -> Sequence[tuple[str, str]]:
        return [("change", self.text), ("context", self.context)]

    @property
    def quoted(self) -> str:
        context = f"{self.context}\n" if self.context else ""
        return f"{context}<change>\n{self.text.strip()}\n</change>\n"

    def check(self) -> Self:
        check_text("question", self.question, MAX_CHANGE_CHARACTERS)
        check_text("change", self.text, MAX_CHANGE_CHARACTERS)
        return self

    def judge_prompt(self, context: str | None) -> JudgePrompt:
        return JudgePrompt(SAFE, f"You review a change. {self}", (), context)

    def __str__(self) -> str:
        return paragraphs(self.question, self.quoted)
