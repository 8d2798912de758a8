"""A player that is kept from the source text."""

from dataclasses import replace
from typing import Any

from aiag.core.action import Ask
from aiag.core.identity import identity
from aiag.core.player import Player, Seated, as_player, consult
from aiag.core.prompts import Prompts
from aiag.core.seat import Seat


class WithoutContext(Player):
    """Put around a judge, so that it knows of the source only what the other seats tell it."""

    def __init__(self, player: Any, prompts: Prompts | None = None) -> None:
        self.player = as_player(player, prompts)

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"context": "hidden"}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return Seated(self.player, seat).can_play(replace(ask, context=None))

    def play(self, ask: Ask, seat: Seat) -> Any:
        return consult(self.player, replace(ask, context=None), seat)
