"""Decide from a few rulings whether a table's labels are what a judge would say."""

from aiag.verify.results import Verification, read_verification
from aiag.verify.verification import averify, verify

__all__ = ["Verification", "averify", "read_verification", "verify"]
