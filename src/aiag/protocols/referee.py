"""Asks for moves, keeps the transcript, and draws every random bit."""

import inspect
import random
from collections import Counter
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from aiag.protocols.results import Cost, Move, Ruling

T = TypeVar("T")

ATTEMPTS = 3
REFEREE = "referee"


class UnusableMoveError(Exception):
    """A player gave nothing that the rules can use. It is asked again."""


class UnresolvedError(Exception):
    """The debate ends without a result; the message is the cause."""


class Referee:
    def __init__(
        self, seed: int = 0, attempts: int = ATTEMPTS, watch: Callable[[Move], None] | None = None
    ) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self._attempts = attempts
        self._watch = watch
        self._moves: list[Move] = []

    async def ask(
        self,
        role: str,
        action: str,
        play: Callable[[], Any],
        read: Callable[[Any], T],
        show: Callable[[T], Any] = lambda move: move,
    ) -> T:
        """The move that `play` gives, once `read` accepts it. The transcript keeps `show` of it."""
        for _ in range(self._attempts):
            offered = None
            try:
                offered = await settled(play())
                move = read(offered)
            except UnusableMoveError as error:
                problem = str(error)
                self.note(Move(role=role, action=action, value=offered, problem=problem))
            else:
                self.note(Move(role=role, action=action, value=show(move)))
                return move
        tries = "1 try" if self._attempts == 1 else f"{self._attempts} tries"
        raise UnresolvedError(f"the {role} gave no usable {action} in {tries}: {problem}")

    def drawn(self, outcome: T) -> T:
        """Put the outcome of a draw from `random` on the record."""
        self.note(Move(role=REFEREE, action="draw", value=outcome))
        return outcome

    def note(self, move: Move) -> None:
        self._moves.append(move)
        if self._watch:
            self._watch(move)

    def closing(self, cause: str | None) -> dict[str, Any]:
        """The fields of a result that the referee holds."""
        moves = Counter(move.role for move in self._moves if move.role != REFEREE)
        return {
            "status": "resolved" if cause is None else "unresolved",
            "cause": cause,
            "seed": self.seed,
            "transcript": tuple(self._moves),
            "cost": {role: Cost(moves=count) for role, count in moves.items()},
        }


async def settled(value: Any) -> Any:
    """What a player's method returned, whether it is plain or `async`."""
    return await value if inspect.isawaitable(value) else value


def read_probability(move: Any) -> float:
    if not (isinstance(move, Real | np.bool_) and 0 <= float(move) <= 1):
        raise UnusableMoveError(f"{move!r} is not a probability")
    return float(move)


def read_ruling(move: Any) -> Ruling:
    return move if isinstance(move, Ruling) else Ruling(probability=read_probability(move))


def read_bool(move: Any) -> bool:
    if not isinstance(move, bool | np.bool_):
        raise UnusableMoveError(f"{move!r} is not True or False")
    return bool(move)


def read_one_of(options: range, move: Any) -> int:
    if isinstance(move, bool) or not isinstance(move, Integral) or int(move) not in options:
        raise UnusableMoveError(
            f"{move!r} is not a whole number from {options.start} to {options.stop - 1}"
        )
    return int(move)
