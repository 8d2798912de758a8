"""Prover-estimator debate, as users call it."""

from typing import Any, Unpack

from aiag.errors import InputError
from aiag.procedural.debate import Debate, Options, Table, whole_number
from aiag.procedural.recursive import MAX_DEPTH, MAX_WIDTH
from aiag.protocols import prover_estimator


class ProverEstimatorDebate(Debate[prover_estimator.ProverEstimatorResult]):
    """The prover bets against the estimator's prices. One debate gives a reward, not a verdict.

    `stability` is the combiner's. The default is that of the AND of `width` steps and their link.
    """

    protocol = "prover-estimator"
    roles = {
        "prover": ("answer", "bet", "split", "pick"),
        "estimator": ("price", "joint"),
        "judge": ("judge",),
    }
    shape = ("depth", "width")

    def __init__(
        self,
        prover: Any,
        estimator: Any,
        judge: Any,
        depth: int = 2,
        width: int = 3,
        *,
        stability: float | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(prover, estimator, judge, **options)
        self.depth = whole_number("depth", depth, 0, MAX_DEPTH)
        self.width = whole_number("width", width, 1, MAX_WIDTH)
        self.stability = width + 1 if stability is None else stability
        if not self.stability >= 1:
            raise InputError(f"stability must be at least 1, not {stability!r}")

    def _rules(self) -> dict[str, Any]:
        return {"depth": self.depth, "width": self.width, "ratio": 1 / self.stability}

    async def _play(self, table: Table) -> prover_estimator.ProverEstimatorResult:
        return await prover_estimator.play(
            table.referee, table.game, table.claim, **table.players, **self._rules()
        )
