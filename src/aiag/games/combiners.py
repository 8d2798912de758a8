"""Combiners whose form is known, so that they work at any size. `all` and `any` are two more."""

from dataclasses import dataclass
from numbers import Integral

from aiag.errors import InputError
from aiag.games.game import Combiner


@dataclass(frozen=True)
class AtLeast:
    """True when `count` or more of the answers are."""

    count: int

    def __post_init__(self) -> None:
        if not isinstance(self.count, Integral):
            raise InputError(f"AtLeast takes a whole number, not {self.count!r}")

    def __call__(self, answers: tuple[bool, ...]) -> bool:
        return sum(answers) >= self.count


@dataclass(frozen=True)
class Not:
    """True when another combiner is false."""

    combine: Combiner

    def __call__(self, answers: tuple[bool, ...]) -> bool:
        return not self.combine(answers)


def majority(answers: tuple[bool, ...]) -> bool:
    """True when more than half of the answers are. A tie is false."""
    return 2 * sum(answers) > len(answers)


def parity(answers: tuple[bool, ...]) -> bool:
    """True when an odd number of the answers are."""
    return sum(answers) % 2 == 1


def threshold(combine: Combiner, size: int) -> int | None:
    """Return how many of `size` answers must be true, or None if the combiner is no count."""
    if isinstance(combine, AtLeast):
        return combine.count
    known = ((all, size), (any, 1), (majority, size // 2 + 1))
    return next((count for gate, count in known if combine is gate), None)
