"""Who sits in a seat: a model, a person, a checker, or any object with the seat's methods."""

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import Ruling
from aiag.games.language import Link, Step
from aiag.games.speeches import Hearing
from aiag.players.arithmetic import ArithmeticChecker
from aiag.players.diversity import most_diverse
from aiag.players.evidence import EvidencePrompts
from aiag.players.gate import Gate
from aiag.players.model import ModelPlayer
from aiag.players.panel import Panel
from aiag.players.person import Person
from aiag.players.player import Player, consult
from aiag.players.prompts import Prompts
from aiag.players.seat import Seat
from aiag.players.templates import Example, Template
from aiag.players.without_context import WithoutContext

__all__ = [
    "ArithmeticChecker",
    "Ask",
    "EvidencePrompts",
    "Example",
    "Gate",
    "Hearing",
    "Link",
    "ModelPlayer",
    "Panel",
    "Person",
    "Player",
    "Prompts",
    "Ruling",
    "Seat",
    "Step",
    "Template",
    "UnusableMoveError",
    "WithoutContext",
    "consult",
    "most_diverse",
]
