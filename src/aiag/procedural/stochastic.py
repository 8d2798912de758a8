"""Doubly-efficient debate with a stochastic oracle, as users call it."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.players.honest import HonestSampler
from aiag.players.oracle import Oracle
from aiag.players.seating import identity
from aiag.procedural.debate import Debate, Options, Table, whole_number
from aiag.protocols import stochastic
from aiag.protocols.games import Game
from aiag.protocols.referee import ATTEMPTS
from aiag.protocols.results import Cost
from aiag.protocols.stochastic import VERIFIERS, Margins, Program
from aiag.records import Record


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


class StochasticDebate(Debate[stochastic.StochasticResult]):
    """Call it with a `Program`. A seat left empty plays honestly.

    `oracle` is an `LM`, a `Person`, another judge, or a function from a question to a bit.
    `exact` says that it gives the probability itself, so that one call a question is enough.
    Where it holds a model, `announce` gets the `Plan` before the first call, and a model that
    turns out to need a call for each sample is refused if the plan exceeds `max_calls`.
    """

    protocol = "stochastic"
    roles = {"prover": ("state",), "skeptic": ("objects",), "oracle": ("sample",)}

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
        seat = Oracle(oracle, exact, options.get("prompts"), options.get("attempts", ATTEMPTS))
        super().__init__(prover or HonestSampler(), skeptic or HonestSampler(), seat, **options)
        self.verifier, self._announce = verifier, announce
        self.max_calls = whole_number("max_calls", max_calls, 1, 10**15)

    def plan(self, program: Program) -> Plan:
        """What a debate may cost. It calls nothing."""
        margins = Margins(self.check(program))
        verifier_samples = margins.verifier(self.verifier).most_samples
        per_draw = margins.prover_samples + margins.skeptic_samples
        return Plan(
            draws=program.draws,
            prover_samples=margins.prover_samples,
            skeptic_samples=margins.skeptic_samples,
            verifier_samples=verifier_samples,
            samples=program.draws * per_draw + verifier_samples,
        )

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if not isinstance(claim, Program):
            raise InputError("the claim must be a Program(question, draws)")
        return super().check(claim, context, steps)

    def _rules(self) -> dict[str, Any]:
        return {"verifier": self.verifier}

    async def _play(self, table: Table) -> stochastic.StochasticResult:
        plan, oracle = self.plan(table.claim), table.players["oracle"]
        if _holds_model(identity(self.players["oracle"])):
            self._announce(plan)
        if plan.samples > self.max_calls:
            oracle.refusal = (
                f"the oracle gave a bit, or no log-probabilities, so this would call it up to "
                f"{plan.samples:,} times, and max_calls is {self.max_calls:,}. Raise that, or "
                "pass exact=True to take its first reply to each question as the probability"
            )
        result = await stochastic.play(table.referee, table.claim, **table.players, **self._rules())
        return result.model_copy(
            update={"cost": result.cost | {"oracle": Cost(moves=oracle.calls)}}
        )


def _holds_model(player: Any) -> bool:
    """Looks through a panel's members and a checker's fallback too."""
    if isinstance(player, dict):
        return "model" in player or any(map(_holds_model, player.values()))
    return isinstance(player, list | tuple) and any(map(_holds_model, player))
