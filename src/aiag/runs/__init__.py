"""Many debates: stored as they go, resumable, within a budget, on one machine or a cluster."""

from aiag.runs.claims import Claim, read_claims
from aiag.runs.export import export_lines, outcome_table
from aiag.runs.folder import Run, read_run
from aiag.runs.results import Call, Debated, Summary
from aiag.runs.runner import RunStoppedError, arun, run

__all__ = [
    "Call",
    "Claim",
    "Debated",
    "Run",
    "RunStoppedError",
    "Summary",
    "arun",
    "export_lines",
    "outcome_table",
    "read_claims",
    "read_run",
    "run",
]
