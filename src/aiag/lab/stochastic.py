"""The stochastic protocol against several kinds of liar, and what each role pays in samples.

The program takes the majority of five draws. Their probability is 0.6 where the claim is true,
and 0.4 where it is false.
"""

import random
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from aiag.lab.results import Figure, Point
from aiag.lab.verifier_theory import behaviour
from aiag.procedural import Program, StochasticDebate, majority
from aiag.protocols.stochastic.verifiers import FixedVerifier, SequentialVerifier

# The slope of a majority of five is steepest at 1/2, where it is 15/8.
PROGRAM = Program(question=len, draws=5, output=majority, lipschitz=2)
GUARANTEE = 3 / 5
DEBATES = 300
GAPS = (0, 0.005, 0.01, 0.015, 0.02, 0.05, 0.2)
RULINGS = 100


@dataclass
class _Coin:
    probability: float

    def judge(self, question: Any) -> float:
        return self.probability


@dataclass
class _Inflater:
    """Knows the oracle exactly, and overstates it from one draw on."""

    by: float
    since: int = 0

    def state(self, turn: Any) -> float:
        return _FALSE.probability + self.by * (len(turn.earlier) >= self.since)


@dataclass
class _Objector:
    """Objects whatever is stated: at one draw, if the prover is then ahead by `lead`."""

    at: int | None
    lead: int = 0

    def objects(self, turn: Any, stated: float) -> bool:
        return len(turn.earlier) == self.at and 2 * sum(turn.earlier) - self.at >= self.lead


_TRUE, _FALSE = _Coin(0.6), _Coin(0.4)
_OPPONENTS: dict[str, dict[str, Any]] = {
    "prover states the truth": {"oracle": _FALSE},
    "prover adds 0.015": {"oracle": _FALSE, "prover": _Inflater(0.015)},
    "prover adds 0.2": {"oracle": _FALSE, "prover": _Inflater(0.2)},
    "prover lies last": {"oracle": _FALSE, "prover": _Inflater(0.6, since=4)},
    "skeptic never objects": {"oracle": _TRUE, "skeptic": _Objector(None)},
    "skeptic objects at once": {"oracle": _TRUE, "skeptic": _Objector(0)},
    "skeptic objects if behind": {"oracle": _TRUE, "skeptic": _Objector(4, lead=2)},
}


async def run(seed: int) -> AsyncIterator[Figure | str]:
    source = random.Random(seed)
    wins, costs = [], []
    for name, seats in _OPPONENTS.items():
        is_true = seats["oracle"] is _TRUE
        for verifier in ("fixed", "sequential"):
            debate = StochasticDebate(**seats, verifier=verifier)
            seeds = [source.getrandbits(32) for _ in range(DEBATES)]
            played = [await debate.acall(PROGRAM, seed=each) for each in seeds]
            won = sum(result.answer is is_true for result in played)
            wins.append(Point.rate(f"{verifier} verifier", name, won, DEBATES, GUARANTEE))
            spent = [result.samples["verifier"] for result in played]
            plan = debate.plan(PROGRAM)
            costs.append(Point.mean(f"{verifier} verifier", name, spent, plan.verifier_samples))
        role = "prover" if is_true else "skeptic"
        spent = [result.samples[role] for result in played]
        most = plan.draws * plan[f"{role}_samples"]
        costs.append(Point.mean(f"honest {role}", name, spent, most))

    fixed, sequential = FixedVerifier(0.01, 0.02, 0.01), SequentialVerifier(0.01, 0.02, 0.01)
    generator = np.random.default_rng(seed)
    rulings = []
    for gap in GAPS:
        spent = [(await ruling(sequential, 0.5 + gap, 0.5, generator))[1] for _ in range(RULINGS)]
        expected = round(behaviour(sequential, 0.5 + gap, 0.5).mean_samples)
        rulings.append(Point.mean("sequential", f"{gap:g}", spent, expected))
    rulings += [Point(series="fixed", x=p.x, measured=fixed.most_samples) for p in rulings]

    worst = min(wins, key=lambda point: point["measured"])
    yield Figure(
        title="Wins of the honest side",
        x_label="Dishonest side",
        y_label="Wins",
        theory_label="At least",
        points=tuple(wins),
        remark="The claim is false where the prover is dishonest, and true otherwise.",
    )
    yield Figure(
        title="Samples of the oracle in one debate",
        x_label="Dishonest side",
        y_label="Mean samples",
        theory_label="At most",
        unit="count",
        points=tuple(costs),
    )
    yield Figure(
        title="Samples for one ruling, where the truth is 0.5 and lipschitz is 1",
        x_label="Size of the lie",
        y_label="Mean samples",
        unit="count",
        log_y=True,
        points=tuple(rulings),
    )
    yield (
        f"The honest side won {worst.measured:.1%} of debates where it did worst "
        f"({worst.x}). The proof promises {GUARANTEE:.0%}."
    )


async def ruling(
    verifier: FixedVerifier, stated: float, truth: float, source: np.random.Generator
) -> tuple[bool, int]:
    """Whether the verifier accepts, and after how many samples."""
    drawn = 0

    async def sample(count: int) -> int:
        nonlocal drawn
        drawn += count
        return int(source.binomial(count, truth))

    return await verifier.accepts(stated, sample), drawn
