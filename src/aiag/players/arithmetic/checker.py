"""The arithmetic checker as a player."""

from typing import Any

from aiag.engine.actions import CHALLENGE, JUDGE
from aiag.engine.asks import Ask
from aiag.engine.referee import UnresolvedError
from aiag.engine.results import Ruling
from aiag.games.language import Link, Statement, Step
from aiag.games.works import Dispute, Work
from aiag.players.arithmetic.reading import METHOD, Reader
from aiag.players.player import Player, can_consult, consult
from aiag.players.scoring import is_scored
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity


class ArithmeticChecker(Player):
    """Computes the claims that it can, and hands the rest, and any other action, to `fallback`.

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

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        ask = ask.about(JUDGE) if is_scored(ask.action) else ask
        return _is_ruling(ask) if self.fallback is None else can_consult(self.fallback, ask, seat)

    def play(self, ask: Ask, seat: Seat) -> Any:
        if is_scored(ask.action):
            return (self._challenge if ask.action == CHALLENGE else self.by_judging)(ask, seat)
        if _is_ruling(ask) and (ruling := self.check(ask.view["claim"], ask.context)) is not None:
            return ruling
        if self.fallback is None:
            raise _cannot_compute(ask.view["claim"])
        return consult(self.fallback, ask, seat)

    async def _challenge(self, ask: Ask, seat: Seat) -> int:
        """The first computed error, else the likeliest among what it could not compute."""
        undecided = {}
        for index, subclaim in enumerate(ask.view["subclaims"]):
            if (ruling := self.check(subclaim, ask.context)) is None:
                undecided[index] = subclaim
            elif ruling.probability == 0:
                return index
        if len(undecided) < 2:
            return next(iter(undecided), len(ask.view["subclaims"]) - 1)
        if self.fallback is None:
            raise _cannot_compute(next(iter(undecided.values())))
        rest = ask.about(CHALLENGE, claim=ask.view["claim"], subclaims=[*undecided.values()])
        return [*undecided][int(await self.by_judging(rest, seat))]


def _is_ruling(ask: Ask) -> bool:
    is_work = isinstance(ask.view.get("claim"), Work | Dispute)  # Right sums do not make it sound.
    return ask.action == JUDGE and bool(ask.action.view) and not is_work


def _cannot_compute(claim: Statement) -> UnresolvedError:
    return UnresolvedError(
        f"the arithmetic checker has no model to ask, and cannot compute: {claim}"
    )
