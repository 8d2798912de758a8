"""Doubly-efficient debate with a stochastic oracle, as proved in google-deepmind/debate.

At each draw of a program the prover states the oracle's probability. If the skeptic lets it
pass, the referee draws the bit from it. If not, the verifier samples the oracle, which ends it.
"""

from aiag.protocols.stochastic.programs import Program
from aiag.protocols.stochastic.rules import StochasticDebate

__all__ = ["Program", "StochasticDebate"]
