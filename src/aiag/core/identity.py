"""A player's identity: all that decides its moves, so that runs and certificates see a change."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from pydantic_core import to_jsonable_python

from aiag.records import digest
from aiag.registry import LOADED


def identity(player: Any) -> dict[str, Any]:
    """Return the player's own `identity()`, or else a function's source or a class's name."""
    if hasattr(player, "identity"):
        known = dict(player.identity())
    elif callable(player):
        name = getattr(player, "__qualname__", type(player).__qualname__)
        return {"player": name, **source_of(player)}
    else:
        known = {"player": type(player).__qualname__}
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


def names_in(identity: Any, key: str) -> Iterator[str]:
    """Yield each `model` or `player` of an identity, however deep in a panel it sits."""
    if isinstance(identity, Mapping):
        if isinstance(identity.get(key), str):
            yield identity[key]
        identity = list(identity.values())
    if isinstance(identity, list | tuple):
        for part in identity:
            yield from names_in(part, key)


def has_person(identity: Any) -> bool:
    return "Person" in names_in(identity, "player")


def is_blind(identity: Mapping[str, Any]) -> bool:
    """Whether the source is hidden from a player, or from every member of a panel."""
    members = identity.get("members")
    return identity.get("context") == "hidden" or bool(members and all(map(is_blind, members)))


def fingerprint(players: Mapping[str, Any], rules: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a certificate is tied to: all that shapes the leaves and the votes on them.

    Gates are left out, since they only decide what becomes of a vote. A panel of one is that
    judge, so a lone judge's certificate still fits when a gate is put around it.
    """

    def ungated(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: ungated(each) for key, each in value.items() if key != "gate"}
        return [ungated(each) for each in value] if isinstance(value, list) else value

    seats: dict[str, Any] = ungated(to_jsonable_python({**players, "rules": rules}, fallback=repr))
    if len((judge := seats.get("judge", {})).get("members", ())) == 1:
        del judge["player"]
        seats["judge"] = judge.pop("members")[0] | judge
    return seats


def source_of(*code: Any) -> dict[str, str]:
    """Return a digest of the code, so that neither a run nor a certificate outlives an edit."""
    if file := _file_digest(code[0]):
        return {"source": file}
    parts = [getattr(inspect.unwrap(each), "__code__", each) for each in code]
    if not all(inspect.iscode(e) or inspect.isclass(e) or inspect.ismodule(e) for e in parts):
        return {}
    return _source(*((each, getattr(each, "co_filename", "")) for each in parts))


@lru_cache(maxsize=1024)  # A function is identified in each of its debates.
def _source(*code: tuple[Any, str]) -> dict[str, str]:
    try:
        return {"source": digest("".join(inspect.getsource(each) for each, _ in code))}
    except (OSError, TypeError):  # Typed at a prompt, or not written in Python.
        return {}


def _file_digest(code: Any) -> str | None:
    """Code loaded from a user's file is known by all of that file, any part of which it may use."""
    module = getattr(code, "__module__", None) or ""
    return getattr(sys.modules[module], LOADED) if module.startswith(LOADED) else None
