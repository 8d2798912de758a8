"""One debate in play, as its rules see it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import MappingProxyType
from typing import Any, overload

from aiag.engine.asks import Action, Ask
from aiag.engine.referee import Reader, Referee, T, reader
from aiag.games.game import Game
from aiag.players.player import plays, respond
from aiag.players.seat import Seat


@dataclass(frozen=True)
class Table:
    referee: Referee
    game: Game[Any]
    claim: Any
    players: dict[str, Any]
    """By role, each in its seat."""
    steps: Sequence[str] | None
    seats: Mapping[str, Seat]
    found: dict[str, Any] = field(default_factory=dict)

    @overload
    async def ask(
        self, role: str, action: Action[T], /, *, read: None = None, **view: Any
    ) -> T: ...
    @overload
    async def ask(
        self, role: str, action: Action[Any], /, *, read: Reader[T], **view: Any
    ) -> T: ...
    async def ask(
        self,
        role: str,
        action: Action[Any],
        /,
        *,
        read: Callable[[Any], Any] | None = None,
        show: Callable[[Any], Any] | None = None,
        **view: Any,
    ) -> Any:
        """The role's move, which is of the action's type. `view` is all that the player sees.

        `read` takes the place of that check: it returns the move, or raises `UnusableMoveError`.
        `show` gives what the transcript keeps of it.
        """
        context = self.seats[role].context
        ask = Ask(self.referee.next_id(role), role, action, MappingProxyType(view), context)
        player = partial(respond, self.players[role])
        return await self.referee.take(ask, player, read or reader(action.schema), show)

    def plays(self, role: str, action: Action[Any]) -> bool:
        """For an action that a player may do without."""
        return plays(self.players[role], Ask("", role, action, context=self.seats[role].context))

    def record(self, **fields: Any) -> None:
        """Set keys of the result. They stay if a later move leaves the debate unresolved."""
        self.found.update(fields)
