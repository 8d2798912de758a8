"""Doubly-efficient debate by bisection, as a game for the recursive rules.

A split is the state at the midpoint, so no one sends the whole transcript.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.games.computation import Computation, same_state
from aiag.games.game import Split
from aiag.protocols.debate import Options
from aiag.protocols.recursive import RecursiveDebate
from aiag.protocols.splitting import MAX_DEPTH


@dataclass(frozen=True)
class Segment:
    """The claim that `steps` steps take the state `start` to the state `end`."""

    start: Any
    end: Any
    steps: int
    offset: int = 0
    """How many steps of the whole computation come before `start`."""

    @property
    def half(self) -> int:
        """The steps from `start` to the midpoint."""
        return (self.steps + 1) // 2

    def __str__(self) -> str:
        steps = "1 step leads" if self.steps == 1 else f"{self.steps:,} steps lead"
        return f"{steps} from {self.start!r} to {self.end!r}."


class Bisection(Computation):
    """Also its own verifier, which calls `step` once."""

    def check(self, claim: Any, depth: int, width: int) -> None:
        if not isinstance(claim, Segment):
            raise InputError("the claim must be a Segment(start, end, steps)")
        if not isinstance(claim.steps, Integral) or not 1 <= claim.steps <= 2**depth:
            raise InputError(
                f"steps must be a whole number from 1 to 2**{depth}, not {claim.steps!r}"
            )

    def read_split(self, claim: Segment, move: Any, width: int) -> Split[Segment]:
        """Any move is a state, None too: the prover cannot hand the judge more than a step."""
        first = Segment(claim.start, move, claim.half, claim.offset)
        second = Segment(move, claim.end, claim.steps - claim.half, claim.offset + claim.half)
        return Split((first, second))

    def is_leaf(self, claim: Segment) -> bool:
        return claim.steps == 1

    def judge(self, claim: Segment) -> bool:  # type: ignore[override]
        return same_state(self.run(claim.start, 1), claim.end)


class HonestBisector:
    """Runs to each midpoint: about as many steps in all as the computation has, and no storage."""

    def __init__(self, step: Callable[[Any], Any]) -> None:
        self._run = Computation(step).run

    def split(self, claim: Segment, width: int) -> Any:
        return self._run(claim.start, claim.half)

    def challenge(self, claim: Segment, halves: Sequence[Segment]) -> int:
        """The first half if the midpoint is wrong, so the start in dispute is always a true one."""
        return int(same_state(self._run(claim.start, claim.half), halves[0].end))


class BisectionDebate(RecursiveDebate):
    """Call it with a `Segment`. The judge checks one step, after at most ⌈log2 steps⌉ rounds.

    A seat left empty plays honestly, with `step`.
    """

    def __init__(
        self,
        step: Callable[[Any], Any],
        prover: Any = None,
        skeptic: Any = None,
        judge: Any = None,
        **options: Unpack[Options],
    ) -> None:
        if not callable(step):
            raise InputError("step must be a function from a state to the next")
        game, honest = Bisection(step), HonestBisector(step)
        options["game"] = game
        super().__init__(
            prover or honest, skeptic or honest, judge or game, MAX_DEPTH, 2, **options
        )
