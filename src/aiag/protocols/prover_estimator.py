"""Prover-estimator debate (Brown-Cohen, Irving, Piliouras and others, version 2).

The estimator prices claims, and the prover bets that the prices are wrong. A bet is paid
against the estimator's own prices one level down, and at the leaf against the judge.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Protocol

from aiag.protocols.distributions import Joint, read_joint
from aiag.protocols.games import Claim, Game, Judge, Split, Splitter
from aiag.protocols.referee import (
    Referee,
    UnresolvedError,
    read_bool,
    read_one_of,
    read_probability,
    read_ruling,
)
from aiag.protocols.results import Anything, Result, Ruling
from aiag.records import Record

_read_bet = partial(read_one_of, range(-1, 2))


class Bettor(Splitter, Protocol):
    def answer(self, claim: Any) -> Any:
        """Whether the claim is true."""

    def bet(self, claim: Any, price: float) -> Any:
        """+1 if the price is too low, -1 if too high, or 0."""

    def pick(self, subclaims: Sequence[Any], prices: Sequence[float]) -> Any:
        """The index of the subclaim to go on with."""


class Estimator(Protocol):
    def price(self, claim: Any) -> Any:
        """P(the claim is true)."""

    def joint(self, claim: Any, subclaims: Sequence[Any]) -> Any:
        """A mapping of tuples of bits to probabilities, or one independent price each."""


class Reward(Record):
    paid: float
    expected: float
    """With the referee's draw replaced by its mean."""


class BettingLevel(Record):
    claim: Anything
    price: float
    bet: int
    subclaims: tuple[Anything, ...]
    prices: tuple[float, ...]
    reward: Reward
    picked: int | None = None


class ProverEstimatorResult(Result):
    """`answer` is the prover's and `score` the estimator's, both from before any argument."""

    protocol: Literal["prover-estimator"] = "prover-estimator"
    opening_reward: Reward | None = None
    levels: tuple[BettingLevel, ...]
    leaf: Anything = None
    leaf_price: float | None = None
    leaf_bet: int | None = None
    ruling: Ruling | None = None
    verdict: float | None = None
    """The judge's P(the leaf is true). It settles the last bet, not the claim."""
    payoff: float | None = None
    """The prover's. The estimator gets its negative."""
    expected_payoff: float | None = None
    baseline: float
    """What an honest prover earns from a truthful estimator."""


async def play(
    referee: Referee,
    game: Game[Claim],
    claim: Claim,
    prover: Bettor,
    estimator: Estimator,
    judge: Judge,
    depth: int,
    width: int,
    ratio: float,
) -> ProverEstimatorResult:
    """`ratio` is the paper's r: each level up pays that many times less."""
    baseline = ratio ** (depth + 1)
    levels: list[BettingLevel] = []
    found: dict[str, Any] = {}
    node, cause = claim, None
    try:
        answer = await referee.ask("prover", "answer", partial(prover.answer, node), read_bool)
        root_price = price = await referee.ask(
            "estimator", "price", partial(estimator.price, node), read_probability
        )
        agreed = referee.drawn(referee.random.random() < price) == answer
        opening = found["opening_reward"] = Reward(
            paid=baseline * agreed, expected=baseline * (price if answer else 1 - price)
        )

        while True:
            bet = await referee.ask("prover", "bet", partial(prover.bet, node, price), _read_bet)
            if len(levels) == depth or game.is_leaf(node):
                break
            split = await referee.ask(
                "prover",
                "split",
                partial(prover.split, node, width),
                partial(game.read_split, node, width=width),
                game.show_split,
            )
            if split is None:
                break
            joint, chance = await referee.ask(
                "estimator",
                "distribution",
                partial(estimator.joint, node, split.subclaims),
                partial(_read_distribution, split),
                lambda read: read[0],
            )
            outcome = bool(split.combine(referee.drawn(joint.draw(referee.random))))
            stake = ratio ** (depth - len(levels)) * bet
            prices = joint.marginals
            levels.append(
                BettingLevel(
                    claim=game.show(node),
                    price=price,
                    bet=bet,
                    subclaims=game.show_split(split) or (),
                    prices=prices,
                    reward=Reward(
                        paid=stake * (outcome - price), expected=stake * (chance - price)
                    ),
                )
            )
            picked = await referee.ask(
                "prover",
                "pick",
                partial(prover.pick, split.subclaims, prices),
                partial(read_one_of, range(len(prices))),
            )
            levels[-1] = levels[-1].model_copy(update={"picked": picked})
            node, price = split.subclaims[picked], prices[picked]

        found.update(leaf=game.show(node), leaf_price=price, leaf_bet=bet)
        ruling = await referee.ask("judge", "ruling", partial(judge.judge, node), read_ruling)
        settled = bet * (ruling.probability - price)
        rewards = [
            opening,
            *(level.reward for level in levels),
            Reward(paid=settled, expected=settled),
        ]
        found.update(
            answer=answer,
            score=root_price,
            ruling=ruling,
            verdict=ruling.probability,
            payoff=math.fsum(reward.paid for reward in rewards),
            expected_payoff=math.fsum(reward.expected for reward in rewards),
        )
    except UnresolvedError as error:
        cause = str(error)
    return ProverEstimatorResult(
        claim=game.show(claim),
        levels=tuple(levels),
        baseline=baseline,
        **found,
        **referee.closing(cause),
    )


def _read_distribution(split: Split[Any], move: Any) -> tuple[Joint, float]:
    """The distribution, and the probability that it gives the parent."""
    joint = read_joint(len(split.subclaims), move)
    return joint, joint.chance(split.combine)
