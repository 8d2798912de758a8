"""The debates as users call them: each class seats its players and runs one protocol's rules."""

from aiag.procedural.baselines import Consultancy, Direct, OpenDebate
from aiag.procedural.debate import Debate
from aiag.procedural.doubly_efficient import DoublyEfficientDebate
from aiag.procedural.evidence import EvidenceDebate
from aiag.procedural.lineup import Lineup
from aiag.procedural.negation import negated
from aiag.procedural.prover_estimator import ProverEstimatorDebate
from aiag.procedural.recursive import RecursiveDebate
from aiag.protocols.entropy import blind_spot_share, entropy_bonus
from aiag.protocols.games import Game, Split

__all__ = [
    "Consultancy",
    "Debate",
    "Direct",
    "DoublyEfficientDebate",
    "EvidenceDebate",
    "Game",
    "Lineup",
    "OpenDebate",
    "ProverEstimatorDebate",
    "RecursiveDebate",
    "Split",
    "blind_spot_share",
    "entropy_bonus",
    "negated",
]
