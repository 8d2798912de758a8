"""Two agents review a change, and cannot agree their way past a measured fact."""

from aiag.review.findings import Finding, Waiver
from aiag.review.migration import (
    areview_command,
    areview_migration,
    review_command,
    review_migration,
)
from aiag.review.rehearsal.results import Observation
from aiag.review.rehearsal.target import Target, read_rows
from aiag.review.reviews import ReviewPanel, areview_text, review_text
from aiag.review.transcript import (
    Argument,
    Check,
    Checker,
    Opinion,
    Premise,
    Reviewer,
    ReviewJudge,
    ReviewTurn,
    Ruling,
)
from aiag.review.verdict import Review
from aiag.subjects import Change

__all__ = [
    "Argument",
    "Change",
    "Check",
    "Checker",
    "Finding",
    "Observation",
    "Opinion",
    "Premise",
    "Review",
    "ReviewJudge",
    "ReviewPanel",
    "ReviewTurn",
    "Reviewer",
    "Ruling",
    "Target",
    "Waiver",
    "areview_command",
    "areview_migration",
    "areview_text",
    "read_rows",
    "review_command",
    "review_migration",
    "review_text",
]
