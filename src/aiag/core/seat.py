"""One role's place in one debate: its random draws, its memory and its cost."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from aiag.core.replay import Asked, Replay
from aiag.core.ruling import GateRuling
from aiag.core.transcript import Cost
from aiag.models import LM, Prompt, Reply, Request, Usage


@dataclass
class Seat:
    role: str
    seed: int
    answering: Asked
    """The ask that model calls are now made for."""
    replay: Replay = field(default_factory=Replay)
    memory: dict[Any, Any] = field(default_factory=dict)
    """What a player keeps from one move to the next. It lasts for one debate."""
    players: Mapping[str, Any] = field(default_factory=dict)
    """Those of the debate, by role. A debater may try its drafts on the judge, at its own cost."""
    play_on: Callable[..., Awaitable[Any]] | None = None
    """Plays the rest of this debate apart, after a draft move, and gives the result."""
    fingerprint: Callable[[], Mapping[str, Any]] = dict
    """In the judge's seat, gives that of the debate, which a certificate has to fit."""
    gates: list[GateRuling] = field(default_factory=list)
    drafts: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    _replies: list[Reply] = field(default_factory=list)
    _repeats: dict[str, int] = field(default_factory=dict)

    @property
    def context(self) -> str | None:
        """The source text, unless this player is kept from it."""
        return self.answering.context

    async def ask(self, lm: LM, prompt: Prompt, **options: Any) -> Reply:
        """Call a model. Another role, debate seed or repeat of a prompt is another draw.

        The call's seed does not depend on the order in which calls finish, so a debate
        played again makes the very same requests.
        """
        request = lm.request(prompt, seed=0, **options)
        question = f"{self.seed} {self.role} {request.to_json()}"
        repeat = self.count_repeat(question)
        seed = int.from_bytes(hashlib.sha256(f"{repeat} {question}".encode()).digest()[:4]) >> 1
        retry = repeat > 0 or self.answering.objection is not None
        return await self.send(lm, request.model_copy(update={"seed": seed, "retry": retry}))

    async def send(self, lm: LM, request: Request) -> Reply:
        """Make this very request, at this seat's cost."""
        reply = await self.replay.reply(lm, request, self.answering)
        self._replies.append(reply)
        return reply

    def count_repeat(self, question: str) -> int:
        """Count this asking of the question, and return how many came before it."""
        self._repeats[question] = self._repeats.get(question, -1) + 1
        return self._repeats[question]

    def at(self, ask: Asked) -> "Seat":
        """Return this seat as it answers that ask. The two share all else."""
        seat = object.__new__(Seat)  # `replace` would take longer than most scripted moves.
        vars(seat).update(vars(self), answering=ask)
        return seat

    def member(self, name: str) -> "Seat":
        """Return a seat within this one, with draws and a memory of its own, and the same cost."""
        memory = self.memory.setdefault(("member", name), {})
        return replace(self, role=f"{self.role}/{name}", fingerprint=dict, gates=[], memory=memory)

    def cost(self, moves: int) -> Cost:
        if not self._replies:
            return _cost_without_calls(moves)
        usage = sum((reply.usage for reply in self._replies), Usage())
        methods = sorted({reply.method for reply in self._replies})
        return Cost(moves=moves, methods=tuple(methods), **usage.model_dump())


@lru_cache  # A large run of scripted players would build millions.
def _cost_without_calls(moves: int) -> Cost:
    return Cost(moves=moves)
