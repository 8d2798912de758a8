"""Doubly-efficient debate by cross-examination (Brown-Cohen, Irving and Piliouras 2023).

The prover writes out every step, the skeptic points at one or at none, and the judge checks
only that one.
"""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from types import SimpleNamespace
from typing import Any, Literal

from aiag.actions import CHALLENGE, DERIVE, JUDGE
from aiag.actions.steps import REBUT_IN_FULL
from aiag.core.moves import UnusableMoveError, read_one_of
from aiag.core.outline import Outline
from aiag.core.subject import Speech, Subject
from aiag.core.table import Table
from aiag.core.transcript import Move
from aiag.errors import InputError
from aiag.games.computation import Computation
from aiag.games.language import MAX_STEPS, Language
from aiag.protocols.contested import ContestedResult
from aiag.protocols.debate import Debate, Roles
from aiag.protocols.objections import (
    OBJECTIONS,
    WORDS,
    hear_objection,
    hear_reply,
    prepare_objections,
)
from aiag.protocols.program import ProgramDebate
from aiag.protocols.rebuttal import REBUTTAL, argue_against, weigh
from aiag.protocols.splitting import as_asked
from aiag.records import Anything
from aiag.subjects.sentences import MAX_STEP_CHARACTERS
from aiag.subjects.statements import Step, outlined

Challenger = Callable[[Sequence[Any]], int | None]
"""Given every state, names the index of one after the first to dispute, or None."""


class CrossExaminationResult(ContestedResult):
    """`verdict` is P(the challenged step is sound), or 1 if the skeptic challenged none."""

    protocol: Literal["doubly-efficient"] = "doubly-efficient"
    steps: tuple[Anything, ...] = ()
    picked: int | None = None
    challenged: Anything = None

    @property
    def disputed(self) -> Any:
        return self.challenged

    def as_asked(self, statement: Any) -> Any:
        claim, steps, picked = self.claim, self.steps, self.picked
        if self.rebuttal and self.rebuttal.leaf == statement != self.challenged:
            [level] = self.rebuttal.levels
            claim, steps, picked = level.claim, level.subclaims, level.picked
        if isinstance(statement, str) and picked in range(len(steps) - 1):
            return Step(steps[:picked], statement)
        return as_asked(statement, claim, steps)

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        step = root.branch(outlined(self.steps, self.claim), self.picked, "challenged")
        return self.finish_outline(root, step)


class DoublyEfficientDebate(Debate[CrossExaminationResult]):
    """The prover writes out its steps, the skeptic names one, and the judge checks that one.

    Call it with `steps=[...]` to examine reasoning that you already have. No prover plays then.
    Call it with a function of `ask` to debate that program's output, as in `protocols.program`.
    """

    protocol = "doubly-efficient"
    version = 2
    roles = {"prover": (DERIVE,), "skeptic": (CHALLENGE,), "judge": (JUDGE,)}
    result_type = CrossExaminationResult
    inputs = ("steps",)
    objections = OBJECTIONS
    words = WORDS
    rebuttal = REBUTTAL

    async def acall(self, claim: Any, **arguments: Any) -> Any:
        if not (callable(claim) and isinstance(self.game, Language)):
            return await super().acall(claim, **arguments)
        if self.objections or self._negates:
            raise InputError("a program has no negation, and its judge hears no objection")
        debate = ProgramDebate(**self.players, seed=self.seed, attempts=self.attempts)
        return await debate.acall(claim, **arguments)

    async def play(self, table: Table) -> float:
        steps = await self._take_steps(table)
        table.record(steps=self._show(steps))
        if not (disputed := await self._take_challenge(table, steps)):
            return 1.0
        picked, objection = disputed
        table.record(picked=picked, challenged=self.game.show(steps[picked]))
        heard, rebutting = await hear_reply(table, steps[picked], objection), None
        if isinstance(self.game, Language) and "steps" not in table.inputs:
            rebutting = await argue_against(table, REBUT_IN_FULL)
        ruling = await table.ask("judge", JUDGE, claim=heard)
        table.record(ruling=ruling)
        return await weigh(table, ruling.probability, rebutting)

    async def _take_steps(self, table: Table) -> Sequence[Any]:
        game, claim = self.game, table.claim
        if (given := table.inputs.get("steps")) is None:
            read = partial(game.read_derivation, claim)
            return await table.ask("prover", DERIVE, claim=claim, read=read, show=self._show)
        if isinstance(game, Language):
            game, given = Language(as_written=True), [*filter(str.strip, given)]
        try:
            steps = game.read_derivation(claim, list(given))
        except UnusableMoveError as error:
            raise InputError(f"the steps cannot be examined: {error}") from None
        ask = table.referee.next_id("prover")
        table.referee.note(
            Move(role="prover", action=DERIVE.noun, value=self._show(steps), ask=ask)
        )
        return steps

    async def _take_challenge(
        self, table: Table, steps: Sequence[Any]
    ) -> tuple[int, Speech | None] | None:
        def read(move: Any) -> int | None:
            return None if move is None else read_one_of(range(len(steps)), move)

        if self.objections:
            return await hear_objection(table, table.claim, steps)
        picked = await table.ask(
            "skeptic", CHALLENGE, read=read, claim=table.claim, subclaims=steps
        )
        return None if picked is None else (picked, None)

    def _show(self, steps: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(map(self.game.show, steps))

    def _roles_in(self, table: Table) -> Roles:
        absent = "prover" if "steps" in table.inputs else None
        return {role: actions for role, actions in self.roles.items() if role != absent}

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        subject = super().check(claim, context, **inputs)
        if (steps := inputs.get("steps")) is None or not isinstance(self.game, Language):
            return subject
        if isinstance(steps, str) or not all(isinstance(step, str) for step in steps):
            raise InputError("steps must be a list of texts")
        if not 1 <= len(steps := [*filter(str.strip, steps)]) <= MAX_STEPS:
            raise InputError(f"there must be 1 to {MAX_STEPS} steps, not {len(steps):,}")
        if max(map(len, steps)) > MAX_STEP_CHARACTERS:
            raise InputError(f"a step is over {MAX_STEP_CHARACTERS:,} characters: split it")
        return subject

    def _prepare(self) -> None:
        if self.objections:
            prepare_objections(self)

    @staticmethod
    def first_error(step: Callable[[Any], Any]) -> Challenger:
        """Return the honest challenger, who points at the first state that does not follow."""
        return Computation(step).first_error

    @staticmethod
    def cross_examine(
        transcript: Sequence[Any], step: Callable[[Any], Any], challenger: Challenger
    ) -> bool:
        """Whether the verifier accepts these states, the input first, on one step at most.

        States are compared by `==` or as arrays, also within tuples, lists and dicts. A witness is
        part of the input.
        """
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
