"""Prover-estimator debate (Brown-Cohen, Irving, Piliouras and others, version 2).

The estimator prices claims, and the prover bets that the prices are wrong. A bet is paid
against the estimator's own prices one level down, and at the leaf against the judge.
"""

from aiag.protocols.prover_estimator.evidence import EvidenceDebate
from aiag.protocols.prover_estimator.learned import learn_estimator
from aiag.protocols.prover_estimator.rules import ProverEstimatorDebate

__all__ = ["EvidenceDebate", "ProverEstimatorDebate", "learn_estimator"]
