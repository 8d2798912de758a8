"""The debates as users call them, and all that it takes to write one."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from aiag import actions
from aiag.core.action import Action
from aiag.core.options import Option
from aiag.core.outline import Outline
from aiag.core.result import JudgedResult
from aiag.core.table import Table
from aiag.games.combiners import AtLeast, majority, parity
from aiag.games.entropy import blind_spot_share, entropy_bonus
from aiag.games.game import Game, Split
from aiag.games.honest import Honest
from aiag.games.stability import stability
from aiag.games.trees import Node, Tree
from aiag.protocols.baselines import Consultancy, Direct, OpenDebate, Think
from aiag.protocols.bisection import BisectionDebate, Segment
from aiag.protocols.debate import Debate, negated
from aiag.protocols.doubly_efficient import DoublyEfficientDebate
from aiag.protocols.prover_estimator import EvidenceDebate, ProverEstimatorDebate, learn_estimator
from aiag.protocols.recursive import RecursiveDebate
from aiag.protocols.sensitivity import SensitivityDebate
from aiag.protocols.stochastic import Program, StochasticDebate
from aiag.registry import PROTOCOLS
from aiag.subjects import Claim, Question, Work
from aiag.subjects.statements import Denied

if TYPE_CHECKING:
    from aiag.protocols.critique import Critique

__all__ = [
    "Action",
    "AtLeast",
    "BisectionDebate",
    "Claim",
    "Consultancy",
    "Critique",
    "Debate",
    "Denied",
    "Direct",
    "DoublyEfficientDebate",
    "EvidenceDebate",
    "Game",
    "Honest",
    "JudgedResult",
    "Node",
    "OpenDebate",
    "Option",
    "Outline",
    "Program",
    "ProverEstimatorDebate",
    "Question",
    "RecursiveDebate",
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


def __getattr__(name: str) -> Any:
    """A line in the registry is enough to have a protocol's class here."""
    for target in PROTOCOLS.built_in.values():
        if target.endswith(f":{name}"):
            return resolve_name(target)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
