"""Who sits in a seat: a model, a person, a checker, a panel, or a wrapper around one."""

from aiag.core.action import Ask
from aiag.core.identity import identity
from aiag.core.moves import UnusableMoveError
from aiag.core.player import ModelPlayer, Player, as_player, consult
from aiag.core.prompts import Example, Prompts, Template
from aiag.core.ruling import Ruling
from aiag.players.arithmetic import ArithmeticChecker
from aiag.players.assigned import Assigned
from aiag.players.best_of import BestOf
from aiag.players.diversity import most_diverse
from aiag.players.gate import Gate
from aiag.players.panel import Panel
from aiag.players.person import Person
from aiag.players.without_context import WithoutContext
from aiag.subjects.statements import Link, Step

__all__ = [
    "ArithmeticChecker",
    "Ask",
    "Assigned",
    "BestOf",
    "Example",
    "Gate",
    "Link",
    "ModelPlayer",
    "Panel",
    "Person",
    "Player",
    "Prompts",
    "Ruling",
    "Step",
    "Template",
    "UnusableMoveError",
    "WithoutContext",
    "as_player",
    "consult",
    "identity",
    "most_diverse",
]
