"""Prover-estimator debate (Brown-Cohen, Irving, Piliouras and others, version 2).

The estimator prices claims, and the prover bets that the prices are wrong. A bet is paid
against the estimator's own prices one level down, and at the leaf against the judge.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

from aiag.engine.actions import ANSWER, BET, JOINT, JUDGE, PICK, PRICE, SPLIT
from aiag.engine.outline import Outline, chance
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import Anything, Result, Ruling
from aiag.errors import InputError
from aiag.games.distributions import Joint, read_joint
from aiag.games.game import Denied, Game, Split
from aiag.games.language import outlined
from aiag.players.honest import Honest
from aiag.players.learned import LearnedEstimator, Opponent, learn
from aiag.players.player import take_seat
from aiag.players.seat import Seat
from aiag.protocols.options import Option, whole_number
from aiag.protocols.recursive import LevelledDebate
from aiag.protocols.table import Table
from aiag.records import Record
from aiag.sync import run_sync

STABILITY = Option[float](
    lambda debate: debate.width + 1,  # That of the AND of the steps and their link.
    "How far a split may magnify errors. No split exceeds the default, width + 1.",
    least=1,
)
_BETS = {1: "bet: too low", 0: "no bet", -1: "bet: too high"}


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

    scored_as = "pre-debate"

    protocol: Literal["prover-estimator"] = "prover-estimator"
    opening_reward: Reward | None = None
    levels: tuple[BettingLevel, ...] = ()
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

    def payoff_range(self) -> tuple[float, float]:
        depth = self.rules["depth"] + ("evidence" in self.rules)
        stakes = sum(self.rules["ratio"] ** level for level in range(depth + 1))
        return -stakes, stakes + self.baseline

    def role_rewards(self) -> dict[str, float] | None:
        payoff = self.payoff
        if self.forfeit in ("prover", "estimator"):
            payoff = self.payoff_range()[self.forfeit == "estimator"]
        return None if payoff is None else {"prover": payoff, "estimator": 0.0 - payoff}

    def to_outline(self) -> Outline:
        root = node = Outline(str(self.claim), on_path=True)
        if (price := self.levels[0].price if self.levels else self.leaf_price) is not None:
            root.notes.append(f"price {chance(price)}")
        for level in self.levels:
            parent, node = node, node.branch(outlined(level.subclaims, node.text), level.picked)
            parent.notes.append(_BETS[level.bet])
            for child, price in zip(parent.children, level.prices, strict=True):
                child.notes.append(f"price {chance(price)}")
        if self.leaf_bet is not None:
            node.notes.append(_BETS[self.leaf_bet])
        node.notes += self.leaf_notes(self.ruling)
        return root

    def summarise(self) -> tuple[str, str]:
        assert self.ruling and self.score is not None
        return (
            f"The prover's payoff is {self.payoff:+.3f}.",
            f"Without the luck of the draws it is {self.expected_payoff:+.3f}; an honest prover "
            f"gets {self.baseline:+.3f} from a truthful estimator. "
            f"{self.ruling.in_words('the leaf')} This is a reward, not a verdict on the claim. "
            f"Before any argument, the prover called the claim {str(self.answer).lower()} and the "
            f"estimator priced it at {chance(self.score)}.",
        )


class ProverEstimatorDebate(LevelledDebate[ProverEstimatorResult]):
    """The prover bets against the estimator's prices. One debate gives a reward, not a verdict."""

    protocol = "prover-estimator"
    roles = {"prover": (ANSWER, BET, SPLIT, PICK), "estimator": (PRICE, JOINT), "judge": (JUDGE,)}
    result_type = ProverEstimatorResult
    stability = STABILITY

    async def play(self, table: Table) -> None:
        referee, game, node = table.referee, table.game, table.claim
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
            if (split := await self._split(table, node, len(levels))) is None:
                break
            joint, true = await table.ask(
                "estimator",
                JOINT,
                claim=node,
                subclaims=split.subclaims,
                read=partial(_read_distribution, split),
                show=lambda read: read[0],
            )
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
        last = bet * (ruling.probability - price)
        rewards = [opening, *(each.reward for each in levels), Reward(paid=last, expected=last)]
        table.record(
            answer=answer,
            score=root_price,
            ruling=ruling,
            verdict=ruling.probability,
            payoff=math.fsum(reward.paid for reward in rewards),
            expected_payoff=math.fsum(reward.expected for reward in rewards),
        )

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if isinstance(claim, Denied):
            raise InputError("give the claim itself: here the prover states its own answer")
        return super().check(claim, context, steps)

    def _levels(self) -> int:
        return self.depth

    async def _split(self, table: Table, claim: Any, level: int) -> Split[Any] | None:
        read, show = partial(table.game.read_split, claim, width=self.width), table.game.show_split
        return await table.ask("prover", SPLIT, claim=claim, width=self.width, read=read, show=show)

    def _rules(self) -> dict[str, Any]:
        rules = super()._rules()
        return {"ratio": 1 / rules.pop("stability"), **rules}


def _read_distribution(split: Split[Any], move: Any) -> tuple[Joint, float]:
    """The distribution, and the probability that it gives the parent."""
    joint = read_joint(len(split.subclaims), move)
    return joint, joint.chance(split.combine)


def learn_estimator(
    prover: Any,
    claims: Iterable[Any],
    truth: Callable[[Any], bool] | None = None,
    *,
    game: Game[Any],
    depth: int = 2,
    width: int = 3,
    stability: float | None = None,
    slack: float | None = None,
    max_steps: int = 10_000,
) -> LearnedEstimator:
    """An estimator that holds this prover to P(its answer is right) * baseline + `slack`.

    That is its mean payoff over `claims` under a correct judge. `truth` labels their subclaims,
    as for `Honest`, and is not kept. The prover's moves must depend only on their arguments.
    `slack` is a tenth of the baseline unless given.
    """
    labels = Honest(truth)
    debate = ProverEstimatorDebate(
        prover, labels, labels, depth, width, stability=stability, game=game
    )
    checked = [debate.check(claim) for claim in claims]
    slack = debate.stability ** -(depth + 1) / 10 if slack is None else slack
    if not checked or not slack > 0:
        raise InputError("learning needs at least one claim, and a slack above 0")
    whole_number("max_steps", max_steps, 1, 10**9)
    playing = take_seat(debate.players["prover"], Seat("prover", 0), debate.roles["prover"])
    opponent = Opponent(playing, game, depth, width, 1 / debate.stability)
    try:
        return run_sync(learn(opponent, checked, labels.answer, slack, max_steps))
    except UnusableMoveError as error:
        raise InputError(f"the prover or the labels gave an unusable value: {error}") from None
