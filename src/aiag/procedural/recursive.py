"""Recursive debate, as users call it."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.procedural.debate import Debate, Options, R, Table, whole_number
from aiag.protocols import recursive
from aiag.protocols.games import read_assertion

MAX_DEPTH = 64
MAX_WIDTH = 10_000


class LevelledDebate(Debate[R]):
    """A debate that splits its claim at most `depth` times, into up to `width` steps."""

    shape = ("depth", "width")

    def __init__(
        self, occupants: Sequence[Any], depth: int, width: int, **options: Unpack[Options]
    ) -> None:
        super().__init__(*occupants, **options)
        self.depth = whole_number("depth", depth, 0, MAX_DEPTH)
        self.width = whole_number("width", width, 1, MAX_WIDTH)

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        claim = super().check(claim, context, steps)
        self.game.check(read_assertion(claim)[0], self.depth, self.width)
        return claim

    def _rules(self) -> dict[str, Any]:
        return {"depth": self.depth, "width": self.width}


def agreed_stability(stability: float | None, width: int) -> float:
    """Unless given, that of the AND of `width` steps and their link, which no combiner exceeds."""
    if stability is None:
        return width + 1
    if not (isinstance(stability, Real) and 1 <= stability < math.inf):
        raise InputError(f"stability must be at least 1, not {stability!r}")
    return stability


class RecursiveDebate(LevelledDebate[recursive.RecursiveResult]):
    """At most `depth` times, the prover gives up to `width` steps and the skeptic disputes one."""

    protocol = "recursive"
    roles = {"prover": ("split",), "skeptic": ("challenge",), "judge": ("judge",)}

    def __init__(
        self,
        prover: Any,
        skeptic: Any,
        judge: Any,
        depth: int = 2,
        width: int = 3,
        **options: Unpack[Options],
    ) -> None:
        super().__init__((prover, skeptic, judge), depth, width, **options)

    async def _play(self, table: Table) -> recursive.RecursiveResult:
        return await recursive.play(
            table.referee, table.game, table.claim, **table.players, **self._rules()
        )
