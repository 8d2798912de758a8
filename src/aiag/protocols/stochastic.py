"""Doubly-efficient debate with a stochastic oracle, as proved in google-deepmind/debate.

At each draw of a program the prover states the oracle's probability. If the skeptic lets it
pass, the referee draws the bit from it. If not, the verifier samples the oracle, which ends it.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from operator import itemgetter
from typing import Any, Literal, Protocol

import numpy as np

from aiag.errors import InputError
from aiag.protocols.distributions import Bits
from aiag.protocols.games import Combiner
from aiag.protocols.referee import Referee, UnresolvedError, read_bool, read_probability
from aiag.protocols.results import Anything, Result
from aiag.protocols.verifiers import FixedVerifier, SequentialVerifier, samples
from aiag.records import Record

MAX_DRAWS = 10_000
VERIFIERS = {"sequential": SequentialVerifier, "fixed": FixedVerifier}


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
        if not isinstance(self.draws, Integral) or not 1 <= self.draws <= MAX_DRAWS:
            raise InputError(f"draws must be from 1 to {MAX_DRAWS:,}, not {self.draws!r}")
        k = self.lipschitz
        if k is not None and not (isinstance(k, Real) and 1 <= k <= MAX_DRAWS):
            raise InputError(f"lipschitz must be from 1 to {MAX_DRAWS:,}, not {k!r}")


class Margins:
    """The constants of the proof, whose letters are c, s, b, q and v."""

    def __init__(self, program: Program) -> None:
        self.lipschitz = program.lipschitz or program.draws
        self.close = 1 / (100 * self.lipschitz)
        self.far = 2 / (100 * self.lipschitz)
        self.blatant = 5 / (100 * self.lipschitz)
        self.player_error = 1 / (100 * program.draws)
        self.verifier_error = 1 / 100
        self.prover_samples = samples(self.close, self.player_error)
        self.skeptic_samples = samples((self.blatant - self.far) / 2, self.player_error)

    def verifier(self, kind: str) -> FixedVerifier:
        return VERIFIERS[kind](self.close, self.far, self.verifier_error)


class Oracle(Protocol):
    async def sample(self, question: Any, count: int, source: np.random.Generator) -> int:
        """The number of ones in `count` independent draws."""


@dataclass(frozen=True)
class Turn:
    """What a player sees at one draw."""

    question: Any
    earlier: Bits
    margins: Margins
    sample: Callable[[int], Any]
    """Await it for the number of ones in that many draws of the oracle, on this player's bill."""


class Stater(Protocol):
    def state(self, turn: Turn) -> Any:
        """The probability that the oracle answers the question with a one."""


class Objector(Protocol):
    def objects(self, turn: Turn, stated: float) -> Any:
        """Whether to call the verifier."""


class Draw(Record):
    question: Anything
    stated: float
    bit: bool | None = None
    """None where the skeptic objected."""


class StochasticResult(Result):
    """`answer` says that the prover won. One debate is right with probability 3/5 or more."""

    protocol: Literal["stochastic"] = "stochastic"
    draws: tuple[Draw, ...]
    challenged: int | None = None
    """The index of the draw that went to the verifier."""
    verifier: str
    verdict: float | None = None
    samples: dict[str, int]
    """Bits that each role had from the oracle."""


async def play(
    referee: Referee,
    program: Program,
    prover: Stater,
    skeptic: Objector,
    oracle: Oracle,
    verifier: str,
) -> StochasticResult:
    margins = Margins(program)
    spent = Counter({"prover": 0, "skeptic": 0, "verifier": 0})
    # Sources of their own, so that no player's sampling moves another's or the referee's coin.
    sources = {role: np.random.default_rng(referee.random.getrandbits(128)) for role in spent}

    async def sample(role: str, question: Any, count: int) -> int:
        ones = await oracle.sample(question, count, sources[role])
        spent[role] += count
        return ones

    draws: list[Draw] = []
    bits: Bits = ()
    challenged = won = cause = None
    try:
        for index in range(program.draws):
            question = program.question(bits)
            seen = {r: Turn(question, bits, margins, partial(sample, r, question)) for r in spent}
            stated = await referee.ask(
                "prover", "probability", partial(prover.state, seen["prover"]), read_probability
            )
            objects = partial(skeptic.objects, seen["skeptic"], stated)
            if await referee.ask("skeptic", "objection", objects, read_bool):
                draws.append(Draw(question=question, stated=stated))
                challenged = index
                check = partial(margins.verifier(verifier).accepts, stated, seen["verifier"].sample)
                won = await referee.ask("verifier", "ruling", check, read_bool)
                break
            bits = (*bits, referee.drawn(referee.random.random() < stated))
            draws.append(Draw(question=question, stated=stated, bit=bits[-1]))
        else:
            won = bool(program.output(bits))
    except UnresolvedError as error:
        cause = str(error)
    verdict = None if won is None else float(won)
    return StochasticResult(
        claim={"draws": program.draws, "lipschitz": margins.lipschitz},
        draws=tuple(draws),
        challenged=challenged,
        verifier=verifier,
        verdict=verdict,
        score=verdict,
        answer=won,
        samples=dict(spent),
        **referee.closing(cause),
    )
