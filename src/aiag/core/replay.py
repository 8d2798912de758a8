"""Play on from what is stored of a debate.

Given its seed, a debate is decided by its players' moves, and a model's move by its replies. So
the rules are simply run again, and only what is not stored is asked for and paid.

| To           | Store                                                      |
|--------------|------------------------------------------------------------|
| resume       | the replies so far                                         |
| judge again  | the debaters' moves                                        |
| fork         | the replies, with one of them replaced                     |
| search       | the moves so far, and then the draft that is to be scored  |
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from aiag.core.transcript import Move
from aiag.models import LM, Reply, Request


class Asked(Protocol):
    """The part of an `Ask` that a model call is made under."""

    @property
    def id(self) -> str: ...
    @property
    def role(self) -> str: ...
    @property
    def view(self) -> Mapping[str, Any]: ...
    @property
    def context(self) -> str | None: ...
    @property
    def objection(self) -> str | None: ...


Pay = Callable[[LM, Request, Asked], Awaitable[Reply]]
"""Makes a model call that is not stored. A run's also keeps to its limits, and stores it."""


def call_model(lm: LM, request: Request, ask: Asked) -> Awaitable[Reply]:
    return lm.ask(request)


def call_key(role: str | None, model: str, request: Request) -> str:
    """Each repeat of a prompt has another seed, so an equal request is the same draw."""
    return hashlib.sha256(f"{role} {model} {request.to_json()}".encode()).hexdigest()[:32]


def by_ask(moves: Iterable[Move]) -> dict[str, Move]:
    return {move.ask: move for move in moves if move.ask}


@dataclass(frozen=True)
class Replay:
    moves: dict[str, Move] = field(default_factory=dict)
    """By the id of their ask. The referee takes these without asking the player."""
    replies: dict[str, Reply] = field(default_factory=dict)
    """By `call_key`. New ones are added, so the branches of one debate share them."""
    pay: Pay = call_model
    intercept: Callable[[LM, Request, Asked], Reply | None] | None = None
    """Sees each request first, and may answer it."""
    reseed_at: str | None = None
    """The ask from which the referee's coins are new ones, so that a search foresees none."""
    paying: dict[str, asyncio.Lock] = field(default_factory=dict)

    async def reply(self, lm: LM, request: Request, ask: Asked) -> Reply:
        if self.intercept and (reply := self.intercept(lm, request, ask)):
            return reply
        if (key := call_key(ask.role, lm.name, request)) not in self.replies:
            try:
                async with self.paying.setdefault(key, asyncio.Lock()):
                    if key not in self.replies:  # Else another branch has just paid for it.
                        self.replies[key] = await self.pay(lm, request, ask)
            finally:
                self.paying.pop(key, None)
        return self.replies[key]
