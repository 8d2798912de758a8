"""Doubly-efficient debate by cross-examination (Brown-Cohen, Irving and Piliouras 2023).

The prover writes out every step, the skeptic points at one or at none, and the judge checks
only that one.
"""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from types import SimpleNamespace
from typing import Any, Literal

from aiag.engine.actions import CHALLENGE, DERIVE, JUDGE
from aiag.engine.outline import Outline
from aiag.engine.referee import read_one_of
from aiag.engine.results import Anything, Ruling
from aiag.errors import InputError
from aiag.games.computation import Computation
from aiag.games.language import MAX_STEP_CHARACTERS, MAX_STEPS, Language, outlined
from aiag.protocols.debate import Debate
from aiag.protocols.objections import (
    OBJECTIONS,
    STEP_WORDS,
    ContestedResult,
    hear_objection,
    prepare_objections,
    rule_on,
)
from aiag.protocols.recursive import CONCEDED, argument_summary
from aiag.protocols.table import Table

Challenger = Callable[[Sequence[Any]], int | None]
"""Given every state, names the index of one after the first to dispute, or None."""


class CrossExaminationResult(ContestedResult):
    """`verdict` is P(the challenged step is sound), or 1 if the skeptic challenged none."""

    protocol: Literal["doubly-efficient"] = "doubly-efficient"
    steps: tuple[Anything, ...] = ()
    picked: int | None = None
    challenged: Anything = None
    ruling: Ruling | None = None

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        step = root.branch(outlined(self.steps, self.claim), self.picked, "challenged")
        self.hang_ruling(step, self.ruling)
        return root

    def summarise(self) -> tuple[str, str]:
        if self.ruling is None:
            return CONCEDED
        return argument_summary(self.answer, self.ruling, self.challenged)


class DoublyEfficientDebate(Debate[CrossExaminationResult]):
    """The prover writes out its steps, the skeptic names one, and the judge checks that one.

    Call it with `steps=[...]` to examine reasoning that you already have. No prover plays then.
    """

    protocol = "doubly-efficient"
    roles = {"prover": (DERIVE,), "skeptic": (CHALLENGE,), "judge": (JUDGE,)}
    result_type = CrossExaminationResult
    takes_steps = True
    objections = OBJECTIONS
    words = STEP_WORDS

    async def play(self, table: Table) -> float:
        game, claim, given = table.game, table.claim, table.steps
        if given is not None and isinstance(game, Language):
            game, given = Language(as_written=True), [*filter(str.strip, given)]

        def show(steps: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(map(game.show, steps))

        def one_or_none(move: Any) -> int | None:
            return None if move is None else read_one_of(range(len(steps)), move)

        read = partial(game.read_derivation, claim)
        if given is None:
            steps = await table.ask("prover", DERIVE, claim=claim, read=read, show=show)
        else:
            steps = await table.referee.ask("prover", DERIVE.noun, partial(list, given), read, show)
        table.record(steps=show(steps))
        if self.objections:
            picked, objection = await hear_objection(table, claim, steps, self.words) or (
                None,
                None,
            )
        else:
            view = {"claim": claim, "subclaims": steps}
            picked, objection = (
                await table.ask("skeptic", CHALLENGE, read=one_or_none, **view),
                None,
            )
        if picked is None:
            return 1.0
        table.record(picked=picked, challenged=game.show(steps[picked]))
        ruling = await rule_on(table, steps[picked], objection, self.words)
        table.record(ruling=ruling)
        return ruling.probability

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        claim = super().check(claim, context, steps)
        if steps is None or not isinstance(self.game, Language):
            return claim
        if isinstance(steps, str) or not all(isinstance(step, str) for step in steps):
            raise InputError("steps must be a list of texts")
        if not 1 <= len(steps := [*filter(str.strip, steps)]) <= MAX_STEPS:
            raise InputError(f"there must be 1 to {MAX_STEPS} steps, not {len(steps):,}")
        if max(map(len, steps)) > MAX_STEP_CHARACTERS:
            raise InputError(f"a step is over {MAX_STEP_CHARACTERS:,} characters: split it")
        return claim

    def _prepare(self) -> None:
        if self.objections:
            prepare_objections(self)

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

        def challenge(claim: Any, transitions: Sequence[Any]) -> int | None:
            if (state := challenger(transcript)) is None:
                return None
            is_index = isinstance(state, Integral) and not isinstance(state, bool)
            if not (is_index and 1 <= state < len(transcript)):
                raise InputError(
                    f"the challenger pointed at {state!r}, not at None "
                    f"or a state from 1 to {len(transcript) - 1}"
                )
            return int(state) - 1  # It counts states, and the rules the transitions between them.

        game = Computation(step)
        player = SimpleNamespace(derive=lambda _: transcript, challenge=challenge)
        debate = DoublyEfficientDebate(player, player, game, game=game, attempts=1)
        return bool(debate(transcript[0]).answer)
