"""The two ways to write a player, and how an ask reaches either.

A `Player` answers every ask in one method. Any other object has a method for each action, which
takes the view as its arguments; if it needs its seat, `seated(seat)` returns the object that plays.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from aiag.engine.actions import JUDGE, named_action
from aiag.engine.asks import ASKED, Action, Ask
from aiag.engine.referee import settled
from aiag.errors import InputError
from aiag.games.language import sound_steps
from aiag.models import LM
from aiag.players.scoring import Scorer, is_scored
from aiag.players.seat import Seat

if TYPE_CHECKING:
    from aiag.players.prompts import Prompts


class Player(ABC):
    """Keeps nothing of one debate on itself: that belongs in `seat.memory`."""

    @abstractmethod
    def play(self, ask: Ask, seat: Seat) -> Any:
        """The move, from a plain or an `async` method."""

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        """Asked for each action of the role, with an empty view, before any model is paid."""
        return True

    def by_judging(self, ask: Ask, seat: Seat) -> Any:
        """Play a skeptic's or an estimator's move honestly, from this player's own rulings."""
        scorer = Scorer(lambda claim: self.play(ask.about(JUDGE, claim=claim), seat))
        return respond(scorer, ask)

    def with_prompts(self, prompts: "Prompts") -> Self:
        """A copy, in which each bare model at any depth plays through these prompts."""
        other = copy(self)
        vars(other).update({name: prompted(part, prompts) for name, part in vars(self).items()})
        return other

    def seated(self, seat: Seat) -> Any:
        return _Seated(self, seat)


def prompted(part: Any, prompts: "Prompts") -> Any:
    if type(part) in (tuple, list):
        return type(part)(prompted(each, prompts) for each in part)
    return part.with_prompts(prompts) if hasattr(type(part), "with_prompts") else part


@dataclass
class _Seated:
    """A `Player` in its seat. It has the named methods too, for code that calls those."""

    player: Player
    seat: Seat

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def asked(action: Action[Any], **view: Any) -> Ask:
            ask = replace(ASKED.get(), context=self.seat.context)
            return ask.about(action, **view)

        action = named_action(name)
        if not action.view or not self.player.can_play(asked(action), self.seat):
            raise AttributeError(name)

        async def method(*seen: Any, **named: Any) -> Any:
            ask = asked(action, **dict(zip(action.view, seen, strict=False)), **named)
            move = await settled(self.player.play(ask, self.seat))
            return sound_steps(move, ask.view.get("claim", ""), alone=name != "derive")

        return method


def seated(player: Any, seat: Seat) -> Any:
    return player.seated(seat) if hasattr(player, "seated") else player


def take_seat(player: Any, seat: Seat, actions: Sequence[str]) -> Any:
    """The object that plays in this seat, with a method for each of these actions."""
    playing = seated(player, seat)
    if not all(hasattr(type(playing), action) for action in actions):
        typed = map(named_action, actions)
        require(playing, *(Ask("", seat.role, each, context=seat.context) for each in typed))
        if not (isinstance(playing, _Seated) or any(hasattr(playing, each) for each in actions)):
            return Scorer(playing.judge)
    return playing


def respond(playing: Any, ask: Ask) -> Any:
    """The move of a seated player, or an awaitable of it."""
    if isinstance(playing, _Seated) and ask.action not in vars(playing):
        if ask.context != playing.seat.context:  # It was seated with less of the source.
            ask = replace(ask, context=playing.seat.context)
        return playing.player.play(ask, playing.seat)
    if not hasattr(playing, ask.action):
        require(playing, ask)
        playing = Scorer(playing.judge)
    method = getattr(playing, ask.action)
    if not ask.action.view and ask.view.keys() <= _parameters(method):
        return method(**ask.view)
    return method(*ask.view.values())


def _parameters(method: Any) -> set[str]:
    """`inspect.signature` would take longer than most scripted moves."""
    code = getattr(method, "__code__", None)
    return set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ())


def plays(playing: Any, ask: Ask) -> bool:
    if isinstance(playing, _Seated):
        return playing.player.can_play(ask, playing.seat)
    return hasattr(playing, ask.action) or (is_scored(ask.action) and hasattr(playing, JUDGE))


def require(playing: Any, *asks: Ask) -> None:
    if missing := [f"{ask.action}()" for ask in asks if not plays(playing, ask)]:
        player = playing.player if isinstance(playing, _Seated) else playing
        if isinstance(player, LM):
            raise InputError("a wrapper holds players: pass what it is given through as_player()")
        raise InputError(
            f"the {asks[0].role} must be an LM, a Person, or an object with "
            f"{', '.join(missing)}; got {type(player).__name__}"
        )


async def consult(player: Any, ask: Ask, seat: Seat) -> Any:
    """For a wrapper: the move of the player inside it."""
    token = ASKED.set(ask)
    try:
        return await settled(respond(seated_within(player, ask, seat), ask))
    finally:
        ASKED.reset(token)


def can_consult(player: Any, ask: Ask, seat: Seat) -> bool:
    return plays(seated_within(player, ask, seat), ask)


def seated_within(player: Any, ask: Ask, seat: Seat) -> Any:
    """Seated once in a debate, with no more of the source than the ask holds."""
    key = ("seated", id(player), ask.context)
    if key not in seat.memory:
        seat.memory[key] = seated(player, replace(seat, context=ask.context))
    return seat.memory[key]
