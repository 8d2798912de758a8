"""A player that is kept from the source text."""

from dataclasses import replace
from typing import Any

from aiag.engine.asks import Ask
from aiag.players.player import Player, can_consult, consult
from aiag.players.prompts import Prompts
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity


class WithoutContext(Player):
    """Put around a judge, so that it knows of the source only what the other seats tell it."""

    def __init__(self, player: Any, prompts: Prompts | None = None) -> None:
        self.player = as_player(player, prompts)

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"context": "hidden"}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return can_consult(self.player, replace(ask, context=None), seat)

    def play(self, ask: Ask, seat: Seat) -> Any:
        return consult(self.player, replace(ask, context=None), seat)
