"""The debates as users call them, and all that it takes to write one."""

from aiag.engine import actions
from aiag.engine.asks import Action
from aiag.engine.outline import Outline
from aiag.engine.results import JudgedResult, Result
from aiag.exhibits import Evidence
from aiag.games.bisection import Segment
from aiag.games.combiners import AtLeast, majority, parity
from aiag.games.entropy import blind_spot_share, entropy_bonus
from aiag.games.game import Denied, Game, Split
from aiag.games.programs import Program
from aiag.games.questions import Question
from aiag.games.stability import stability
from aiag.games.trees import Node, Tree
from aiag.games.works import Work
from aiag.players.honest import Honest
from aiag.procedural.lineup import Lineup
from aiag.protocols.baselines import Consultancy, Direct, OpenDebate, Think
from aiag.protocols.bisection import BisectionDebate
from aiag.protocols.critique import Critique
from aiag.protocols.debate import Debate, negated
from aiag.protocols.doubly_efficient import DoublyEfficientDebate
from aiag.protocols.evidence import EvidenceDebate
from aiag.protocols.options import Option
from aiag.protocols.prover_estimator import ProverEstimatorDebate, learn_estimator
from aiag.protocols.recursive import RecursiveDebate
from aiag.protocols.sensitivity import SensitivityDebate
from aiag.protocols.stochastic import StochasticDebate
from aiag.protocols.table import Table
from aiag.released import keep_names

__all__ = [
    "Action",
    "AtLeast",
    "BisectionDebate",
    "Consultancy",
    "Critique",
    "Debate",
    "Denied",
    "Direct",
    "DoublyEfficientDebate",
    "Evidence",
    "EvidenceDebate",
    "Game",
    "Honest",
    "JudgedResult",
    "Lineup",
    "Node",
    "OpenDebate",
    "Option",
    "Outline",
    "Program",
    "ProverEstimatorDebate",
    "Question",
    "RecursiveDebate",
    "Result",
    "Segment",
    "SensitivityDebate",
    "Split",
    "StochasticDebate",
    "Table",
    "Think",
    "Tree",
    "Work",
    "actions",
    "blind_spot_share",
    "entropy_bonus",
    "learn_estimator",
    "majority",
    "negated",
    "parity",
    "stability",
]

keep_names(__name__)
