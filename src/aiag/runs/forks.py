"""Play a debate again from one ask on, with another move there, and pay only for the new calls."""

import asyncio
import zlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Unpack

from aiag.engine.asks import ASKED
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
        self._in_flight: dict[str, asyncio.Future[Reply]] = {}
        self.calls: list[Call] = []
        """Those of the debate as it was played."""
        self.result: Result | None = None

    async def play(self, before: Callable[[Request], None] = lambda request: None) -> Result:
        """`before` sees each request, and may raise to stop there."""

        async def noting(lm: LM, request: Request) -> Reply:
            before(request)
            reply, ask = await self._once(lm, request), ASKED.get()
            self.calls.append(
                Call(role=ask.role, ask=ask.id, model=lm.name, request=request, reply=reply)
            )
            return reply

        self.calls = []
        result: Result = await self._acall(noting)
        self.result = result
        return result

    def written_asks(self) -> list[str]:
        """Those at which the model of a role that is paid wrote one move."""
        paid = (self.result and self.result.role_rewards()) or {}
        written = (call for call in self.calls if call.role in paid and not call.request.labels)
        counts = Counter(call.ask or "" for call in written)
        return sorted(ask for ask, count in counts.items() if count == 1 and is_first_try(ask))

    async def fork(self, ask: str, samples: int) -> Fork:
        """The move that was played there, and so many sampled ones."""
        if ask not in (asks := self.written_asks()):
            raise InputError(
                f"no debater's model wrote a move at {ask!r}, only at: {', '.join(asks)}"
            )
        [call] = [each for each in self.calls if each.ask == ask and not each.request.labels]

        async def branch(number: int) -> Branch:
            replies = []

            async def sampled(lm: LM, request: Request) -> Reply:
                if number:
                    seed = zlib.crc32(f"{request.seed} {number}".encode()) >> 1
                    heat = request.temperature or TEMPERATURE
                    request = request.model_copy(update={"seed": seed, "temperature": heat})
                replies.append(await self._once(lm, request))
                return replies[-1]

            reward = await self.reward(call.role or "", ask, call.request, sampled)
            return Branch(completion=replies[0].text, reward=reward)

        branches = await all_of(map(branch, range(samples + 1)))
        return Fork(ask=ask, role=call.role or "", branches=tuple(branches))

    async def reward(
        self, role: str, ask: str, at: Request, answer: Callable[[LM, Request], Awaitable[Reply]]
    ) -> float | None:
        """The role's, if that request of that ask gets this answer. An unusable one forfeits."""
        reached = False

        async def branching(lm: LM, request: Request) -> Reply:
            nonlocal reached
            asked = ASKED.get().id
            if reached and asked.startswith(f"{ask}."):
                return Reply(method="fork", problem="a fork has one try", usage=Usage())
            if asked == ask and request == at:
                reached = True
                return await answer(lm, request)
            return await self._once(lm, request)

        result: Result = await self._acall(branching)
        if not reached:
            raise InputError(
                f"played again, the debate never came to {ask}: a player is not repeatable"
            )
        return (result.role_rewards() or {}).get(role)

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


def is_first_try(ask: str) -> bool:
    """A later try has a note of the refusal in its prompt, and a draft was not played as it was."""
    return ask.rpartition("-")[2].isdigit()


def _key(role: str | None, model: str, request: Request) -> str:
    return f"{role} {model} {request.to_json()}"
