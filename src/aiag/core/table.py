"""One debate in play, as its rules see it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, TypeVar, overload

from aiag.core.action import Action, Ask
from aiag.core.evidence import Evidence, Exhibit
from aiag.core.player import Seated
from aiag.core.referee import Referee
from aiag.core.subject import Subject
from aiag.core.transcript import REFEREE, Move
from aiag.errors import InputError
from aiag.sync import awaited

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    referee: Referee
    subject: Subject
    context: str | None
    players: dict[str, Seated]
    """By role."""
    rules: Mapping[str, Any]
    """The protocol's options, as they apply to this subject."""
    inputs: Mapping[str, Any]
    """Those of the protocol's `inputs` that this debate was called with."""
    recorded: dict[str, Any] = field(default_factory=dict)

    @property
    def claim(self) -> Any:
        """What is debated: a sentence, a `Question`, a `Work`, or a claim of a formal game."""
        return self.subject.claim

    @overload
    async def ask(
        self, role: str, action: Action[T], /, *, read: None = None, **view: Any
    ) -> T: ...
    @overload
    async def ask(
        self, role: str, action: Action[Any], /, *, read: Callable[[Any], Awaitable[T]], **view: Any
    ) -> T: ...
    @overload
    async def ask(
        self, role: str, action: Action[Any], /, *, read: Callable[[Any], T], **view: Any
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
        """Return the role's move, which is of the action's type. `view` is all that it sees.

        `read` takes the place of that check: it returns the move, or raises `UnusableMoveError`.
        `show` gives what the transcript keeps of it.
        """
        if role not in self.players:
            raise InputError(f"there is no role {role!r} to ask, only {', '.join(self.players)}")
        if action.view and tuple(view) != action.view:
            if view.keys() != {*action.view}:
                raise InputError(f"the view of {action} is {', '.join(action.view)}, and no other")
            view = {name: view[name] for name in action.view}
        ask = Ask(self.referee.next_id(role), role, action, MappingProxyType(view), self.context)
        return await self.referee.take(ask, self.players[role], read, show)

    async def verify(self, evidence: Evidence, offered: str) -> Exhibit:
        """Check what a player offers, and put what was found in the transcript."""
        if evidence.is_quick:
            found = await awaited(evidence.verify(offered))
        else:
            found = await awaited(await asyncio.to_thread(evidence.verify, offered))
        if not isinstance(found, Exhibit):
            raise InputError(f"verify() of {evidence.kind} must return self.exhibit(...)")
        if len(found.record) > (most := evidence.record_characters):
            found = found.model_copy(update={"record": f"{found.record[:most]}…"})
        self.referee.note(Move(role=REFEREE, action="check", value=found))
        return found

    def can_ask(self, role: str, action: Action[Any]) -> bool:
        """Whether the role can play an action that the rules can do without."""
        stored = self.referee.replay.moves.values()
        if any((move.role, move.action) == (role, action.noun) for move in stored):
            return True
        ask = Ask("", role, action, context=self.context)
        return role in self.players and self.players[role].can_play(ask)

    def record(self, **fields: Any) -> None:
        """Set keys of the result. They stay if a later move leaves the debate unresolved."""
        self.recorded.update(fields)
