"""The arithmetic checker as a player."""

from collections.abc import Sequence
from typing import Any

from aiag.players.arithmetic.reading import METHOD, Reader
from aiag.players.scoring import Scorer
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity, seated
from aiag.protocols.language import Link, Statement, Step
from aiag.protocols.referee import UnresolvedError
from aiag.protocols.results import Ruling


class ArithmeticChecker:
    """A skeptic, estimator or judge that computes what it can, and hands the rest to `fallback`.

    With no fallback, a claim that it cannot compute leaves the debate unresolved.
    """

    def __init__(self, fallback: Any = None) -> None:
        self.fallback = None if fallback is None else as_player(fallback)

    def check(self, claim: Statement, context: str | None = None) -> Ruling | None:
        """1 or 0 with the reason, or None where arithmetic does not settle the claim."""
        reader = Reader(context)
        match claim:
            case Link(earlier, text) | Step(earlier, text):
                for step in earlier:
                    reader.read(step)
                return reader.read(text)
            case _:
                return reader.read(claim)

    def identity(self) -> dict[str, Any]:
        fallback = {} if self.fallback is None else {"fallback": identity(self.fallback)}
        return {"player": METHOD, **fallback}

    def seated(self, seat: Seat) -> "_SeatedChecker":
        return _SeatedChecker(self, seat)


class _SeatedChecker(Scorer):
    def __init__(self, checker: ArithmeticChecker, seat: Seat) -> None:
        super().__init__(self._judge)
        self._checker, self._seat = checker, seat
        self._fallback = checker.fallback and seated(checker.fallback, seat, ("judge",))

    async def challenge(self, claim: Any, subclaims: Sequence[Statement]) -> int:
        """The first computed error, else the likeliest among what it could not compute."""
        undecided = []
        for index, subclaim in enumerate(subclaims):
            ruling = self._checker.check(subclaim, self._seat.context)
            if ruling is None:
                undecided.append(index)
            elif ruling.probability == 0:
                return index
        if len(undecided) > 1 and self._fallback:
            return undecided[await super().challenge(claim, [subclaims[i] for i in undecided])]
        if len(undecided) > 1:
            raise self._cannot_compute(subclaims[undecided[0]])
        return undecided[0] if undecided else len(subclaims) - 1

    def _judge(self, claim: Statement) -> Any:
        if (ruling := self._checker.check(claim, self._seat.context)) is not None:
            return ruling
        if not self._fallback:
            raise self._cannot_compute(claim)
        return self._fallback.judge(claim)

    def _cannot_compute(self, claim: Statement) -> UnresolvedError:
        return UnresolvedError(
            f"the arithmetic checker has no model to ask, and cannot compute: {claim}"
        )
