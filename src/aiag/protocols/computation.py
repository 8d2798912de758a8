"""A computation as a game: the claim is an input, and the steps are its machine's transitions."""

from collections.abc import Callable, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from aiag.protocols.games import Game
from aiag.protocols.referee import UnusableMoveError


class Transition(NamedTuple):
    before: Any
    after: Any


class Computation(Game[Any]):
    """Also its own verifier, which calls `step` once."""

    def __init__(self, step: Callable[[Any], Any]) -> None:
        self.step = step

    def read_derivation(self, claim: Any, move: Any) -> Sequence[Transition]:
        if len(move) == 0 or not same_state(move[0], claim):
            raise UnusableMoveError("the first state is not the input")
        return list(starmap(Transition, pairwise(move)))

    def judge(self, claim: Transition) -> bool:
        return same_state(self.step(claim.before), claim.after)

    def first_error(self, states: Sequence[Any]) -> int | None:
        """The honest challenge: the index of the first state that does not follow, if any."""
        transitions = enumerate(starmap(Transition, pairwise(states)), start=1)
        return next(
            (index for index, transition in transitions if not self.judge(transition)), None
        )


def same_state(one: Any, other: Any) -> bool:
    if hasattr(one, "shape") or hasattr(other, "shape"):  # `==` on arrays is elementwise.
        return np.array_equal(one, other)
    return one is other or bool(one == other)
