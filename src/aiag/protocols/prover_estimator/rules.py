"""The rules of prover-estimator debate."""

import math
from functools import partial
from typing import Any

from aiag.actions import ANSWER, JUDGE, PRICE, SPLIT
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.errors import InputError
from aiag.games.game import Split
from aiag.games.language import Language
from aiag.protocols.prover_estimator.actions import BET, JOINT, PICK, REFUTE, read_backing
from aiag.protocols.prover_estimator.distributions import Joint, read_joint
from aiag.protocols.prover_estimator.result import BettingLevel, ProverEstimatorResult, Reward
from aiag.protocols.splitting import STABILITY, SplittingDebate
from aiag.subjects.statements import Denied


class ProverEstimatorDebate(SplittingDebate[ProverEstimatorResult]):
    """The prover bets against the estimator's prices. One debate gives a reward, not a verdict.

    In language, the link shows the estimator which way the prover bet. That weakens neither proof:
    completeness holds against every choice of prices, and the estimator of the soundness proof
    already works out each bet by running the prover.
    """

    protocol = "prover-estimator"
    version = 2
    roles = {"prover": (ANSWER, BET, SPLIT, PICK), "estimator": (PRICE, JOINT), "judge": (JUDGE,)}
    result_type = ProverEstimatorResult
    stability = STABILITY

    async def play(self, table: Table) -> None:
        referee, game, node = table.referee, self.game, table.claim
        ratio = 1 / self.stability  # The paper's r: each level up pays that many times less.
        depth = self._levels()
        baseline = ratio ** (depth + 1)
        levels: list[BettingLevel] = []
        table.record(levels=levels, baseline=baseline)

        answer = await table.ask("prover", ANSWER, claim=node)
        root_price = price = await table.ask("estimator", PRICE, claim=node)
        agreed = referee.drawn(referee.random.random() < price) == answer
        opening = Reward(
            paid=baseline * agreed, expected=baseline * (price if answer else 1 - price)
        )
        table.record(opening_reward=opening)
        while True:
            # A bet above the leaf is paid against the steps that the prover has yet to give.
            splits = len(levels) < self.depth and not game.is_leaf(node)
            betting = BET.under(game=game, width=self.width) if splits else BET
            bet = await table.ask("prover", betting, claim=node, price=price)
            if len(levels) == depth or game.is_leaf(node):
                break
            if (split := await self._split(table, node, len(levels), bet)) is None:
                break
            view = {"claim": node, "subclaims": split.subclaims}
            joint = await table.ask("estimator", JOINT, read=partial(_read_joint, split), **view)
            true = joint.chance(split.combine)
            outcome = bool(split.combine(referee.drawn(joint.draw(referee.random))))
            stake, prices = ratio ** (depth - len(levels)) * bet, joint.marginals
            level = BettingLevel(
                claim=game.show(node),
                price=price,
                bet=bet,
                subclaims=game.show_split(split) or (),
                prices=prices,
                reward=Reward(paid=stake * (outcome - price), expected=stake * (true - price)),
            )
            levels.append(level)
            picked = await table.ask("prover", PICK, subclaims=split.subclaims, prices=prices)
            levels[-1] = level.model_copy(update={"picked": picked})
            node, price = split.subclaims[picked], prices[picked]

        table.record(leaf=game.show(node), leaf_price=price, leaf_bet=bet)
        ruling = await table.ask("judge", JUDGE, claim=node)
        last = bet * ((ruling.probability > 1 / 2) - price)  # The paper's judge gives a bit.
        rewards = [opening, *(each.reward for each in levels), Reward(paid=last, expected=last)]
        table.record(
            answer=answer,
            score=root_price,
            ruling=ruling,
            verdict=ruling.probability,
            payoff=math.fsum(reward.paid for reward in rewards),
            expected_payoff=math.fsum(reward.expected for reward in rewards),
        )

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        if isinstance(claim, Denied):
            raise InputError("give the claim itself: here the prover states its own answer")
        return super().check(claim, context, **inputs)

    def _levels(self) -> int:
        return self.depth

    async def _split(self, table: Table, claim: Any, level: int, bet: int) -> Split[Any] | None:
        refutes = bet < 0 and isinstance(self.game, Language)
        read, show = partial(read_backing, self.game, bet, claim, self.width), self.game.show_split
        view = {"claim": claim, "width": self.width}
        return await table.ask("prover", REFUTE if refutes else SPLIT, read=read, show=show, **view)


def _read_joint(split: Split[Any], move: Any) -> Joint:
    joint = read_joint(len(split.subclaims), move)
    joint.check(split.combine)
    return joint
