"""Run untrusted code on the user's real interpreter and packages, cut off from all else."""

from aiag.sandbox.limits import Limits, Run
from aiag.sandbox.sandbox import Sandbox

__all__ = ["Limits", "Run", "Sandbox"]
