"""The ways to write a player, and how an ask reaches each.

A `Player` answers every ask in one method. Any other object has a method for each action, which
takes the view as its arguments; if it needs its seat, `seated(seat)` returns the object that plays.
A bare function gives rulings, or plays the action that it is named after.
"""

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from copy import copy
from typing import Any, NamedTuple, Self

from aiag.core.action import Action, Ask
from aiag.core.model import Model
from aiag.core.prompts import Prompts
from aiag.core.seat import Seat
from aiag.errors import InputError
from aiag.models import LM
from aiag.sync import awaited


class Player(ABC):
    """Answers every ask in `play`. What it remembers of one debate belongs in `seat.memory`."""

    @abstractmethod
    def play(self, ask: Ask, seat: Seat) -> Any:
        """Return the move. The method may be plain or `async`."""

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        """Called for each action of the role, with an empty view, before any model is paid."""
        return True

    def compute(self, ask: Ask) -> Any:
        """Return the move if it is known exactly and at no cost, or else None."""
        return None

    def with_prompts(self, prompts: Prompts) -> Self:
        """Return a copy in which each bare model, at any depth, uses these prompts."""
        other = copy(self)
        vars(other).update({name: with_prompts(part, prompts) for name, part in vars(self).items()})
        return other


class ModelPlayer(Player):
    """An `LM` with prompts of its own. Without any, it takes those of its debate."""

    def __init__(self, lm: LM, prompts: Prompts | None = None) -> None:
        self.lm, self.prompts = lm, prompts

    def identity(self) -> dict[str, Any]:
        return self.lm.identity() | (self.prompts or Prompts()).identity()

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return ask.action.has_prompt

    def play(self, ask: Ask, seat: Seat) -> Any:
        if ask.action.derived_from:
            return ask.action.derive(ask, Seated(self, seat))
        return ask.action.ask_model(ask, Model(self.lm, seat, self.prompts or Prompts()))

    def with_prompts(self, prompts: Prompts) -> Self:
        other = copy(self)
        other.prompts = self.prompts or prompts
        return other


def as_player(occupant: Any, prompts: Prompts | None = None) -> Any:
    """Return what a user put in a seat as a player. A bare `LM` becomes a `ModelPlayer`."""
    if isinstance(occupant, str):
        raise InputError(f"a seat takes a player, not a name: use LM({occupant!r})")
    player = ModelPlayer(occupant) if isinstance(occupant, LM) else occupant
    return with_prompts(player, prompts) if prompts else player


def with_prompts(part: Any, prompts: Prompts) -> Any:
    if type(part) in (tuple, list):
        return type(part)(with_prompts(each, prompts) for each in part)
    return part.with_prompts(prompts) if hasattr(type(part), "with_prompts") else part


def consult(player: Any, ask: Ask, seat: Seat) -> Awaitable[Any]:
    """Return an awaitable of the player's move. A wrapper calls this for the player inside it."""
    return Seated(player, seat).play(ask)


def seat_apart(player: Any, role: str) -> "Seated":
    """Seat a player outside any debate."""
    return Seated(player, Seat(role, 0, Ask("", role, Action(""))))


def require_actions(player: Any, role: str, actions: Iterable[Action[Any]]) -> None:
    """Refuse a player that cannot play these actions, before any work is done."""
    seat_apart(player, role).require(Ask("", role, action) for action in actions)


class Seated(NamedTuple):
    """A player of any kind, in a seat."""

    player: Any
    seat: Seat

    def play(self, ask: Ask) -> Awaitable[Any]:
        if isinstance(self.player, Player):
            return awaited(self.player.play(ask, self.seat.at(ask)))
        has_seat = hasattr(self.player, "seated")
        if method := _method(self._own_seat(ask)[0] if has_seat else self.player, ask.action):
            return self._call_in_turn(method, ask) if has_seat else awaited(_call(method, ask))
        self.require([ask])
        return ask.action.derive(ask, self)

    def can_play(self, ask: Ask) -> bool:
        if isinstance(self.player, Player):
            return self.player.can_play(ask, self.seat.at(ask))
        playing = self._own_seat(ask)[0] if hasattr(self.player, "seated") else self.player
        basis = ask.action.derived_from
        return bool(_method(playing, ask.action) or (basis and _method(playing, basis)))

    def compute(self, ask: Ask) -> Any:
        return self.player.compute(ask) if isinstance(self.player, Player) else None

    def require(self, asks: Iterable[Ask]) -> None:
        """Raise `InputError` unless the player can answer all of these asks."""
        if missing := [ask for ask in asks if not self.can_play(ask)]:
            if isinstance(self.player, LM):
                raise InputError("a wrapper holds players: pass its argument through as_player()")
            methods = ", ".join(f"{ask.action}()" for ask in missing)
            raise InputError(
                f"the {missing[0].role} must be an LM, a Person, or an object with {methods}; "
                f"got {type(self.player).__name__}"
            )

    async def _call_in_turn(self, method: Callable[..., Any], ask: Ask) -> Any:
        """An object that holds one seat answers one ask at a time."""
        _, seat, turn = self._own_seat(ask)
        async with turn:
            seat.answering = ask
            return await awaited(_call(method, ask))

    def _own_seat(self, ask: Ask) -> tuple[Any, Seat, asyncio.Lock]:
        """Call `seated` once in a debate, with no more of the source than the ask holds."""
        memory, key = self.seat.memory, ("seated", id(self.player), ask.context)
        if key not in memory:
            seat = self.seat.at(ask)
            memory[key] = self.player.seated(seat), seat, asyncio.Lock()
        found: tuple[Any, Seat, asyncio.Lock] = memory[key]
        return found


def _method(player: Any, action: Action[Any]) -> Callable[..., Any] | None:
    if callable(method := getattr(player, action, None)):
        return method  # type: ignore[no-any-return]
    if not callable(player) or inspect.isclass(player) or isinstance(player, LM):
        return None
    return player if action.takes_function or getattr(player, "__name__", None) == action else None


def _call(method: Callable[..., Any], ask: Ask) -> Any:
    """Pass the view by name if the method has its names, and otherwise in order."""
    code = getattr(method, "__code__", None)  # `inspect.signature` takes longer than most moves.
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()
    if not ask.action.view and ask.view.keys() <= {*names}:
        return method(**ask.view)
    return method(*ask.view.values())
