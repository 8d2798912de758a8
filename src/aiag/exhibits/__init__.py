"""The kinds of evidence about a work, and how the referee verifies each."""

from aiag.exhibits.calls import CallEvidence
from aiag.exhibits.kinds import Evidence, QuoteEvidence, SumEvidence

__all__ = ["CallEvidence", "Evidence", "QuoteEvidence", "SumEvidence"]
