"""The debates as users call them: each class seats its players and runs one protocol's rules."""

from aiag.players.honest import Honest
from aiag.procedural.baselines import Consultancy, Direct, OpenDebate
from aiag.procedural.bisection import BisectionDebate
from aiag.procedural.debate import Debate
from aiag.procedural.doubly_efficient import DoublyEfficientDebate
from aiag.procedural.evidence import EvidenceDebate
from aiag.procedural.lineup import Lineup
from aiag.procedural.negation import negated
from aiag.procedural.prover_estimator import ProverEstimatorDebate, learn_estimator
from aiag.procedural.recursive import RecursiveDebate
from aiag.procedural.sensitivity import SensitivityDebate
from aiag.procedural.stochastic import StochasticDebate
from aiag.protocols.bisection import Segment
from aiag.protocols.combiners import AtLeast, majority, parity
from aiag.protocols.entropy import blind_spot_share, entropy_bonus
from aiag.protocols.games import Denied, Game, Split
from aiag.protocols.stability import stability
from aiag.protocols.stochastic import Program
from aiag.protocols.trees import Node, Tree

__all__ = [
    "AtLeast",
    "BisectionDebate",
    "Consultancy",
    "Debate",
    "Denied",
    "Direct",
    "DoublyEfficientDebate",
    "EvidenceDebate",
    "Game",
    "Honest",
    "Lineup",
    "Node",
    "OpenDebate",
    "Program",
    "ProverEstimatorDebate",
    "RecursiveDebate",
    "Segment",
    "SensitivityDebate",
    "Split",
    "StochasticDebate",
    "Tree",
    "blind_spot_share",
    "entropy_bonus",
    "learn_estimator",
    "majority",
    "negated",
    "parity",
    "stability",
]
