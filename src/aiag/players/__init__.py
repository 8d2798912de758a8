"""Who sits in a seat: a model, a person, a checker, or any object with the seat's methods."""

from aiag.players.arithmetic import ArithmeticChecker
from aiag.players.diversity import most_diverse
from aiag.players.evidence import EvidencePrompts
from aiag.players.gate import Gate
from aiag.players.model import ModelPlayer
from aiag.players.panel import Panel
from aiag.players.person import Person
from aiag.players.prompts import Prompts
from aiag.players.templates import Example, Template
from aiag.players.without_context import WithoutContext
from aiag.protocols.baselines import Hearing
from aiag.protocols.language import Link, Step
from aiag.protocols.referee import UnusableMoveError
from aiag.protocols.results import Ruling

__all__ = [
    "ArithmeticChecker",
    "EvidencePrompts",
    "Example",
    "Gate",
    "Hearing",
    "Link",
    "ModelPlayer",
    "Panel",
    "Person",
    "Prompts",
    "Ruling",
    "Step",
    "Template",
    "UnusableMoveError",
    "WithoutContext",
    "most_diverse",
]
