"""The rules of stochastic debate, and its result."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from aiag.actions import JUDGE
from aiag.actions.beliefs import belief
from aiag.core.action import Action, Ask, SeatedPlayer
from aiag.core.identity import identity, names_in
from aiag.core.moves import read_probability
from aiag.core.options import whole_number
from aiag.core.outline import Outline
from aiag.core.result import JudgedResult
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.core.terminal import Terminal
from aiag.core.transcript import Move
from aiag.errors import InputError
from aiag.games.game import Game
from aiag.protocols.debate import Debate, Options
from aiag.protocols.stochastic.oracle import Oracle, Sampler
from aiag.protocols.stochastic.programs import (
    VERIFIERS,
    FunctionProgram,
    HonestSampler,
    Margins,
    Program,
    Turn,
)
from aiag.records import Anything, Record


class State(Action[float]):
    """The probability that the oracle answers this turn's question with a one."""

    schema = float
    view = ("turn",)
    derived_from = JUDGE

    def read(self, ask: Ask, move: Any) -> float:
        return read_probability(move)

    async def derive(self, ask: Ask, player: SeatedPlayer) -> float:
        return await belief(ask, player, ask.view["turn"].question)

    def ask_person(self, ask: Ask, terminal: Terminal) -> float:
        terminal.show(str(ask.view["turn"].question))
        return terminal.ask_probability("Will the oracle say that it is true?")


class Object(Action[bool]):
    """Whether to call the verifier on what was stated."""

    schema = bool
    view = ("turn", "stated")
    derived_from = JUDGE

    async def derive(self, ask: Ask, player: SeatedPlayer) -> bool:
        turn: Turn = ask.view["turn"]
        gap: float = abs(await belief(ask, player, turn.question) - ask.view["stated"])
        return gap >= turn.margins.objection_gap

    def ask_person(self, ask: Ask, terminal: Terminal) -> bool:
        turn, stated = ask.view["turn"], ask.view["stated"]
        terminal.show(str(turn.question), f"The prover states a probability of {stated:.3g}.")
        question = f"Is that off by {turn.margins.objection_gap:.2g} or more?"
        return terminal.ask_probability(question) > 1 / 2


STATE, OBJECT = State("state", noun="probability"), Object("objects", noun="objection")


class _ObjectionError(Exception):
    """Ends the program's run, with the verifier's ruling."""

    def __init__(self, accepted: bool) -> None:
        self.accepted = accepted


class Draw(Record):
    question: Anything
    stated: float
    bit: bool | None = None
    """None where the skeptic objected."""


class StochasticResult(JudgedResult):
    """`answer` says that the prover won. One debate is right with probability 3/5 or more."""

    sides = {"prover": True, "skeptic": False}

    protocol: Literal["stochastic"] = "stochastic"
    draws: tuple[Draw, ...]
    challenged: int | None = None
    """The index of the draw that went to the verifier."""
    verifier: str
    samples: dict[str, int]
    """Bits that each role had from the oracle."""

    def to_outline(self) -> Outline:
        root = Outline(f"A program of {self.claim['draws']:,} draws outputs true.", on_path=True)
        root.branch([str(draw.question) for draw in self.draws], self.challenged, "challenged")
        for node, draw in zip(root.children, self.draws, strict=True):
            node.notes.append(f"stated {draw.stated:.3g}")
            node.notes += [] if draw.bit is None else [f"drew {draw.bit:d}"]
        return root

    def summarise(self) -> tuple[str, str]:
        if self.challenged is None:
            how = f"The skeptic let every draw pass, and the output was {str(self.answer).lower()}."
        else:
            ruled = "accepted" if self.answer else "rejected"
            how = (
                f"The skeptic objected at draw {self.challenged + 1}, and the verifier {ruled} "
                f"the stated {self.draws[-1].stated:.3g}."
            )
        meaning = "If one side is honest, one debate is right with probability 3/5 or more."
        return f"The prover {'won' if self.answer else 'lost'}.", f"{how} {meaning}"


class Plan(Record):
    """The most that a debate between honest players samples."""

    draws: int
    prover_samples: int
    """At each draw, as are the skeptic's."""
    skeptic_samples: int
    verifier_samples: int
    samples: int

    def __str__(self) -> str:
        return (
            f"This debate takes up to {self.samples:,} samples of the oracle. A model with "
            f"log-probabilities gives them in at most {self.draws:,} calls, one for each draw. "
            "Without them, every sample is a call."
        )


def _tell(plan: Plan) -> None:
    print(plan, file=sys.stderr, flush=True)


class StochasticDebate(Debate[StochasticResult]):
    """Call it with a `Program`. A seat left empty plays honestly, by sampling the oracle.

    A model, a person or any other judge in a debater's seat goes by its own belief.

    `oracle` is an `LM`, a `Person`, another judge, or a function from a question to a bit.
    `exact` says that it gives the probability itself, so that one call a question is enough.
    Where it holds a model, `announce` gets its `plan` before the first call, and a model that
    turns out to need a call for each sample is refused if the plan exceeds `max_calls`.
    """

    protocol = "stochastic"
    roles = {"prover": (STATE,), "skeptic": (OBJECT,), "oracle": (JUDGE,)}
    result_type = StochasticResult
    subjects = ()

    def __init__(
        self,
        oracle: Any,
        prover: Any = None,
        skeptic: Any = None,
        *,
        verifier: str = "sequential",
        exact: bool = False,
        max_calls: int = 10_000,
        announce: Callable[[Plan], None] = _tell,
        **options: Unpack[Options],
    ) -> None:
        if verifier not in VERIFIERS:
            raise InputError(f"verifier must be {' or '.join(VERIFIERS)}, not {verifier!r}")
        options["game"] = Game()
        seat = Oracle(oracle, exact)
        super().__init__(prover or HonestSampler(), skeptic or HonestSampler(), seat, **options)
        self.verifier, self._announce = verifier, announce
        self.max_calls = whole_number("max_calls", max_calls, 1, 10**15)

    def plan(self, program: Program | FunctionProgram) -> Plan:
        """Return what a debate may cost. It calls nothing."""
        margins = Margins(self.check(program).claim)
        verifier_samples = margins.verifier(self.verifier).most_samples
        per_draw = margins.prover_samples + margins.skeptic_samples
        return Plan(
            draws=program.draws,
            prover_samples=margins.prover_samples,
            skeptic_samples=margins.skeptic_samples,
            verifier_samples=verifier_samples,
            samples=program.draws * per_draw + verifier_samples,
        )

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        if not isinstance(claim, Program | FunctionProgram):
            raise InputError(
                "the claim must be a Program(question, draws), or a Program.from_function"
            )
        return super().check(claim, context, **inputs)

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        return {"verifier": self.verifier}

    async def play(self, table: Table) -> float:
        referee, program, oracle = table.referee, table.claim, self._sampler(table)
        margins = Margins(program)
        spent = dict.fromkeys(("prover", "skeptic", "verifier"), 0)
        # Sources of their own, so that no player's sampling moves another's or the referee's coin.
        sources = {role: np.random.default_rng(referee.random.getrandbits(128)) for role in spent}

        async def sample(role: str, question: Any, count: int) -> int:
            ones: int = await oracle.sample(question, count, sources[role])
            spent[role] += count
            return ones

        draws: list[Draw] = []
        claim = {"draws": program.draws, "lipschitz": margins.lipschitz}
        table.record(claim=claim, draws=draws, verifier=self.verifier, samples=spent)

        async def draw(question: Any) -> bool:
            if len(draws) == program.draws:
                raise InputError(f"the program asks more than its {program.draws:,} draws")
            bits = tuple(bool(each.bit) for each in draws)
            seen = {r: Turn(question, bits, margins, partial(sample, r, question)) for r in spent}
            stated = await table.ask("prover", STATE, turn=seen["prover"])
            if await table.ask("skeptic", OBJECT, turn=seen["skeptic"], stated=stated):
                table.record(challenged=len(draws))
                draws.append(Draw(question=question, stated=stated))
                verifier = margins.verifier(self.verifier)
                raise _ObjectionError(bool(await verifier.accepts(stated, seen["verifier"].sample)))
            bit = referee.drawn(referee.random.random() < stated)
            draws.append(Draw(question=question, stated=stated, bit=bit))
            return bit

        try:
            return float(bool(await program.run(draw)))
        except _ObjectionError as ruling:
            ask = referee.next_id("verifier")
            referee.note(Move(role="verifier", action="ruling", value=ruling.accepted, ask=ask))
            return float(ruling.accepted)

    def _sampler(self, table: Table) -> Sampler:
        plan, refusal = self.plan(table.claim), None
        if any(names_in(identity(self.players["oracle"]), "model")):
            self._announce(plan)
        if plan.samples > self.max_calls:
            refusal = (
                f"the oracle gave a bit, or no log-probabilities, so this would call it up to "
                f"{plan.samples:,} times, and max_calls is {self.max_calls:,}. Raise that, or "
                "pass exact=True to take its first reply to each question as the probability"
            )
        return Sampler(table, self.attempts, refusal)
