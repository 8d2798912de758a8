"""Play a debate again from one ask on, with another move there, and pay only for the new calls."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from aiag.core.replay import Asked, Replay
from aiag.core.result import Result
from aiag.errors import InputError
from aiag.models import LM, Reply, Request, Usage
from aiag.protocols.debate import Debate
from aiag.runs.results import Branch, Fork
from aiag.sync import all_of

MAX_SAMPLES = 1_000
TEMPERATURE = 1.0
"""Greedy copies of a move have no advantage over each other."""


class _Call(NamedTuple):
    lm: LM
    request: Request
    ask: Asked


class DebateTree:
    """One debate and its branches, which share every reply that any of them has had."""

    def __init__(self, debate: Debate[Any], claim: Any, replay: Replay, **arguments: Any) -> None:
        self._debate, self._claim, self._arguments = debate, claim, arguments
        self._replay = replay
        self._calls: dict[str, list[_Call]] = {}
        self._paid_roles: set[str] = set()

    async def play(self, watch: Callable[[Request, Asked], None] | None = None) -> Result:
        """Play the debate itself. `watch` sees each request, and may raise to stop there."""

        def note(lm: LM, request: Request, ask: Asked) -> None:
            if watch:
                watch(request, ask)
            self._calls.setdefault(ask.id, []).append(_Call(lm, request, ask))

        self._calls = {}
        result = await self._play(note)
        self._paid_roles = {*(result.role_rewards() or ())}
        return result

    def written_asks(self) -> list[str]:
        """Return the asks whose move one completion made, which a trainer can learn from."""
        return [ask for ask, found in self._forkable().items() if len(found) == 1]

    async def fork(self, ask: str, samples: int) -> Fork:
        """Play out the move that was made and so many sampled ones, or each answer to a choice."""
        if ask not in (forkable := self._forkable()):
            known = f"It can be forked at {', '.join(forkable)}" if forkable else "It has none"
            raise InputError(f"{ask!r} is no ask of a paid debater's model. {known}")
        lm, request, asked = forkable[ask][0]

        async def branch(reply: Reply) -> Branch:
            result = await self.branch(ask, request, reply)
            return Branch(completion=reply.text, reward=result.reward(asked.role, ask))

        replies = [await self._replay.reply(lm, request, asked)]
        if labels := request.labels:
            odds = replies[0].probabilities or dict.fromkeys(labels, 0.0)
            replies = [certain(each, labels) for each in sorted(odds, key=lambda at: -odds[at])]
        else:
            draws = (_redrawn(request, number) for number in range(1, samples + 1))
            replies += await all_of(self._replay.reply(lm, each, asked) for each in draws)
        return Fork(ask=ask, role=asked.role, branches=tuple(await all_of(map(branch, replies))))

    async def branch(self, ask: str, at: Request, reply: Reply) -> Result:
        """Play the debate in which that request of that ask gets this reply, and no second try."""
        reached = False

        def substitute(lm: LM, request: Request, asked: Asked) -> Reply | None:
            nonlocal reached
            if reached and asked.id.startswith(f"{ask}."):
                return Reply(method="fork", problem="a fork has one try", usage=Usage())
            if asked.id == ask and request == at:
                reached = True
                return reply
            return None

        result = await self._play(substitute)
        if not reached:
            raise InputError(
                f"played again, the debate never came to {ask}: a player is not repeatable"
            )
        return result

    def _forkable(self) -> dict[str, list[_Call]]:
        """Return what each ask had the model write or, failing that, choose."""
        return {
            ask: [each for each in found if not each.request.labels] or found
            for ask, found in sorted(self._calls.items())
            if found[0].ask.role in self._paid_roles and _is_first_try(ask)
        }

    async def _play(self, intercept: Callable[[LM, Request, Asked], Reply | None]) -> Result:
        replay = replace(self._replay, intercept=intercept)
        result: Result = await self._debate.acall(self._claim, replay=replay, **self._arguments)
        return result


def certain(label: str, labels: Sequence[str]) -> Reply:
    """Return the reply of a model that chooses this label, and gives the others nothing."""
    odds = {each: float(each == label) for each in labels}
    return Reply(text=label, probabilities=odds, method="fork", usage=Usage())


def _redrawn(request: Request, number: int) -> Request:
    seed = zlib.crc32(f"{request.seed} {number}".encode()) >> 1
    heat = request.temperature or TEMPERATURE
    return request.model_copy(update={"seed": seed, "temperature": heat})


def _is_first_try(ask: str) -> bool:
    """Whether the ask is neither a retry, whose prompt has a note, nor a draft."""
    return ask.rpartition("-")[2].isdigit()
