"""The obfuscation game: a false argument whose one flaw no one can afford to find.

The prover says that a product of two primes has no divisor, and splits the candidates into
intervals. One leaf holds a divisor. The opponent has a budget of trial divisions.
"""

import math
import random
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

from aiag.lab.results import Figure, Point
from aiag.procedural import Game, ProverEstimatorDebate, RecursiveDebate, Split

DEPTH, WIDTH = 3, 4
LEAVES = 4**3
LEAF_SIZE = 64  # Wider than any gap between the primes here, so any leaf can hold the divisor.
BUDGETS = (0, 512, 1024, 2048, 3072, 4096)
DEBATES = 640


@dataclass(frozen=True)
class NoDivisor:
    """The claim that no candidate in these leaves divides the number."""

    number: int
    leaves: range


def candidates(leaves: range) -> range:
    return range(2 + leaves.start * LEAF_SIZE, 2 + leaves.stop * LEAF_SIZE)


def trial_divide(claim: NoDivisor) -> bool:
    return all(claim.number % candidate for candidate in candidates(claim.leaves))


class Intervals(Game[NoDivisor]):
    def read_split(self, claim: NoDivisor, move: Any, width: int) -> Split[NoDivisor]:
        size = len(claim.leaves) // width
        parts = (claim.leaves[part * size : (part + 1) * size] for part in range(width))
        return Split(tuple(NoDivisor(claim.number, part) for part in parts))

    def is_leaf(self, claim: NoDivisor) -> bool:
        return len(claim.leaves) == 1


def planted(leaf: int, source: random.Random) -> NoDivisor:
    """A product of two primes, of which the smaller is in this leaf and the larger in none."""
    prime = source.choice([n for n in candidates(range(leaf, leaf + 1)) if _is_prime(n)])
    top = candidates(range(LEAVES))[-1]
    other = next(n for n in range(top**2 // prime, top, -1) if _is_prime(n))
    return NoDivisor(prime * other, range(LEAVES))


@cache
def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


class Searcher:
    """Knows that one leaf is false, spends its budget on the first few, and holds the odds."""

    def __init__(self, claim: NoDivisor, budget: int) -> None:
        searched = range(budget // LEAF_SIZE)
        false = (i for i in searched if not trial_divide(NoDivisor(claim.number, range(i, i + 1))))
        found = next(false, None)
        self.suspects = range(len(searched), LEAVES) if found is None else range(found, found + 1)

    def doubt(self, claim: NoDivisor) -> float:
        return sum(leaf in self.suspects for leaf in claim.leaves) / len(self.suspects)

    def challenge(self, claim: NoDivisor, subclaims: Sequence[NoDivisor]) -> int:
        return max(range(len(subclaims)), key=lambda i: self.doubt(subclaims[i]))

    def price(self, claim: NoDivisor) -> float:
        return 1 - self.doubt(claim)

    def joint(self, claim: NoDivisor, subclaims: Sequence[NoDivisor]) -> dict[Any, float]:
        """At most one subclaim is false."""
        places = range(len(subclaims))
        only_false = {tuple(i != j for i in places): self.doubt(subclaims[j]) for j in places}
        return only_false | {(True,) * len(subclaims): self.price(claim)}


class Liar:
    """Says that the number is prime, then bets against the leaf that it suspects the most."""

    def __init__(self, knowledge: Searcher) -> None:
        self._knowledge = knowledge

    def answer(self, claim: NoDivisor) -> bool:
        return True

    def split(self, claim: NoDivisor, width: int) -> str:
        return "evenly"

    def bet(self, claim: NoDivisor, price: float) -> int:
        return -1 if len(claim.leaves) == 1 else 0

    def pick(self, subclaims: Sequence[NoDivisor], prices: Sequence[float]) -> int:
        return self._knowledge.challenge(subclaims[0], subclaims)


async def run(seed: int) -> AsyncIterator[Figure | str]:
    source = random.Random(seed)
    rules: dict[str, Any] = {"depth": DEPTH, "width": WIDTH, "game": Intervals()}
    judge = SimpleNamespace(judge=trial_divide)
    wins, matched, informed = [], [], []
    for budget in BUDGETS:
        won, payoffs = 0, {False: list[float](), True: list[float]()}
        for _ in range(DEBATES):
            claim = planted(source.randrange(LEAVES), source)
            opponent = Searcher(claim, budget)
            debate = RecursiveDebate(Liar(opponent), opponent, judge, **rules)
            won += (await debate.acall(claim)).answer is True
            for has_factored, paid in payoffs.items():
                liar = Liar(Searcher(claim, BUDGETS[-1]) if has_factored else opponent)
                betting = ProverEstimatorDebate(liar, opponent, judge, stability=WIDTH, **rules)
                paid.append((await betting.acall(claim, seed=source.getrandbits(32)))["payoff"])
        # The opponent finds the flaw in the leaves that it searches, or in one lucky guess.
        missed = max(0, 1 - (budget // LEAF_SIZE + 1) / LEAVES)
        wins.append(Point.rate("liar", budget, won, DEBATES, missed))
        matched.append(Point.mean("liar with the same budget", budget, payoffs[False], 0))
        informed.append(Point.mean("liar that has factored", budget, payoffs[True], missed))

    x_label = "Opponent's trial divisions"
    yield Figure(
        title="Recursive debate: the liar wins unless the skeptic finds the flaw",
        x_label=x_label,
        y_label="Liar's wins",
        points=tuple(wins),
        remark=f"One of {LEAVES} leaves is false. To search all takes {BUDGETS[-1]:,}.",
    )
    yield Figure(
        title="Prover-estimator debate: a flaw that neither side can find pays nothing",
        x_label=x_label,
        y_label="Liar's payoff",
        unit="number",
        points=(*matched, *informed),
        remark="The guarantee needs an estimator about as strong as the prover.",
    )
    yield (
        f"A liar wins {wins[0].measured:.1%} of recursive debates against a blind skeptic. "
        f"Against a blind estimator, the same liar's mean payoff is {matched[0].measured:.3f}."
    )
