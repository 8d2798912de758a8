"""One role's place in one debate: what it may read, its own random draws, and its bill."""

import hashlib
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from aiag.models import LM, Prompt, Reply, Request, Usage
from aiag.protocols.results import Cost, GateRuling

Relay = Callable[[LM, Request], Awaitable[Reply]]
"""Stands between a seat and its model, to store, replay or ration calls."""


async def ask_directly(lm: LM, request: Request) -> Reply:
    return await lm.ask(request)


@dataclass
class Seat:
    role: str
    seed: int
    context: str | None = None
    relay: Relay = ask_directly
    objection: str | None = None
    """Why the referee refused this role's last move, if it did."""
    lineup: dict[str, Any] = field(default_factory=dict)
    """In the judge's seat, the fingerprint of the debate, which a certificate has to fit."""
    gates: list[GateRuling] = field(default_factory=list)
    _replies: list[Reply] = field(default_factory=list)
    _asked: Counter[str] = field(default_factory=Counter)

    async def ask(self, lm: LM, prompt: Prompt, **options: Any) -> Reply:
        """Call a model. Another role, debate seed or repeat of a prompt is another draw.

        The call's seed does not depend on the order in which calls finish, so a debate
        played again makes the very same requests.
        """
        request = lm.request(prompt, seed=0, **options)
        question = f"{self.seed} {self.role} {request.to_json()}"
        repeat = self._asked[question]
        self._asked[question] += 1
        seed = int.from_bytes(hashlib.sha256(f"{repeat} {question}".encode()).digest()[:4]) >> 1
        retry = repeat > 0 or self.objection is not None
        reply = await self.relay(lm, request.model_copy(update={"seed": seed, "retry": retry}))
        self._replies.append(reply)
        return reply

    def member(self, name: str) -> "Seat":
        """A seat within this one, with draws of its own and the same bill."""
        return replace(self, role=f"{self.role}/{name}", lineup={}, gates=[])

    def cost(self, moves: int) -> Cost:
        usage = sum((reply.usage for reply in self._replies), Usage())
        methods = sorted({reply.method for reply in self._replies})
        return Cost(moves=moves, methods=tuple(methods), **usage.model_dump())
