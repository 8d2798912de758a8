"""Does debate help on my task? Several protocols on one labelled file, against the judge alone."""

from aiag.runs.compare.estimates import Estimate
from aiag.runs.compare.folder import read_comparison, score_run
from aiag.runs.compare.play import acompare, compare, estimate_comparison
from aiag.runs.compare.results import (
    Comparison,
    Contrast,
    Curve,
    Rating,
    Scorecard,
    ScoredRun,
    SeatAudit,
)

__all__ = [
    "Comparison",
    "Contrast",
    "Curve",
    "Estimate",
    "Rating",
    "Scorecard",
    "ScoredRun",
    "SeatAudit",
    "acompare",
    "compare",
    "estimate_comparison",
    "read_comparison",
    "score_run",
]
