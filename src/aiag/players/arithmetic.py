"""The arithmetic checker as a player."""

from typing import Any

from aiag.core.action import Ask
from aiag.core.identity import identity
from aiag.core.moves import UnresolvedError
from aiag.core.player import Player, Seated, as_player, consult
from aiag.core.ruling import Ruling
from aiag.core.seat import Seat
from aiag.exhibits.arithmetic import compute
from aiag.subjects.statements import Link, Step


class ArithmeticChecker(Player):
    """Computes the claims that it can, and hands the rest, and any other action, to `fallback`.

    With no fallback, a claim that it cannot compute leaves the debate unresolved.
    """

    def __init__(self, fallback: Any = None) -> None:
        self.fallback = None if fallback is None else as_player(fallback)

    def check(self, claim: Any, context: str | None = None) -> Ruling | None:
        """Rule 1 or 0 with the reason, or return None where arithmetic does not settle it."""
        match claim:
            case Link(earlier, text) | Step(earlier, text):
                return compute(text, earlier, context)
            case str(text):
                return compute(text, (), context)
        return None  # Right sums do not make a piece of work sound.

    def identity(self) -> dict[str, Any]:
        fallback = {} if self.fallback is None else {"fallback": identity(self.fallback)}
        return {"player": "arithmetic", **fallback}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        ask = ask.about(ask.action.derived_from or ask.action)
        if self.fallback is None:
            return _rules_on_claim(ask)
        return Seated(self.fallback, seat).can_play(ask)

    def compute(self, ask: Ask) -> Ruling | None:
        return self.check(ask.view["claim"], ask.context) if _rules_on_claim(ask) else None

    def play(self, ask: Ask, seat: Seat) -> Any:
        if ask.action.derived_from:
            return ask.action.derive(ask, Seated(self, seat))
        if (ruling := self.compute(ask)) is not None:
            return ruling
        if self.fallback is None:
            cannot = "the arithmetic checker has no model to ask, and cannot compute"
            raise UnresolvedError(f"{cannot}: {ask.view['claim']}")
        return consult(self.fallback, ask, seat)


def _rules_on_claim(ask: Ask) -> bool:
    return ask.action.schema is Ruling and ask.action.view == ("claim",)
