"""Critique of a work: critics object to it, the referee checks their evidence, a judge rules."""

from aiag.protocols.critique.moves import Criticism, Objection, Offer, Plea
from aiag.protocols.critique.rules import Critique

__all__ = ["Criticism", "Critique", "Objection", "Offer", "Plea"]
