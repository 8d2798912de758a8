"""Play a debate again from one ask on, with another move there, and pay only for the new calls."""

import asyncio
import hashlib
import zlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, NamedTuple, Unpack

from aiag.engine.asks import ASKED, Action, Ask
from aiag.engine.results import Result
from aiag.errors import InputError
from aiag.models import LM, Reply, Request, Usage
from aiag.players.seat import Relay, ask_directly
from aiag.protocols.debate import CallOptions, Debate
from aiag.runs.results import Branch, Call, Fork
from aiag.sync import all_of

MAX_SAMPLES = 1_000
TEMPERATURE = 1.0
"""Greedy copies of a move have no advantage over each other."""


class _Asked(NamedTuple):
    role: str
    lm: LM
    request: Request


class Trunk:
    """One debate, with every reply that it or any of its branches has had."""

    def __init__(
        self,
        debate: Debate[Any],
        claim: Any,
        stored: Iterable[Call] = (),
        **options: Unpack[CallOptions],
    ) -> None:
        self._debate, self._claim, self._options = debate, claim, options
        self._pay = options.get("relay", ask_directly)
        self._replies = {_key(call.role, call.model, call.request): call.reply for call in stored}
        self._in_flight: dict[bytes, asyncio.Future[Reply]] = {}
        self._asked: dict[str, list[_Asked]] = {}
        self._paid_roles: set[str] = set()

    async def play(self, before: Callable[[Request], None] = lambda request: None) -> Result:
        """`before` sees each request, and may raise to stop there."""

        async def noting(lm: LM, request: Request) -> Reply:
            before(request)
            asked = ASKED.get()
            self._asked.setdefault(asked.id, []).append(_Asked(asked.role, lm, request))
            return await self._once(lm, request)

        self._asked = {}
        result: Result = await self._acall(noting)
        self._paid_roles = {*(result.role_rewards() or ())}
        return result

    def written_asks(self) -> list[str]:
        """Those whose move one completion made, which is what a trainer can learn from."""
        return [ask for ask, found in self._forkable().items() if len(found) == 1]

    async def fork(self, ask: str, samples: int) -> Fork:
        """The move that was played and so many sampled ones; or each answer to a choice."""
        if ask not in (forkable := self._forkable()):
            known = f"It can be forked at {', '.join(forkable)}" if forkable else "It has none"
            raise InputError(f"{ask!r} is no ask of a paid debater's model. {known}")
        role, lm, request = forkable[ask][0]

        async def branch(reply: Reply) -> Branch:
            result = await self.branch(ask, request, reply)
            return Branch(completion=reply.text, reward=result.reward(role, ask))

        token = ASKED.set(Ask(ask, role, Action("fork")))  # A run stores each call under its ask.
        try:
            replies = [await self._once(lm, request)]
            if labels := request.labels:
                odds = replies[0].probabilities or dict.fromkeys(labels, 0.0)
                replies = [certain(each, labels) for each in sorted(odds, key=lambda at: -odds[at])]
            else:
                draws = (_redrawn(request, number) for number in range(1, samples + 1))
                replies += await all_of(self._once(lm, each) for each in draws)
        finally:
            ASKED.reset(token)
        return Fork(ask=ask, role=role, branches=tuple(await all_of(map(branch, replies))))

    async def branch(self, ask: str, at: Request, reply: Reply) -> Result:
        """The debate in which that request of that ask gets this reply, and no second try."""
        reached = False

        async def branching(lm: LM, request: Request) -> Reply:
            nonlocal reached
            asked = ASKED.get().id
            if reached and asked.startswith(f"{ask}."):
                return Reply(method="fork", problem="a fork has one try", usage=Usage())
            if asked == ask and request == at:
                reached = True
                return reply
            return await self._once(lm, request)

        result: Result = await self._acall(branching)
        if not reached:
            raise InputError(
                f"played again, the debate never came to {ask}: a player is not repeatable"
            )
        return result

    def _forkable(self) -> dict[str, list[_Asked]]:
        """At each ask, what the model was asked to write or, failing that, to choose."""
        return {
            ask: [each for each in found if not each.request.labels] or found
            for ask, found in sorted(self._asked.items())
            if found[0].role in self._paid_roles and _is_first_try(ask)
        }

    def _acall(self, relay: Relay) -> Awaitable[Any]:
        return self._debate.acall(self._claim, **self._options | {"relay": relay})

    async def _once(self, lm: LM, request: Request) -> Reply:
        """Each repeat of a prompt has another seed, so an equal request is the same draw."""
        if (key := _key(ASKED.get().role, lm.name, request)) not in self._replies:
            if key not in self._in_flight:
                self._in_flight[key] = asyncio.ensure_future(self._pay(lm, request))
            try:
                self._replies[key] = await self._in_flight[key]
            finally:
                self._in_flight.pop(key, None)
        return self._replies[key]


def certain(label: str, labels: Sequence[str]) -> Reply:
    """The reply of a model that chooses this label, and gives the others nothing."""
    odds = {each: float(each == label) for each in labels}
    return Reply(text=label, probabilities=odds, method="fork", usage=Usage())


def _redrawn(request: Request, number: int) -> Request:
    seed = zlib.crc32(f"{request.seed} {number}".encode()) >> 1
    heat = request.temperature or TEMPERATURE
    return request.model_copy(update={"seed": seed, "temperature": heat})


def _is_first_try(ask: str) -> bool:
    """A later try has a note of the refusal in its prompt, and a draft was not played as it was."""
    return ask.rpartition("-")[2].isdigit()


def _key(role: str | None, model: str, request: Request) -> bytes:
    """A digest, since training keeps a key for every call that it makes."""
    return hashlib.sha256(f"{role} {model} {request.to_json()}".encode()).digest()
