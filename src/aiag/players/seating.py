"""Turn whatever a user put in a seat into a player for one debate.

A player that needs its `Seat` has a method `seated(seat)`, which returns the object that plays.
One whose settings decide its moves reports them from `identity()`.
"""

import inspect
from collections.abc import Callable
from typing import Any

from aiag.errors import InputError
from aiag.models import LM
from aiag.players.model import ModelPlayer
from aiag.players.prompts import Prompts
from aiag.players.scoring import Scorer
from aiag.players.seat import Seat


def as_player(occupant: Any, prompts: Prompts | None = None) -> Any:
    """An `LM` plays through prompts, and a bare function is a judge."""
    if isinstance(occupant, LM):
        return ModelPlayer(occupant, prompts)
    if isinstance(occupant, str):
        raise InputError(f"a seat takes a player, not a name: use LM({occupant!r})")
    if callable(occupant) and not hasattr(occupant, "judge") and not inspect.isclass(occupant):
        return _Function(occupant)
    return occupant


def seated(player: Any, seat: Seat, needs: tuple[str, ...] = ()) -> Any:
    """The object that plays in this seat. It must have the methods in `needs`."""
    playing = player.seated(seat) if hasattr(player, "seated") else player
    if not any(hasattr(playing, method) for method in needs) and hasattr(playing, "judge"):
        playing = Scorer(playing.judge) if needs else playing
    if missing := [method for method in needs if not hasattr(playing, method)]:
        raise InputError(
            f"the {seat.role} must be an LM, a Person, or an object with "
            f"{', '.join(f'{method}()' for method in missing)}; got {type(player).__name__}"
        )
    return playing


def identity(player: Any) -> dict[str, Any]:
    """All that decides a player's moves, as far as it tells."""
    if hasattr(player, "identity"):
        return dict(player.identity())
    return {"player": type(player).__qualname__}


class _Function:
    def __init__(self, judge: Callable[[Any], Any]) -> None:
        self.judge = judge

    def identity(self) -> dict[str, Any]:
        return {"player": getattr(self.judge, "__qualname__", type(self.judge).__qualname__)}
