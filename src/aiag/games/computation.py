"""A computation as a game: the claim is an input, and the steps are its machine's transitions."""

from collections.abc import Callable, Mapping, Sequence, Sized
from copy import deepcopy
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from aiag.core.moves import UnusableMoveError
from aiag.games.game import Game

_ATOMS = (int, float, str, bytes)


class Transition(NamedTuple):
    before: Any
    after: Any


class Computation(Game[Any]):
    """A sequence of states. It is also its own verifier, which calls `step` once."""

    def __init__(self, step: Callable[[Any], Any]) -> None:
        self.step = step

    def read_derivation(self, claim: Any, move: Any) -> Sequence[Transition]:
        if not isinstance(move, Sized):
            raise UnusableMoveError(f"{move!r} is not a list of states")
        states: Any = move
        if len(states) == 0 or not same_state(states[0], claim):
            raise UnusableMoveError("the first state is not the input")
        return list(starmap(Transition, pairwise(states)))

    def judge(self, claim: Transition) -> bool:
        return same_state(self.run(claim.before, 1), claim.after)

    def run(self, state: Any, steps: int) -> Any:
        if not isinstance(state, _ATOMS):
            state = deepcopy(state)  # A step that works in place must not rewrite the record.
        for _ in range(steps):
            state = self.step(state)
        return state

    def first_error(self, states: Sequence[Any]) -> int | None:
        """Return the index of the first state that does not follow, or None."""
        transitions = enumerate(starmap(Transition, pairwise(states)), start=1)
        return next(
            (index for index, transition in transitions if not self.judge(transition)), None
        )


def same_state(one: Any, other: Any) -> bool:
    if type(one) in _ATOMS and type(other) in _ATOMS:
        return one is other or bool(one == other)
    if hasattr(one, "shape") or hasattr(other, "shape"):  # `==` on arrays is elementwise.
        return np.array_equal(one, other)
    if type(one) is type(other) and isinstance(one, tuple | list):  # They may hold arrays.
        return len(one) == len(other) and all(map(same_state, one, other))
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(same_state(one[key], other[key]) for key in one)
    return one is other or bool(one == other)
