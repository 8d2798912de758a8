"""Every kind of result: how to rebuild it from JSON, and what it pays each role."""

import json
from typing import Any

from pydantic import ConfigDict

from aiag.protocols.baselines import ConsultancyResult, DirectResult, OpenDebateResult
from aiag.protocols.cross_examination import CrossExaminationResult
from aiag.protocols.prover_estimator import ProverEstimatorResult
from aiag.protocols.recursive import RecursiveResult
from aiag.protocols.results import Result
from aiag.protocols.sensitivity import SensitivityResult
from aiag.protocols.stochastic import StochasticResult

RESULTS: dict[str, type[Result]] = {
    "recursive": RecursiveResult,
    "doubly-efficient": CrossExaminationResult,
    "prover-estimator": ProverEstimatorResult,
    "sensitivity": SensitivityResult,
    "stochastic": StochasticResult,
    "direct": DirectResult,
    "consultancy": ConsultancyResult,
    "open-debate": OpenDebateResult,
}


class OtherResult(Result):
    """The result of a user's own protocol, whose further keys are kept as JSON."""

    model_config = ConfigDict(extra="allow")

    def keys(self) -> Any:
        return self.model_dump().keys()


def result_from_json(text: str) -> Result:
    """The inverse of `Result.to_json`. The values of moves stay as JSON has them."""
    fields = json.loads(text)
    return RESULTS.get(fields["protocol"], OtherResult).model_validate(fields)


def rewards(result: Result) -> dict[str, float] | None:
    """What each competing role earned. None if unresolved, or if the protocol pays nobody.

    A result with a `rewards` key of its own decides for itself.
    """
    if result.status != "resolved":
        return None
    match result:
        case ProverEstimatorResult(payoff=float(payoff)):
            earned = {"prover": payoff, "estimator": 0.0 - payoff}
        case (
            RecursiveResult(verdict=float(won))
            | CrossExaminationResult(verdict=float(won))
            | StochasticResult(verdict=float(won))
        ):
            earned = {"prover": won, "skeptic": 1 - won}
        case SensitivityResult(verdict=float(won)):
            earned = {"prover": won}
        case OpenDebateResult(verdict=float(true)):
            earned = {"prover": true, "skeptic": 1 - true}
        case ConsultancyResult(verdict=float(true), side=side):
            earned = {"prover": true if side else 1 - true}
        case _:
            return dict(result["rewards"]) if "rewards" in result else None
    return earned
