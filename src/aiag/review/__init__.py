"""Review a PostgreSQL migration or any text. A measured fact outranks both reviewers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aiag.review.findings import Waiver
from aiag.review.migration import (
    areview_command,
    areview_migration,
    review_command,
    review_migration,
)
from aiag.review.rehearsal.target import Target
from aiag.review.transcript import Argument, Check, Opinion, Ruling
from aiag.review.verdict import Review

if TYPE_CHECKING:
    from aiag.review.reviews import ReviewPanel, areview_text, review_text

__all__ = [
    "Argument",
    "Check",
    "Opinion",
    "Review",
    "ReviewPanel",
    "Ruling",
    "Target",
    "Waiver",
    "areview_command",
    "areview_migration",
    "areview_text",
    "review_command",
    "review_migration",
    "review_text",
]


def __getattr__(name: str) -> Any:
    """The panel is imported on first use, since a rehearsal alone needs no debate."""
    if name in __all__:
        return getattr(import_module("aiag.review.reviews"), name)
    raise AttributeError(f"module 'aiag.review' has no attribute '{name}'")
