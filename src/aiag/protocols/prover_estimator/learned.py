"""The estimator of the soundness proof, learned by online gradient descent against one prover.

The prover earns only where some test, a reward that it can have from a draw, has another mean
on the estimator's bits than on the true ones. Each step closes the widest such gap. What is
learned is the list of steps, which the estimator retraces on a new claim by running the prover.

A level takes O(2^width / slack²) steps. Learning goes on until each test's gap is under slack / (2d
+ 2) at depth d. The paper has 2d + 1, but we count two tests at the root.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, TypeVar

import numpy as np

from aiag.actions import ANSWER, SPLIT
from aiag.core.action import Action, Ask
from aiag.core.moves import UnresolvedError, UnusableMoveError
from aiag.core.options import whole_number
from aiag.core.player import Seated, require_actions, seat_apart
from aiag.core.seat import Seat
from aiag.errors import InputError, NoAnswerError
from aiag.games.computation import same_state
from aiag.games.game import Game, Split
from aiag.games.honest import Honest
from aiag.protocols.prover_estimator.actions import BET, PICK, read_backing
from aiag.protocols.prover_estimator.distributions import Bits
from aiag.protocols.prover_estimator.rules import ProverEstimatorDebate
from aiag.sync import run_sync

T = TypeVar("T")

MAX_SUBCLAIMS = 12

Step = tuple[int, float]
"""Which test to add to the distribution, and how much of it."""


@dataclass(frozen=True)
class Opponent:
    """A fixed prover, and the game that it plays."""

    prover: Seated
    game: Game[Any]
    depth: int
    width: int
    ratio: float

    async def opening(self, claim: Any) -> "_Position":
        """The root, as a level with one subclaim: it pays if the bit is the prover's answer."""
        answer = await self.move(ANSWER, claim=claim)
        split = Split((claim,), lambda bits: bits[0] == answer)
        return _Position(self, 0, split, self.ratio ** (self.depth + 1))

    async def split(self, claim: Any, level: int, bet: int) -> Split[Any] | None:
        if level > self.depth or self.game.is_leaf(claim):
            return None
        move = await self.prover.play(
            Ask("", "prover", SPLIT, {"claim": claim, "width": self.width})
        )
        return read_backing(self.game, bet, claim, self.width, move)

    async def move(self, action: Action[T], **view: Any) -> T:
        ask = Ask("", "prover", action, view)
        return action.read(ask, await self.prover.play(ask))


class _Position:
    """One split, and the estimator's distribution over its bits."""

    def __init__(self, opponent: Opponent, level: int, split: Split[Any], stake: float) -> None:
        if (size := len(split.subclaims)) > MAX_SUBCLAIMS:
            raise InputError(f"a learned estimator takes {MAX_SUBCLAIMS} subclaims, not {size:,}")
        self.opponent, self.level, self.subclaims = opponent, level, split.subclaims
        self.outcomes, self._bits = _outcomes(size)
        self.weights = np.full(2**size, 2.0**-size)
        self._reward = stake * np.array([bool(split.combine(bits)) for bits in self.outcomes])
        self._below: dict[tuple[int, bool], Split[Any] | None] = {}

    @property
    def prices(self) -> tuple[float, ...]:
        return tuple((self._bits @ self.weights).clip(0, 1).tolist())

    async def tests(self) -> tuple[np.ndarray, np.ndarray]:
        """For each outcome: this level's reward, and the next bet times the picked bit."""
        picked, stake, _ = await self._next_bet()
        return self._reward, stake * self._bits[picked]

    async def take(self, step: Step) -> None:
        test, amount = step
        self.move(amount * (await self.tests())[test])

    def move(self, change: np.ndarray) -> None:
        self.weights = _nearest_distribution(self.weights + change)

    async def picked(self) -> int:
        if self.level == 0:
            return 0
        return await self.opponent.move(PICK, subclaims=self.subclaims, prices=self.prices)

    async def next(self) -> "_Position | None":
        _, stake, split = await self._next_bet()
        return None if split is None else _Position(self.opponent, self.level + 1, split, stake)

    async def _next_bet(self) -> tuple[int, float, Split[Any] | None]:
        """Return the picked subclaim, the signed stake on it, and the split that backs the bet."""
        opponent, picked = self.opponent, await self.picked()
        claim = self.subclaims[picked]
        bet = await opponent.move(BET, claim=claim, price=self.prices[picked])
        if (key := (picked, bet < 0)) not in self._below:
            self._below[key] = await opponent.split(claim, self.level + 1, bet)
        stake = opponent.ratio ** (opponent.depth - self.level) if self._below[key] else 1
        return picked, stake * bet, self._below[key]


@dataclass(frozen=True)
class LearnedEstimator:
    opponent: Opponent
    steps: tuple[tuple[Step, ...], ...]
    """For each level, from the root."""

    def identity(self) -> dict[str, Any]:
        return {"player": "LearnedEstimator", "steps": [len(level) for level in self.steps]}

    def seated(self, seat: Seat) -> "_SeatedEstimator":
        return _SeatedEstimator(self.opponent, self.steps)


class _SeatedEstimator:
    """Follows one debate down. It is shown no bet, and works each out by running the prover."""

    def __init__(self, opponent: Opponent, steps: Sequence[Sequence[Step]]) -> None:
        self._opponent, self._steps = opponent, steps

    async def price(self, claim: Any) -> float:
        return (await self._retrace(await self._opponent.opening(claim))).prices[0]

    async def joint(self, claim: Any, subclaims: Sequence[Any]) -> dict[Bits, float]:
        foreseen = self._position.subclaims[await self._position.picked()]
        position = await self._position.next()
        if not (position and same_state((foreseen, position.subclaims), (claim, subclaims))):
            raise UnresolvedError("the estimator was learned against another prover or shape")
        await self._retrace(position)
        return dict(zip(position.outcomes, position.weights.clip(0, 1).tolist(), strict=True))

    async def _retrace(self, position: _Position) -> _Position:
        for step in self._steps[position.level]:
            await position.take(step)
        self._position = position
        return position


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
    """Return an estimator that holds this prover to P(its answer is right) * baseline + `slack`.

    That is its mean payoff over `claims` under a correct judge. `truth` labels their subclaims,
    as for `Honest`, and is not kept. The prover's moves must depend only on their arguments.
    `slack` is a tenth of the baseline unless given.
    """
    labels = Honest(truth)
    debate = ProverEstimatorDebate(
        prover, labels, labels, depth, width, stability=stability, game=game
    )
    checked = [debate.check(claim).claim for claim in claims]
    slack = debate.stability ** -(depth + 1) / 10 if slack is None else slack
    if not checked or not slack > 0:
        raise InputError("learning needs at least one claim, and a slack above 0")
    whole_number("max_steps", max_steps, 1, 10**9)
    require_actions(debate.players["prover"], "prover", debate.roles["prover"])
    playing = seat_apart(debate.players["prover"], "prover")
    opponent = Opponent(playing, game, depth, width, 1 / debate.stability)
    try:
        return run_sync(_learn(opponent, checked, labels.answer, slack, max_steps))
    except UnusableMoveError as error:
        raise InputError(f"the prover or the labels gave an unusable value: {error}") from None


async def _learn(
    opponent: Opponent,
    claims: Sequence[Any],
    truth: Callable[[Any], bool],
    slack: float,
    max_steps: int,
) -> LearnedEstimator:
    """The payoff is the honest one plus a gap for each of the two tests at each level."""
    tolerance = slack / (2 * (opponent.depth + 1))
    positions = [await opponent.opening(claim) for claim in claims]
    steps = []
    for _ in range(opponent.depth + 1):
        steps.append(await _descend(positions, truth, tolerance * len(claims), max_steps))
        positions = [below for position in positions if (below := await position.next())]
    return LearnedEstimator(opponent, tuple(steps))


async def _descend(
    positions: Sequence[_Position], truth: Callable[[Any], bool], tolerance: float, max_steps: int
) -> tuple[Step, ...]:
    """Step until no test's gap, summed over the positions, reaches `tolerance`."""
    labels = [p.outcomes.index(tuple(map(truth, p.subclaims))) for p in positions]
    steps: list[Step] = []
    while True:
        tests = [await position.tests() for position in positions]
        gaps = np.zeros(2)
        for position, pair, label in zip(positions, tests, labels, strict=True):
            gaps += [test[label] - test @ position.weights for test in pair]
        widest = int(np.abs(gaps).argmax())
        if abs(gaps[widest]) < tolerance:
            return tuple(steps)
        if len(steps) == max_steps:
            raise NoAnswerError(
                f"the estimator did not settle in {max_steps:,} steps: raise slack or max_steps"
            )
        length = max(math.sqrt(pair[widest] @ pair[widest]) for pair in tests)
        scheduled = 1 / (length * math.sqrt(len(steps) + 1))
        # Polyak's step, which always brings the distributions closer to the truth. A longer one
        # overshoots a small gap, and would end the descent only by luck.
        safe = abs(gaps[widest]) / sum(pair[widest].var() * pair[widest].size for pair in tests)
        amount = math.copysign(min(scheduled, safe), gaps[widest])
        steps.append((widest, amount))
        for position, pair in zip(positions, tests, strict=True):
            position.move(amount * pair[widest])


@cache
def _outcomes(size: int) -> tuple[list[Bits], np.ndarray]:
    """Every outcome, and the same as a row of bits for each subclaim."""
    outcomes = list(product((False, True), repeat=size))
    return outcomes, np.array(outcomes, float).T


def _nearest_distribution(point: np.ndarray) -> np.ndarray:
    """The Euclidean projection onto the simplex."""
    shifts = (np.sort(point)[::-1].cumsum() - 1) / np.arange(1, len(point) + 1)
    nearest: np.ndarray = np.maximum(point - shifts.max(), 0)
    return nearest
