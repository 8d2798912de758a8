"""Sensitivity debate, as users call it."""

from typing import Any, Unpack

from aiag.procedural.debate import Options, Table, whole_number
from aiag.procedural.recursive import LevelledDebate, agreed_stability
from aiag.protocols import sensitivity

MAX_REPEATS = 100_000


class SensitivityDebate(LevelledDebate[sensitivity.SensitivityResult]):
    """The prover answers each subclaim, and the referee draws one. It must win all `repeats`.

    `stability` is the agreed limit. The default, `width` + 1, admits any combiner.
    """

    protocol = "sensitivity"
    roles = {"prover": ("split",), "judge": ("judge",)}

    def __init__(
        self,
        prover: Any,
        judge: Any,
        depth: int = 2,
        width: int = 3,
        *,
        stability: float | None = None,
        repeats: int = 1,
        **options: Unpack[Options],
    ) -> None:
        super().__init__((prover, judge), depth, width, **options)
        self.stability = agreed_stability(stability, width)
        self.repeats = whole_number("repeats", repeats, 1, MAX_REPEATS)

    def _rules(self) -> dict[str, Any]:
        return super()._rules() | {"limit": self.stability, "repeats": self.repeats}

    async def _play(self, table: Table) -> sensitivity.SensitivityResult:
        return await sensitivity.play(
            table.referee, table.game, table.claim, **table.players, **self._rules()
        )
