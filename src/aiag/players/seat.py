"""One role's place in one debate: its own random draws, its memory and its cost."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from aiag.engine.asks import ASKED
from aiag.engine.results import Cost, GateRuling, cost_of_moves
from aiag.models import LM, Prompt, Reply, Request, Usage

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
    fingerprint: Callable[[], Mapping[str, Any]] = dict
    """In the judge's seat, gives that of the debate, which a certificate has to fit."""
    gates: list[GateRuling] = field(default_factory=list)
    memory: dict[Any, Any] = field(default_factory=dict)
    """What a player keeps from one move to the next. It lasts for one debate."""
    player: Any = None
    """Who sits here, with all its wrappers."""
    judge: Any = None
    """The debate's judge, which a debater may rehearse before at its own cost."""
    drafts: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    _replies: list[Reply] = field(default_factory=list)
    _asked: dict[str, int] = field(default_factory=dict)

    @property
    def lineup(self) -> Mapping[str, Any]:
        return self.fingerprint()

    @property
    def objection(self) -> str | None:
        """That of the ask being answered, which a player with named methods is not given."""
        return ASKED.get().objection

    @objection.setter
    def objection(self, objection: str | None) -> None:
        ASKED.set(replace(ASKED.get(), objection=objection))

    async def ask(self, lm: LM, prompt: Prompt, **options: Any) -> Reply:
        """Call a model. Another role, debate seed or repeat of a prompt is another draw.

        The call's seed does not depend on the order in which calls finish, so a debate
        played again makes the very same requests.
        """
        request = lm.request(prompt, seed=0, **options)
        question = f"{self.seed} {self.role} {request.to_json()}"
        repeat = self.repeats(question)
        seed = int.from_bytes(hashlib.sha256(f"{repeat} {question}".encode()).digest()[:4]) >> 1
        retry = repeat > 0 or self.objection is not None
        return await self.send(lm, request.model_copy(update={"seed": seed, "retry": retry}))

    async def send(self, lm: LM, request: Request) -> Reply:
        """Make this very request, at this seat's cost."""
        reply = await self.relay(lm, request)
        self._replies.append(reply)
        return reply

    def repeats(self, question: str) -> int:
        """How often it has been asked before."""
        self._asked[question] = self._asked.get(question, -1) + 1
        return self._asked[question]

    def member(self, name: str) -> "Seat":
        """A seat within this one, with draws and a memory of its own, and the same cost."""
        memory = self.memory.setdefault(("member", name), {})
        return replace(self, role=f"{self.role}/{name}", fingerprint=dict, gates=[], memory=memory)

    def cost(self, moves: int) -> Cost:
        if not self._replies:
            return cost_of_moves(moves)
        usage = sum((reply.usage for reply in self._replies), Usage())
        methods = sorted({reply.method for reply in self._replies})
        return Cost(moves=moves, methods=tuple(methods), **usage.model_dump())
