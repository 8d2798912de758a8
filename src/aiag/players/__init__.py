"""Who sits in a seat: a model, a person, a checker, or any object with the seat's methods."""

from aiag.engine.asks import Ask
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import Odds, Ruling
from aiag.games.language import Link, Step
from aiag.games.speeches import Hearing, Speech
from aiag.games.works import Dispute, Objection, Offer, Plan, Plea
from aiag.players.arithmetic import ArithmeticChecker
from aiag.players.assigned import Assigned
from aiag.players.best_of import BestOf
from aiag.players.diversity import most_diverse
from aiag.players.evidence import EvidencePrompts
from aiag.players.gate import Gate
from aiag.players.model import ModelPlayer
from aiag.players.panel import Panel
from aiag.players.person import Person
from aiag.players.player import Player, consult
from aiag.players.prompts import Prompts
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity
from aiag.players.templates import Example, Template
from aiag.players.without_context import WithoutContext

__all__ = [
    "ArithmeticChecker",
    "Ask",
    "Assigned",
    "BestOf",
    "Dispute",
    "EvidencePrompts",
    "Example",
    "Gate",
    "Hearing",
    "Link",
    "ModelPlayer",
    "Objection",
    "Odds",
    "Offer",
    "Panel",
    "Person",
    "Plan",
    "Player",
    "Plea",
    "Prompts",
    "Ruling",
    "Seat",
    "Speech",
    "Step",
    "Template",
    "UnusableMoveError",
    "WithoutContext",
    "as_player",
    "consult",
    "identity",
    "most_diverse",
]
