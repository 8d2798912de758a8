"""Many debates: stored as they go, resumable, within a budget, on one machine or a cluster."""

from aiag.released import keep_names
from aiag.runs.claims import Claim, read_claims
from aiag.runs.dry_run import CostEstimate, estimate
from aiag.runs.export import export_lines, outcome_table, vote_table
from aiag.runs.folder import Run, read_run
from aiag.runs.replay import rejudged
from aiag.runs.results import Call, Debated, Fork, Summary
from aiag.runs.runner import RunStoppedError, arun, run

__all__ = [
    "Call",
    "Claim",
    "CostEstimate",
    "Debated",
    "Fork",
    "Run",
    "RunStoppedError",
    "Summary",
    "arun",
    "estimate",
    "export_lines",
    "outcome_table",
    "read_claims",
    "read_run",
    "rejudged",
    "run",
    "vote_table",
]

keep_names(__name__)
