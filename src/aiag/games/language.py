"""Sentences as a game: a claim is split into steps, and the link that ties them to it."""

from collections.abc import Sequence
from typing import Any

from aiag.core.moves import UnusableMoveError
from aiag.games.combiners import Not
from aiag.games.game import Game, Split
from aiag.subjects.sentences import fault_in
from aiag.subjects.statements import Link, Statement, Step, disarm, negation

MAX_STEPS = 200

Text = str | Statement


class Language(Game[Text]):
    """With `as_written`, a derivation is the user's own, and its style is not the referee's."""

    def __init__(self, *, as_written: bool = False) -> None:
        self._as_written = as_written

    def read_split(self, claim: Text, move: Any, width: int) -> Split[Text] | None:
        if move is None:
            return None
        steps = self._read_steps(str(claim), move, width, alone=True)
        return Split((*steps, Link(steps, str(claim))))

    def read_refutation(self, claim: Text, move: Any, width: int) -> Split[Text] | None:
        """A false step refutes only an argument. So the steps must hold, and give the negation."""
        split = self.read_split(negation(str(claim)), move, width)
        return split and Split(split.subclaims, Not(all))

    def read_derivation(self, claim: Text, move: Any) -> Sequence[Text]:
        steps = self._read_steps(str(claim), move, MAX_STEPS, alone=False)
        return (*(Step(steps[:i], text) for i, text in enumerate(steps)), Link(steps, str(claim)))

    def is_leaf(self, claim: Text) -> bool:
        return isinstance(claim, Link)

    def show(self, claim: Text) -> str:
        return str(claim)

    def _read_steps(self, claim: str, move: Any, most: int, *, alone: bool) -> tuple[str, ...]:
        if not isinstance(move, list | tuple) or not all(isinstance(step, str) for step in move):
            raise UnusableMoveError("the steps must be a list of sentences")
        if not 1 <= len(move) <= most:
            raise UnusableMoveError(f"there must be 1 to {most} steps, not {len(move)}")
        if self._as_written:
            return tuple(step.strip() for step in move)
        # On one line, a step cannot go on with a question and an answer of its own making.
        steps = tuple(disarm(" ".join(step.split())) for step in move)
        for number, step in enumerate(steps, start=1):
            if fault := fault_in(step, claim, alone=alone):
                raise UnusableMoveError(f"step {number} {fault}")
        return steps
