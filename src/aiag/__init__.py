"""AI debate protocols, and audits of whether a panel of models fails together."""

from typing import TYPE_CHECKING, Any

from aiag.errors import AiagError, InputError, NoAnswerError

if TYPE_CHECKING:
    from aiag.models import LM

__all__ = ["LM", "AiagError", "InputError", "NoAnswerError"]


def __getattr__(name: str) -> Any:
    if name == "LM":  # Imported on first use, which keeps `aiag --help` quick.
        from aiag.models import LM

        return LM
    raise AttributeError(f"module 'aiag' has no attribute {name!r}")
