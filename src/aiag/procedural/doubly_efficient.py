"""Doubly-efficient debate, as users call it: on sentences, or on any computation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.procedural.debate import Debate, Options, Table
from aiag.protocols import cross_examination
from aiag.protocols.computation import Computation
from aiag.protocols.language import MAX_STEP_CHARACTERS, MAX_STEPS, Language
from aiag.protocols.referee import Referee
from aiag.sync import run_sync

Challenger = Callable[[Sequence[Any]], int | None]
"""Given every state, names the index of one after the first to dispute, or None."""


class DoublyEfficientDebate(Debate[cross_examination.CrossExaminationResult]):
    """The prover writes out its steps, the skeptic names one, and the judge checks that one.

    Call it with `steps=[...]` to examine reasoning that you already have. No prover plays then.
    """

    protocol = "doubly-efficient"
    roles = {"prover": ("derive",), "skeptic": ("challenge",), "judge": ("judge",)}
    takes_steps = True

    def __init__(self, prover: Any, skeptic: Any, judge: Any, **options: Unpack[Options]) -> None:
        super().__init__(prover, skeptic, judge, **options)

    @staticmethod
    def first_error(step: Callable[[Any], Any]) -> Challenger:
        """The honest challenger, who points at the first state that does not follow."""
        return Computation(step).first_error

    @staticmethod
    def cross_examine(
        transcript: Sequence[Any], step: Callable[[Any], Any], challenger: Challenger
    ) -> bool:
        """Whether the verifier accepts these states, the input first, on one step at most."""
        if len(transcript) == 0:
            raise InputError("the transcript is empty: its first state is the input")
        computation = Computation(step)
        prover, skeptic = _Written(transcript), _StateChallenger(challenger, transcript)

        debate = cross_examination.play(
            Referee(attempts=1), computation, transcript[0], prover, skeptic, computation
        )
        return bool(run_sync(debate).answer)

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        claim = super().check(claim, context, steps)
        if steps is None or not isinstance(self.game, Language):
            return claim
        if isinstance(steps, str) or not all(isinstance(s, str) and s.strip() for s in steps):
            raise InputError("steps must be a list of texts, none of them blank")
        if not 1 <= len(steps) <= MAX_STEPS:
            raise InputError(f"there must be 1 to {MAX_STEPS} steps, not {len(steps):,}")
        if max(map(len, steps)) > MAX_STEP_CHARACTERS:
            raise InputError(f"a step is over {MAX_STEP_CHARACTERS:,} characters: split it")
        return claim

    async def _play(self, table: Table) -> cross_examination.CrossExaminationResult:
        game, players = table.game, dict(table.players)
        if table.steps is not None:
            game = Language(as_written=True) if isinstance(game, Language) else game
            players["prover"] = _Written(list(table.steps))
        return await cross_examination.play(table.referee, game, table.claim, **players)


@dataclass
class _Written:
    steps: Sequence[Any]

    def derive(self, claim: Any) -> Sequence[Any]:
        return self.steps


@dataclass
class _StateChallenger:
    """Challengers count states, and the rules count the transitions between them."""

    challenger: Challenger
    states: Sequence[Any]

    def challenge(self, claim: Any, subclaims: Sequence[Any]) -> int | None:
        if (state := self.challenger(self.states)) is None:
            return None
        is_index = isinstance(state, Integral) and not isinstance(state, bool)
        if not (is_index and 1 <= state < len(self.states)):
            raise InputError(
                f"the challenger pointed at {state!r}, not at None "
                f"or a state from 1 to {len(self.states) - 1}"
            )
        return int(state) - 1
