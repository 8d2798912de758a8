"""Two agents review a change, and cannot agree their way past a measured fact."""

from aiag.review.findings import Finding
from aiag.review.rehearsal.results import Observation
from aiag.review.rehearsal.target import Target, read_rows
from aiag.review.reviews import (
    Panel,
    areview_migration,
    areview_text,
    review_migration,
    review_text,
)
from aiag.review.transcript import (
    Argument,
    Change,
    Check,
    Checker,
    Judge,
    Opinion,
    Premise,
    Reviewer,
    Ruling,
    Turn,
)
from aiag.review.verdict import Review

__all__ = [
    "Argument",
    "Change",
    "Check",
    "Checker",
    "Finding",
    "Judge",
    "Observation",
    "Opinion",
    "Panel",
    "Premise",
    "Review",
    "Reviewer",
    "Ruling",
    "Target",
    "Turn",
    "areview_migration",
    "areview_text",
    "read_rows",
    "review_migration",
    "review_text",
]
