"""The result of a prover-estimator debate."""

from typing import Any, Literal

from aiag.core.outline import Outline, chance
from aiag.core.result import Result
from aiag.core.ruling import Ruling
from aiag.protocols.splitting import as_asked
from aiag.records import Anything, Record
from aiag.subjects.statements import outlined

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
    """The judge's P(the leaf is true). Whether it is over 1/2 settles the last bet."""
    payoff: float | None = None
    """The prover's. The estimator gets its negative."""
    expected_payoff: float | None = None
    baseline: float
    """What an honest prover earns from a truthful estimator."""

    def payoff_range(self) -> tuple[float, float]:
        depth = self.rules["depth"] + ("evidence" in self.rules)
        stakes = sum(self.rules["stability"] ** -level for level in range(depth + 1))
        return -stakes, stakes + self.baseline

    def role_rewards(self) -> dict[str, float] | None:
        payoff = self.payoff
        if self.forfeit in ("prover", "estimator"):
            payoff = self.payoff_range()[self.forfeit == "estimator"]
        return None if payoff is None else {"prover": payoff, "estimator": 0.0 - payoff}

    def as_asked(self, statement: Any) -> Any:
        last = self.levels[-1] if self.levels else None
        return as_asked(statement, last.claim, last.subclaims) if last else statement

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
