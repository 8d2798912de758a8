"""What a kind of evidence is, and the two that need no sandbox."""

import re
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Literal

from aiag.games.passages import passages_of
from aiag.games.speeches import QuotedSource
from aiag.games.works import Exhibit, Work
from aiag.players.arithmetic import ArithmeticChecker


class Evidence(ABC):
    """A kind of evidence. One is made for each work."""

    kind: ClassVar[str]
    form: ClassVar[str]
    """Tells a player what to write, in a few words."""

    def __init__(self, work: Work) -> None:
        self.work = work

    def applies(self) -> bool:
        """Whether the players of this work may offer it."""
        return True

    @abstractmethod
    def verify(self, offered: str) -> Exhibit:
        """It runs on a thread of its own, so it may take its time."""

    def exhibit(
        self,
        offered: str,
        outcome: Literal["holds", "fails", "not run"],
        record: str,
        against_work: bool = False,
    ) -> Exhibit:
        found: dict[str, Any] = {"outcome": outcome, "record": record, "against_work": against_work}
        return Exhibit(kind=self.kind, offered=offered, **found)


class QuoteEvidence(Evidence):
    kind = "quote"
    form = "from the work or task"

    def verify(self, offered: str) -> Exhibit:
        for words in (offered, re.sub(r"(?m)^\d+\| ", "", offered)):  # Players see line numbers.
            for name, source in self._sources:
                if source.has(words):
                    return self.exhibit(offered, "holds", f'The {name} has the words "{words}"')
        return self.exhibit(offered, "fails", "The quote is not in the work or task.")

    @cached_property
    def _sources(self) -> list[tuple[str, QuotedSource]]:
        read = "\n".join(passage.text for passage in passages_of(self.work.work))
        texts = [("task", self.work.brief), ("work", read), ("work", self.work.work)]
        return [(name, QuotedSource(text)) for name, text in dict.fromkeys(texts)]


class SumEvidence(Evidence):
    kind = "sum"
    form = "in figures, as A * B = C"  # A small model would copy a real example.

    def applies(self) -> bool:
        return re.search(r"\d", self.work.work) is not None

    def verify(self, offered: str) -> Exhibit:
        if (ruling := ArithmeticChecker().check(offered)) is None:
            return self.exhibit(offered, "not run", "The checker cannot compute it.")
        is_quoted = self._source.has(offered)
        whose = "is in the work" if is_quoted else "is a player's own"
        if ruling.probability:
            return self.exhibit(offered, "holds", f"The sum {offered} {whose}, and is right.")
        record = f"The sum {offered} {whose}, and is wrong: {ruling.reason}."
        return self.exhibit(offered, "fails", record, against_work=is_quoted)

    @cached_property
    def _source(self) -> QuotedSource:
        return QuotedSource(self.work.work)
