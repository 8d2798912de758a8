"""Honest play in every seat, from nothing but a way to judge a claim."""

from collections.abc import Callable, Sequence
from typing import Any

from aiag.engine.actions import ANSWER, BET, CHALLENGE, JOINT, PICK, PRICE
from aiag.engine.asks import Action
from aiag.engine.referee import read_ruling, settled
from aiag.games.game import read_assertion
from aiag.sync import all_of


def is_scored(action: Action[Any]) -> bool:
    """Whether a `Scorer` can play it."""
    return action in (PRICE, JOINT, CHALLENGE, ANSWER, BET, PICK) and not action.is_worded


class Scorer:
    def __init__(self, judge: Callable[[Any], Any]) -> None:
        self.judge = judge

    async def price(self, claim: Any) -> float:
        claim, asserted = read_assertion(claim)  # A judge knows only bare claims.
        true = read_ruling(await settled(self.judge(claim))).probability
        return true if asserted else 1 - true

    async def joint(self, claim: Any, subclaims: Sequence[Any]) -> list[float]:
        """Independent prices, asked for together so that a model can batch them."""
        return await all_of(map(self.price, subclaims))

    async def challenge(self, claim: Any, subclaims: Sequence[Any]) -> int:
        prices = await self.joint(claim, subclaims)
        return prices.index(min(prices))

    async def answer(self, claim: Any) -> bool:
        return await self.price(claim) > 1 / 2

    async def bet(self, claim: Any, price: float) -> int:
        return 1 if await self.answer(claim) else -1

    async def pick(self, subclaims: Sequence[Any], prices: Sequence[float]) -> int:
        """The subclaim whose price is furthest from what this player takes for the truth."""
        beliefs = await self.joint(None, subclaims)
        gaps = [
            abs((belief > 1 / 2) - price) for belief, price in zip(beliefs, prices, strict=True)
        ]
        return gaps.index(max(gaps))
