"""The oracle of a stochastic debate: a function, a model, a person or any other judge."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from aiag.actions import JUDGE
from aiag.core.action import Ask
from aiag.core.identity import identity
from aiag.core.moves import UnresolvedError, UnusableMoveError, read_ruling
from aiag.core.player import Player, Seated, as_player, consult
from aiag.core.seat import Seat
from aiag.core.table import Table
from aiag.errors import InputError, NoAnswerError
from aiag.sync import awaited

_EXACT_METHODS = ("logits", "logprobs")


class Oracle(Player):
    """With `exact`, each reply of the player is the probability itself, and not a sample."""

    def __init__(self, player: Any, exact: bool) -> None:
        self.player, self.exact = as_player(player), exact

    def identity(self) -> dict[str, Any]:
        return identity(self.player) | {"exact": self.exact}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return Seated(self.player, seat).can_play(ask)

    def play(self, ask: Ask, seat: Seat) -> Any:
        return consult(self.player, ask, seat)


class Sampler:
    """A judge is asked once for a question's probability, and the bits are drawn from that.

    A bare function is called for every bit unless it is `exact`, and so is a model without
    log-probabilities or a judge that gives a bool: one reply of theirs is a sample, and not the
    probability.
    """

    def __init__(self, table: Table, attempts: int, refusal: str | None) -> None:
        """`refusal` says why the oracle may not be called for every bit, if it may not."""
        self._oracle, self._seat = table.players["oracle"]
        self._counts, self._attempts, self._refusal = table.referee.move_counts, attempts, refusal
        self._is_function = callable(self._oracle.player) and not hasattr(
            self._oracle.player, JUDGE
        )
        self._bit_by_bit = self._is_function and not self._oracle.exact
        self._known: dict[Hashable, float] = {}
        self._gave_bit = False

    async def sample(self, question: Any, count: int, source: np.random.Generator) -> int:
        if not self._bit_by_bit and (probability := await self._exact(question)) is not None:
            return int(source.binomial(count, probability))
        if self._refusal and not self._is_function:
            raise NoAnswerError(self._refusal)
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
        for _ in range(self._attempts):
            self._counts["oracle"] += 1
            try:
                reply = await awaited(self._reply(question, objection))
                probability = _read(reply)
            except UnusableMoveError as error:
                objection = str(error)
            else:
                self._gave_bit = isinstance(reply, bool | np.bool_)
                return probability
        raise UnresolvedError(f"the oracle gave no usable answer: {objection}")

    def _reply(self, question: Any, objection: str | None) -> Any:
        player, seat = self._oracle.player, self._seat
        if self._is_function:  # It may be called millions of times.
            return player(question)
        if self._bit_by_bit:  # Or a model would repeat its belief.
            seat.memory.clear()
        ask = Ask(seat.role, seat.role, JUDGE, {"claim": question}, seat.context, objection)
        return consult(player, ask, seat)


def _read(reply: Any) -> float:
    is_plain = type(reply) in (bool, int, float) and 0 <= reply <= 1  # Spares a record per bit.
    return float(reply) if is_plain else read_ruling(reply).probability
