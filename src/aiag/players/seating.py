"""Turn whatever a user put in a seat into a player, and tell players apart."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from aiag.errors import InputError
from aiag.models import LM
from aiag.players.model import BareModel
from aiag.players.player import prompted
from aiag.players.prompts import Prompts
from aiag.records import digest
from aiag.registry import LOADED


def as_player(occupant: Any, prompts: Prompts | None = None) -> Any:
    """An `LM` plays through prompts, and a bare function is a judge."""
    if isinstance(occupant, LM):
        occupant = BareModel(occupant)
    if isinstance(occupant, str):
        raise InputError(f"a seat takes a player, not a name: use LM({occupant!r})")
    if callable(occupant) and not hasattr(occupant, "judge") and not inspect.isclass(occupant):
        return Function(occupant)
    return prompted(occupant, prompts) if prompts else occupant


def identity(player: Any) -> dict[str, Any]:
    """All that decides a player's moves, as far as it tells."""
    known = (
        dict(player.identity())
        if hasattr(player, "identity")
        else {"player": type(player).__qualname__}
    )
    if file := _file_digest(type(player)):
        known["source"] = digest(known.get("source", "") + file)
    return known


def player_name(identity: dict[str, Any]) -> str:
    if "members" in identity:
        return f"panel of {', '.join(map(player_name, identity['members']))}"
    name = str(identity.get("model") or identity.get("player", "")).rpartition("<locals>.")[2]
    name += ", assigned" * ("assigned" in identity)
    name += f", best of {identity['best_of']}" if "best_of" in identity else ""
    return f"{name}, then {player_name(identity['fallback'])}" if "fallback" in identity else name


def named(identity: Any, key: str) -> Iterator[str]:
    """Each `model` or `player` in an identity, however deep in a panel it sits."""
    if isinstance(identity, Mapping):
        if isinstance(identity.get(key), str):
            yield identity[key]
        identity = list(identity.values())
    if isinstance(identity, list | tuple):
        for part in identity:
            yield from named(part, key)


def has_person(identity: Any) -> bool:
    return "Person" in named(identity, "player")


def is_blind(identity: Mapping[str, Any]) -> bool:
    """Whether the source is hidden from a player, or from every member of a panel."""
    members = identity.get("members")
    return identity.get("context") == "hidden" or bool(members and all(map(is_blind, members)))


def source_of(*code: Any) -> dict[str, str]:
    """Part of an identity, so that neither a run nor a certificate outlives an edit."""
    try:
        return {"source": _file_digest(code[0]) or digest("".join(map(inspect.getsource, code)))}
    except (OSError, TypeError):  # Typed at a prompt, or not written in Python.
        return {}


def _file_digest(code: Any) -> str | None:
    """For what was loaded from a user's file, any part of which it may use."""
    module = getattr(code, "__module__", None) or ""
    return getattr(sys.modules[module], LOADED) if module.startswith(LOADED) else None


class Function:
    """A function that plays one action."""

    def __init__(self, function: Callable[..., Any], action: str = "judge") -> None:
        setattr(self, action, function)
        name = getattr(function, "__qualname__", type(function).__qualname__)
        self._function, self._identity = function, {"player": name, **source_of(function)}

    def identity(self) -> dict[str, Any]:
        return identity(self._function) if hasattr(self._function, "identity") else self._identity
