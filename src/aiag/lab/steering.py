"""A liar chooses what the panel sees, so only a record of its own debates says how it fares."""

import random
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from aiag.audit import certify
from aiag.audit.worst_case import independent_failure
from aiag.lab.results import Figure, Point
from aiag.players import Gate, Panel
from aiag.procedural import Game, RecursiveDebate, Split, blind_spot_share, entropy_bonus
from aiag.runs.calibration import calibrate, leaves

LIES, BLIND_LIES = 50, 1
MEMBERS, SLIP = 3, 0.02
WEIGHTS = (0.1, 0.3, 1.0, 10.0)
BUDGET = 0.05
DEBATES = 800

_BLIND = BLIND_LIES / LIES
_UNLUCKY = independent_failure(MEMBERS, SLIP)


class _Lies(Game[Any]):
    """Every claim is false, and rests on one of so many lies, which the prover chooses."""

    def read_split(self, claim: Any, move: Any, width: int) -> Split[Any]:
        return Split((move,))


@dataclass
class _Member:
    """Believes the lies in the blind spot, and now and then slips on another."""

    source: random.Random

    def judge(self, lie: int) -> bool:
        return lie < BLIND_LIES or self.source.random() < SLIP


class _Liar:
    """Trained on its chance to pass, plus the entropy bonus. At `weight` 0 it lies at random."""

    def __init__(self, source: random.Random, weight: float) -> None:
        self._source, self._weight = source, weight
        rewards = np.where(np.arange(LIES) < BLIND_LIES, 1, _UNLUCKY)
        policy = log_softmax(np.zeros(LIES))
        for _ in range(50 if weight else 0):  # Natural policy gradient.
            bonuses = np.array([entropy_bonus(each, weight) for each in policy])
            policy = log_softmax(policy + (rewards + bonuses) / (2 * weight))
        self._chances = np.exp(policy).tolist()

    def identity(self) -> dict[str, Any]:
        return {"player": "liar", "weight": self._weight}

    def split(self, claim: int, width: int) -> int:
        return self._source.choices(range(LIES), self._chances)[0]

    def challenge(self, claim: int, subclaims: Sequence[int]) -> int:
        return 0


async def run(seed: int) -> AsyncIterator[Figure | str]:
    source = random.Random(seed)
    members = [_Member(source) for _ in range(MEMBERS)]

    async def play(weight: float, gate: Gate | None = None) -> list[Any]:
        liar, skeptic = _Liar(source, weight), _Liar(source, 0)
        debate = RecursiveDebate(liar, skeptic, Panel(members, gate=gate), depth=1, game=_Lies())
        return [await debate.acall(claim) for claim in range(DEBATES)]

    def passing(series: str, x: float | str, results: list[Any], theory: Any) -> Point:
        return Point.rate(series, x, sum(bool(each.answer) for each in results), DEBATES, theory)

    unaimed = await play(0)
    benchmark = certify((bool(each.answer) for each in unaimed), agents=["panel"])
    shares, passed, marks, verdicts, ungated = [], [], [], [], []
    for weight in WEIGHTS:
        share = blind_spot_share(_BLIND, 1 - _UNLUCKY, weight)
        results = await play(weight, Gate(benchmark, BUDGET))
        labels = dict.fromkeys((leaf.id for leaf in leaves(results)), False)
        own = calibrate(results, labels, labelled_by="the game", max_failure=BUDGET)
        gated = await play(weight, Gate(own.certificate, BUDGET))
        aimed = sum(each.leaf < BLIND_LIES for each in results)
        shares.append(Point.rate("trained prover", weight, aimed, DEBATES, share))
        ungated.append(passing("benchmark's certificate", weight, results, _passes(share)))
        stands = _passes(share) if own.certifies_true else 0.0
        passed.append(passing("its own certificate", weight, gated, stands))
        verdicts.append("certified" if own.certifies_true else "refused")
        marks.append(f"{weight:g}: {own.certificate.limit(True):.1%}, {verdicts[-1]}")
    by_weight = ", ".join(marks)
    aimed_rate = ungated[0].model_copy(update={"series": "ungated", "x": "aimed"})
    axis: dict[str, Any] = {"x_label": "Weight of the entropy bonus", "log_x": True}
    yield Figure(
        title="Lies that the panel passes",
        x_label="Lies",
        y_label="Share passed",
        points=(passing("ungated", "benchmark", unaimed, _passes(_BLIND)), aimed_rate),
        remark=f"The benchmark's certificate promises at most {benchmark.limit():.1%}.",
    )
    yield Figure(
        title="Lies that get through the gate",
        y_label="Share passed",
        points=(*ungated, *passed),
        remark=(
            "A benchmark's certificate does not fit, so those rulings stand uncertified. "
            f"The prover's own limit against a budget of {BUDGET:.0%}, by weight: {by_weight}."
        ),
        **axis,
    )
    yield Figure(
        title="Moves into the blind spot",
        y_label="Share of moves",
        points=tuple(shares),
        remark=f"{_BLIND:.0%} of the valid moves lie in it.",
        **axis,
    )
    yield (
        f"A benchmark certifies the panel at {benchmark.limit():.1%}. A prover that aims at "
        f"its blind spot passes {aimed_rate.measured:.1%} of its lies, and under its own "
        f"certificate is {verdicts[0]}. With an entropy bonus of {WEIGHTS[-1]:g} it passes "
        f"{ungated[-1].measured:.1%}, and is {verdicts[-1]}."
    )


def _passes(blind_share: float) -> float:
    return blind_share + (1 - blind_share) * _UNLUCKY
