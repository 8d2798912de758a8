"""Critique of a work: cross-examination in which the work is the prover's transcript.

Each critic reads all of it alone, and objects to a few lines or concedes. The referee verifies
the evidence, a defender replies, and the judge rules on only that dispute.
"""

from aiag.protocols.critique.rules import Critique

__all__ = ["Critique"]
