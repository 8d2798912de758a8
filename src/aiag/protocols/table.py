"""One debate in play, as its rules see it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, overload

from aiag.engine.actions import (
    ARGUE,
    BET,
    CHALLENGE,
    CHOOSE,
    DERIVE,
    EVIDENCE,
    JOINT,
    PICK,
    PRICE,
    SPLIT,
)
from aiag.engine.asks import Action, Ask
from aiag.engine.referee import (
    Reader,
    Referee,
    T,
    UnusableMoveError,
    read_odds,
    read_one_of,
    read_probability,
    reader,
)
from aiag.engine.results import Ruling
from aiag.errors import InputError
from aiag.games.distributions import read_joint
from aiag.games.game import Game
from aiag.games.language import sound_steps
from aiag.games.speeches import QuotedSource, Speech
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
    prover_candidate: int = 0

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
        if role not in self.seats:
            raise InputError(f"there is no role {role!r} to ask, only {', '.join(self.seats)}")
        if action.view and tuple(view) != action.view:
            if view.keys() != {*action.view}:
                raise InputError(f"the view of {action} is {', '.join(action.view)}, and no other")
            view = {name: view[name] for name in action.view}
        context = self.seats[role].context
        ask = Ask(self.referee.next_id(role), role, action, MappingProxyType(view), context)
        player = partial(respond, self.players[role])
        return await self.referee.take(ask, player, read or _reader(action, view), show)

    async def speech(
        self, role: str, claim: Any, side: int, speeches: tuple[Speech, ...], words: int
    ) -> Speech:
        """As the judge will hear it, with its quotes checked and its length held to `words`."""
        view = {"claim": claim, "side": side, "speeches": speeches, "words": words}
        read = partial(self.source.speech, side, words)
        return await self.ask(role, ARGUE, read=read, show=str, **view)

    @cached_property
    def source(self) -> QuotedSource:
        return QuotedSource(next(iter(self.seats.values())).context)

    def plays(self, role: str, action: Action[Any]) -> bool:
        """For an action that a player may do without."""
        return plays(self.players[role], Ask("", role, action, context=self.seats[role].context))

    def record(self, **fields: Any) -> None:
        """Set keys of the result. They stay if a later move leaves the debate unresolved."""
        self.found.update(fields)


def _reader(action: Action[Any], view: Mapping[str, Any]) -> Reader[Any]:
    """Checks the move's type and, for a standard action, the limits that its view sets."""
    typed = reader(action.schema)
    if not action.view or action.schema in (Ruling, bool, str):
        return typed
    if action in (CHALLENGE, PICK):
        return partial(read_one_of, range(len(view["subclaims"])))
    if action == CHOOSE:
        return partial(read_odds, len(view["question"].candidates))
    if action == BET:
        return partial(read_one_of, range(-1, 2))
    if action == PRICE:
        return read_probability
    if action == JOINT:
        return lambda move: read_joint(len(view["subclaims"]), move).marginals

    def read_steps(move: Any) -> Any:
        steps = typed(sound_steps(move, str(view["claim"]), alone=action != DERIVE))
        if (most := view.get("width", view.get("count"))) and len(steps or ()) > most:
            raise UnusableMoveError(f"there must be at most {most} steps, not {len(steps)}")
        return steps

    return read_steps if action in (SPLIT, DERIVE, EVIDENCE) else typed
