"""The stochastic protocol's oracle: a function, a model, a person or any other judge."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from aiag.engine.actions import JUDGE
from aiag.engine.asks import ASKED, Ask
from aiag.engine.referee import UnresolvedError, UnusableMoveError, read_ruling, settled
from aiag.errors import InputError, NoAnswerError
from aiag.players.player import consult, require, seated_within
from aiag.players.prompts import Prompts
from aiag.players.seat import Seat
from aiag.players.seating import Function, as_player, identity

_EXACT_METHODS = ("logits", "logprobs")


class Oracle:
    """A judge is asked once for a question's probability, and the bits are drawn from that.

    A bare function is called for every bit unless it is `exact`, and so is a model without
    log-probabilities or a judge that gives a bool: one reply of theirs is a sample, and not the
    probability.
    """

    def __init__(self, occupant: Any, exact: bool, prompts: Prompts | None, attempts: int) -> None:
        self.player = as_player(occupant, prompts)
        self.is_function = isinstance(self.player, Function)
        self.exact, self.attempts = exact, attempts

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"exact": self.exact}

    def seated(self, seat: Seat) -> "SeatedOracle":
        return SeatedOracle(self, seat)


class SeatedOracle:
    def __init__(self, oracle: Oracle, seat: Seat) -> None:
        self._oracle, self._seat = oracle, seat
        ask = Ask("", seat.role, JUDGE, context=seat.context)
        require(seated_within(oracle.player, ask, seat), ask)
        self._known: dict[Hashable, float] = {}
        self._bit_by_bit = oracle.is_function and not oracle.exact
        self._gave_bit = False
        self.refusal: str | None = None
        """Why the oracle may not be called for every bit, if that would cost too much."""
        self.calls = 0

    async def sample(self, question: Any, count: int, source: np.random.Generator) -> int:
        if not self._bit_by_bit and (probability := await self._exact(question)) is not None:
            return int(source.binomial(count, probability))
        if self.refusal and not self._oracle.is_function:
            raise NoAnswerError(self.refusal)
        ones = 0
        for _ in range(count):
            ones += source.random() < await self._ask(question)
        return ones

    async def _exact(self, question: Any) -> float | None:
        try:
            known = self._known.get(question)
        except TypeError:
            raise InputError("a question must be hashable, such as a text or a tuple") from None
        if known is not None:
            return known
        probability = await self._ask(question)
        methods = self._seat.cost(0).methods
        is_sample = self._gave_bit or not all(each.startswith(_EXACT_METHODS) for each in methods)
        if self._oracle.exact or not is_sample:
            return self._known.setdefault(question, probability)
        self._bit_by_bit = True
        return None

    async def _ask(self, question: Any) -> float:
        objection = None
        for _ in range(self._oracle.attempts):
            self.calls += 1
            try:
                reply = await settled(self._reply(question, objection))
                probability = _read(reply)
            except UnusableMoveError as error:
                objection = str(error)
            else:
                self._gave_bit = isinstance(reply, bool | np.bool_)
                return probability
        raise UnresolvedError(f"the oracle gave no usable answer: {objection}")

    def _reply(self, question: Any, objection: str | None) -> Any:
        player, seat = self._oracle.player, self._seat
        if self._oracle.is_function:  # It may be called millions of times.
            return player.judge(question)
        if self._bit_by_bit:  # Or a model would repeat its belief.
            seat.memory.clear()
        ask = Ask(ASKED.get().id, seat.role, JUDGE, {"claim": question}, seat.context, objection)
        return consult(player, ask, seat)


def _read(reply: Any) -> float:
    is_plain = type(reply) in (bool, int, float) and 0 <= reply <= 1  # Spares a record per bit.
    return float(reply) if is_plain else read_ruling(reply).probability
