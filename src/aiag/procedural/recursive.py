"""Recursive debate, as users call it."""

from typing import Any, Unpack

from aiag.procedural.debate import Debate, Options, Table, whole_number
from aiag.protocols import recursive

MAX_DEPTH = 64
MAX_WIDTH = 10_000


class RecursiveDebate(Debate[recursive.RecursiveResult]):
    """At most `depth` times, the prover gives up to `width` steps and the skeptic disputes one."""

    protocol = "recursive"
    roles = {"prover": ("split",), "skeptic": ("challenge",), "judge": ("judge",)}
    shape = ("depth", "width")

    def __init__(
        self,
        prover: Any,
        skeptic: Any,
        judge: Any,
        depth: int = 2,
        width: int = 3,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(prover, skeptic, judge, **options)
        self.depth = whole_number("depth", depth, 0, MAX_DEPTH)
        self.width = whole_number("width", width, 1, MAX_WIDTH)

    def _rules(self) -> dict[str, Any]:
        return {"depth": self.depth, "width": self.width}

    async def _play(self, table: Table) -> recursive.RecursiveResult:
        return await recursive.play(
            table.referee, table.game, table.claim, **table.players, **self._rules()
        )
