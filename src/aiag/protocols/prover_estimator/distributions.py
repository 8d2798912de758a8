"""An estimator's joint distribution over the truth of some subclaims."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from aiag.core.moves import UnusableMoveError, read_probability
from aiag.games.combiners import Not, parity, threshold
from aiag.games.game import Combiner

Bits = tuple[bool, ...]

MAX_ENUMERATED = 20


@dataclass(frozen=True)
class Enumerated:
    """The probability of each outcome. Outcomes left out have none."""

    outcomes: tuple[tuple[Bits, float], ...]

    @property
    def marginals(self) -> tuple[float, ...]:
        size = len(self.outcomes[0][0])
        return tuple(self.chance(lambda bits, i=i: bits[i]) for i in range(size))  # type: ignore[misc]

    def check(self, event: Combiner) -> None:
        """A table of outcomes gives the chance of any event."""

    def chance(self, event: Combiner) -> float:
        return min(1.0, math.fsum(weight for bits, weight in self.outcomes if event(bits)))

    def draw(self, source: random.Random) -> Bits:
        outcomes, weights = zip(*self.outcomes, strict=True)
        drawn: Bits = source.choices(outcomes, weights)[0]
        return drawn


@dataclass(frozen=True)
class Independent:
    """A price for each subclaim, with no dependence between them."""

    marginals: tuple[float, ...]

    def check(self, event: Combiner) -> None:
        """Refuse prices that would take too long to give the chance of this event."""
        size, event = len(self.marginals), event.combine if isinstance(event, Not) else event
        if size > MAX_ENUMERATED and event is not parity and threshold(event, size) is None:
            raise UnusableMoveError(f"past {MAX_ENUMERATED} subclaims, give a table of outcomes")

    def chance(self, event: Combiner) -> float:
        if isinstance(event, Not):
            return 1 - self.chance(event.combine)
        if event is all:
            return math.prod(self.marginals)
        if event is parity:
            return (1 - math.prod(1 - 2 * price for price in self.marginals)) / 2
        if (needed := threshold(event, len(self.marginals))) is not None:
            by_count = np.ones(1)
            for price in self.marginals:
                by_count = np.convolve(by_count, [1 - price, price])
            return min(1.0, float(by_count[max(needed, 0) :].sum()))
        self.check(event)
        return Enumerated(tuple(self._outcomes())).chance(event)

    def draw(self, source: random.Random) -> Bits:
        return tuple(source.random() < price for price in self.marginals)

    def _outcomes(self) -> Iterator[tuple[Bits, float]]:
        for cases in product(*([(False, 1 - p), (True, p)] for p in self.marginals)):
            yield tuple(bit for bit, _ in cases), math.prod(weight for _, weight in cases)


Joint = Enumerated | Independent


def read_joint(size: int, move: Any) -> Joint:
    """Read a mapping of outcomes to probabilities, or one independent price each.

    A list may have any length under the built-in combiners, and up to 20 prices under another.
    """
    if isinstance(move, Joint):  # As a transcript has it, live or stored.
        return move
    if isinstance(move, Mapping) and move.keys() & {"marginals", "outcomes"}:
        move = move.get("marginals") or {tuple(bits): p for bits, p in move["outcomes"]}
    if isinstance(move, Mapping):
        if not all(_is_outcome(size, bits) for bits in move):
            raise UnusableMoveError(f"each outcome must be a tuple of {size} bits")
        outcomes = tuple((tuple(map(bool, bits)), read_probability(p)) for bits, p in move.items())
        if not math.isclose(math.fsum(p for _, p in outcomes), 1, abs_tol=1e-9):
            raise UnusableMoveError("the probabilities do not sum to 1")
        return Enumerated(outcomes)
    if not (isinstance(move, Sequence) or np.ndim(move) == 1) or len(move) != size:
        raise UnusableMoveError(f"{move!r} is not {size} prices, or a table of outcomes")
    return Independent(tuple(map(read_probability, move)))


def _is_outcome(size: int, bits: Any) -> bool:
    return isinstance(bits, tuple) and len(bits) == size and all(bit in (0, 1) for bit in bits)
