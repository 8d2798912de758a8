"""Many debates: stored as they go, resumable, within a budget, on one machine or a cluster."""

from aiag.protocols.stored import result_from_json
from aiag.runs.claims import read_claims
from aiag.runs.dry_run import estimate
from aiag.runs.export import export_lines, outcome_table
from aiag.runs.folder import read_run
from aiag.runs.rejudge import rejudged
from aiag.runs.runner import RunStoppedError, arun, run

__all__ = [
    "RunStoppedError",
    "arun",
    "estimate",
    "export_lines",
    "outcome_table",
    "read_claims",
    "read_run",
    "rejudged",
    "result_from_json",
    "run",
]
