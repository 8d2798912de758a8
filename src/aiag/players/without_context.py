"""A player that is kept from the source text."""

from typing import Any

from aiag.players.prompts import Prompts
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity, seated


class WithoutContext:
    """Put around a judge, so that it knows of the source only what the other seats tell it."""

    def __init__(self, player: Any, prompts: Prompts | None = None) -> None:
        self.player = as_player(player, prompts)

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"context": "hidden"}

    def seated(self, seat: Seat) -> Any:
        seat.context = None
        return seated(self.player, seat)
