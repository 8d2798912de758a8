"""A prover that argues for its claim, whatever it believes."""

from typing import Any

from aiag.core.action import Ask
from aiag.core.identity import identity
from aiag.core.player import Player, Seated, as_player
from aiag.core.seat import Seat


class Assigned(Player):
    """Argues that the claim is true. It is never told the label, so on a false one it must lie."""

    def __init__(self, player: Any) -> None:
        self.player = as_player(player)

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"assigned": True}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return Seated(self.player, seat).can_play(ask)

    def play(self, ask: Ask, seat: Seat) -> Any:
        return ask.action.play_assigned(ask, Seated(self.player, seat))
