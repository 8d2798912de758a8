"""Turn whatever a user put in a seat into a player for one debate.

A player that needs its `Seat` has a method `seated(seat)`, which returns the object that plays.
One whose settings decide its moves reports them from `identity()`.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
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


def player_name(identity: dict[str, Any]) -> str:
    if "members" in identity:
        return f"panel of {', '.join(map(player_name, identity['members']))}"
    name = str(identity.get("model") or identity.get("player", "")).rpartition("<locals>.")[2]
    return f"{name}, then {player_name(identity['fallback'])}" if "fallback" in identity else name


class _Function:
    """Known by its name and its source, so that a certificate does not outlive an edit."""

    def __init__(self, judge: Callable[[Any], Any]) -> None:
        self.judge = judge
        self._identity = {"player": getattr(judge, "__qualname__", type(judge).__qualname__)}
        with suppress(OSError, TypeError):  # Typed at a prompt, or not a Python function.
            source = inspect.getsource(judge).encode()
            self._identity["source"] = hashlib.sha256(source).hexdigest()[:16]

    def identity(self) -> dict[str, Any]:
        return identity(self.judge) if hasattr(self.judge, "identity") else self._identity
