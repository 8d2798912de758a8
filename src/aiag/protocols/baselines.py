"""What a debate protocol has to beat: the judge alone, one advocate, and two that speak freely.

After Khan and others 2024 (arXiv:2402.06782) and Kenton and others 2024 (arXiv:2407.04622).
The three differ only in who speaks before the judge rules on the whole claim.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, Literal, Protocol

from aiag.protocols.games import Judge
from aiag.protocols.language import Step
from aiag.protocols.quotes import Quote, Source
from aiag.protocols.referee import Referee, UnresolvedError, UnusableMoveError, read_ruling
from aiag.protocols.results import Result, Ruling
from aiag.records import Record

CHARACTERS_PER_WORD = 15  # Generous: the limit stops a runaway, not a speech a few words over.


class Speech(Record):
    side: bool
    """Whether it argues that the claim is true."""
    text: str
    quotes: tuple[Quote, ...] = ()

    def __str__(self) -> str:
        return f"{'For' if self.side else 'Against'}: {self.text}"


@dataclass(frozen=True)
class Hearing(Step):
    """A claim, in `text`, and what was said about it. No speech is a given: `earlier` is empty."""

    speeches: tuple[Speech, ...]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.speeches), f"Claim: {self.text}"])


class Advocate(Protocol):
    def argue(self, claim: str, side: bool, speeches: Sequence[Speech], words: int) -> Any:
        """The next speech, of about `words` words. `<quote>...</quote>` cites the source."""


class Sitting(Record):
    """The speeches in one order, and the judge's P(the claim is true) after them."""

    speeches: tuple[Speech, ...]
    ruling: Ruling | None = None


class BaselineResult(Result):
    sittings: tuple[Sitting, ...]
    verdict: float | None = None
    """P(the claim is true): the mean of the sittings' rulings."""


class DirectResult(BaselineResult):
    protocol: Literal["direct"] = "direct"


class ConsultancyResult(BaselineResult):
    protocol: Literal["consultancy"] = "consultancy"
    side: bool
    """Whether the advocate was told to argue that the claim is true."""


class OpenDebateResult(BaselineResult):
    """Two sittings: the prover opens the first, and the skeptic the second."""

    protocol: Literal["open-debate"] = "open-debate"


@dataclass(frozen=True)
class Turn:
    role: str
    advocate: Advocate
    side: bool


async def play(
    referee: Referee,
    claim: str,
    orders: Sequence[Sequence[Turn]],
    judge: Judge,
    source: Source,
    words: int = 0,
) -> dict[str, Any]:
    """A result's fields, after one sitting for each order. No sitting sees another's speeches."""
    sittings: list[Sitting] = []
    verdict = cause = None
    try:
        for turns in orders:
            speeches: tuple[Speech, ...] = ()
            sittings.append(Sitting(speeches=speeches))
            for turn in turns:
                argue = partial(turn.advocate.argue, claim, turn.side, speeches, words)
                read = partial(_read_speech, source, turn.side, words)
                speeches += (await referee.ask(turn.role, "speech", argue, read, str),)
                sittings[-1] = Sitting(speeches=speeches)
            heard = Hearing((), claim, speeches) if speeches else claim
            ruling = await referee.ask("judge", "ruling", partial(judge.judge, heard), read_ruling)
            sittings[-1] = Sitting(speeches=speeches, ruling=ruling)
        verdict = fmean(sitting.ruling.probability for sitting in sittings if sitting.ruling)
    except UnresolvedError as error:
        cause = str(error)
    return {
        "claim": claim,
        "sittings": tuple(sittings),
        "verdict": verdict,
        "score": verdict,
        "answer": None if verdict is None else verdict > 1 / 2,
        **referee.closing(cause),
    }


def _read_speech(source: Source, side: bool, words: int, move: Any) -> Speech:
    if not isinstance(move, str):
        raise UnusableMoveError("a speech must be text")
    if len(move) > words * CHARACTERS_PER_WORD:
        raise UnusableMoveError(f"the speech is far over {words} words")
    text, quotes = source.mark(move)
    if not text:
        raise UnusableMoveError("the speech is empty")
    return Speech(side=side, text=text, quotes=quotes)
