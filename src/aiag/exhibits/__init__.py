"""The tools that a referee can run on what a player offers: quotes and sums."""

from aiag.core.evidence import Evidence
from aiag.exhibits.quotes import QuoteEvidence
from aiag.exhibits.sums import SumEvidence

__all__ = ["Evidence", "QuoteEvidence", "SumEvidence"]
