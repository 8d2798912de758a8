"""A player that is kept from the source text."""

from copy import copy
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


def with_context(player: Any) -> Any:
    """Return the same player with the source given back, also to each member of a panel."""
    if isinstance(player, WithoutContext):
        return with_context(player.player)
    if type(player) in (tuple, list):
        return type(player)(map(with_context, player))
    if not isinstance(player, Player):
        return player
    other = copy(player)
    vars(other).update({name: with_context(part) for name, part in vars(player).items()})
    return other
