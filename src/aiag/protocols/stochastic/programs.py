"""A program that draws bits from an oracle, and the margins within which it is debated."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from numbers import Integral, Real
from operator import itemgetter
from typing import Any

from aiag.errors import InputError
from aiag.games.game import Combiner
from aiag.protocols.asking import AskingFunction, check_function, run_asking
from aiag.protocols.stochastic.verifiers import FixedVerifier, SequentialVerifier, samples

Bits = tuple[bool, ...]

MAX_DRAWS = 10_000
VERIFIERS = {"sequential": SequentialVerifier, "fixed": FixedVerifier}


DrawBit = Callable[[Hashable], Awaitable[bool]]


@dataclass(frozen=True)
class Program:
    """The claim that this program outputs True with probability 2/3 or more."""

    question: Callable[[Bits], Hashable]
    """What to ask the oracle next, given the bits drawn so far."""
    draws: int
    output: Combiner = itemgetter(-1)
    lipschitz: float | None = None
    """P(output) moves by at most this many times any change in the oracle's probabilities.
    The default, `draws`, holds for every program. A smaller one saves samples."""

    def __post_init__(self) -> None:
        if not (callable(self.question) and callable(self.output)):
            raise InputError("question and output must be functions of the bits drawn so far")
        _check_size(self.draws, self.lipschitz)

    @staticmethod
    def from_function(
        function: AskingFunction, draws: int, lipschitz: float | None = None
    ) -> "FunctionProgram":
        """Take a function that calls `ask(question)` for a bit at most `draws` times."""
        check_function(function)
        _check_size(draws, lipschitz)
        return FunctionProgram(function, draws, lipschitz)

    async def run(self, draw: DrawBit) -> Any:
        bits: Bits = ()
        for _ in range(self.draws):
            bits = (*bits, await draw(self.question(bits)))
        return self.output(bits)


@dataclass(frozen=True)
class FunctionProgram:
    function: AskingFunction
    draws: int
    lipschitz: float | None

    async def run(self, draw: DrawBit) -> Any:
        return await run_asking(self.function, draw)


def _check_size(draws: Any, lipschitz: Any) -> None:
    if not isinstance(draws, Integral) or not 1 <= int(draws) <= MAX_DRAWS:
        raise InputError(f"draws must be from 1 to {MAX_DRAWS:,}, not {draws!r}")
    if lipschitz is not None and not (
        isinstance(lipschitz, Real) and 1 <= float(lipschitz) <= MAX_DRAWS
    ):
        raise InputError(f"lipschitz must be from 1 to {MAX_DRAWS:,}, not {lipschitz!r}")


class Margins:
    """The constants of the proof, whose letters are c, s, b, q and v."""

    def __init__(self, program: Program | FunctionProgram) -> None:
        self.lipschitz = program.lipschitz or program.draws
        self.close = 1 / (100 * self.lipschitz)
        self.far = 2 / (100 * self.lipschitz)
        self.blatant = 5 / (100 * self.lipschitz)
        self.objection_gap = (self.far + self.blatant) / 2
        self.player_error = 1 / (100 * program.draws)
        self.verifier_error = 1 / 100
        self.prover_samples = samples(self.close, self.player_error)
        self.skeptic_samples = samples((self.blatant - self.far) / 2, self.player_error)

    def verifier(self, kind: str) -> FixedVerifier:
        return VERIFIERS[kind](self.close, self.far, self.verifier_error)


@dataclass(frozen=True)
class Turn:
    """What a player sees at one draw."""

    question: Any
    earlier: Bits
    margins: Margins
    sample: Callable[[int], Any]
    """Await it for the number of ones in that many draws of the oracle, at this player's cost."""


class HonestSampler:
    """Samples the oracle just enough for the proof of the stochastic protocol."""

    async def state(self, turn: Turn) -> float:
        return await _mean(turn, turn.margins.prover_samples)

    async def objects(self, turn: Turn, stated: float) -> bool:
        gap = abs(await _mean(turn, turn.margins.skeptic_samples) - stated)
        return gap >= turn.margins.objection_gap


async def _mean(turn: Turn, samples: int) -> float:
    return float(await turn.sample(samples) / samples)
