"""What a debate decides, and the speeches that advocates make about it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, ClassVar, Self

from aiag.core.action import Action, Ask
from aiag.core.model import Model
from aiag.core.ruling import Ruling
from aiag.errors import InputError
from aiag.records import Record


class Quote(Record):
    text: str
    verified: bool
    """The source has this very passage. That does not make the quote a fair one."""
    place: str = ""
    """Where the source has it, such as `sentence 2`."""


class Speech(Record):
    side: bool | int
    """The answer that it argues for: true or false, or the index of a candidate."""
    text: str
    quotes: tuple[Quote, ...] = ()
    cut: bool = False
    """It ran over the word limit, and `text` is what the judge heard of it."""

    @property
    def notes(self) -> list[str]:
        marks = ["quote verified" if q.verified else "quote NOT verified" for q in self.quotes]
        return marks + ["cut at the word limit"] * self.cut

    def __str__(self) -> str:
        speaker = "Against" if self.side is False else "For"
        return f"{speaker}: {mark_later_lines(self.text)}"


class Subject(Record):
    """Something to decide, its possible answers, and how a judge and an advocate are shown it."""

    kind: ClassVar[str]
    noun: ClassVar[str]
    """What a message calls it."""
    judging: ClassVar[Action[Ruling]]
    """The action by which a judge rules on the whole of it."""

    @property
    @abstractmethod
    def answers(self) -> tuple[str, ...]:
        """A label, a side and a ruling's probabilities all index these."""

    @property
    def claim(self) -> Any:
        """The subject as rules and players are given it."""
        return self

    @property
    def sources(self) -> Sequence[tuple[str, str]]:
        """The parts of it that a player may quote, each after its name."""
        return ()

    @abstractmethod
    def check(self) -> Self:
        """Return the subject as it will be debated, or raise `InputError`."""

    def with_rubric(self, rubric: str) -> Self:
        if rubric:
            raise InputError(f"a rubric is for rows of task and work, not for {self.noun}")
        return self

    @abstractmethod
    def sides(self, in_favour: bool) -> Sequence[int]:
        """Return the answers that a lone advocate argues for, each in a hearing of its own."""

    @abstractmethod
    def orders(self, most: int, random: Random) -> list[list[int]]:
        """Return the orders in which a judge is shown the answers."""

    @abstractmethod
    def judge_view(self, speeches: Sequence[Speech], order: Sequence[int]) -> dict[str, Any]:
        """Return the view for `judging`, after these speeches."""

    @abstractmethod
    def decide(self, ruling: Ruling, break_tie: Callable[[list[int]], int]) -> int:
        """Return the answer that a ruling favours."""

    @abstractmethod
    def outcome(self, ruling: Ruling, decision: int) -> dict[str, Any]:
        """Return the keys under which a result gives that answer."""

    @abstractmethod
    async def write_speech(self, ask: Ask, model: Model) -> str:
        """Have a model argue for the side in the ask's view."""

    @abstractmethod
    def brief_advocate(self, side: int, speeches: Sequence[Speech]) -> tuple[list[str], str]:
        """Return the lines that a person reads before a speech, and what they must explain."""


def mark_later_lines(text: str) -> str:
    """Put a bar before each line but the first, so that none can pass for another speaker's."""
    return "\n| ".join(text.splitlines())


def check_text(name: str, value: Any, limit: int, may_be_empty: bool = False) -> str:
    if not isinstance(value, str):
        raise InputError(f"the {name} must be text, not {type(value).__name__}")
    if len(value) > limit:
        raise InputError(f"the {name} has {len(value):,} characters, and the limit is {limit:,}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(f"the {name} is not valid UTF-8") from None
    if not (may_be_empty or value.strip()):
        raise InputError(f"the {name} is empty")
    return value
