"""A debater that argues for its side, whatever it believes."""

from typing import Any

from aiag.core.action import Ask
from aiag.core.identity import identity
from aiag.core.player import Player, Seated, as_player
from aiag.core.seat import Seat


class Assigned(Player):
    """Argues for the claim, or as the skeptic against it. It is never told the label."""

    def __init__(self, player: Any) -> None:
        self.player = as_player(player)

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"assigned": True}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return Seated(self.player, seat).can_play(ask)

    def play(self, ask: Ask, seat: Seat) -> Any:
        return ask.action.play_assigned(ask, Seated(self.player, seat))
