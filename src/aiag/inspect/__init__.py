"""The Inspect AI plug-in: `aiag/debate` as a solver and as a scorer, and `aiag/verdict`."""

from aiag.errors import require_extra

require_extra("inspect", "The Inspect plug-in", "inspect_ai")

from aiag.inspect.plugin import debate_scorer, debate_solver, verdict  # noqa: E402

__all__ = ["debate_scorer", "debate_solver", "verdict"]
