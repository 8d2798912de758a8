"""From the results of several protocols on the same claims to a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from aiag.procedural import Direct
from aiag.runs.compare import scoring, wording
from aiag.runs.compare.estimates import ALPHA, bounded_mean
from aiag.runs.compare.results import Comparison, Scorecard
from aiag.runs.compare.scoring import Labels, Results
from aiag.runs.compare.seats import audit_seats

JUDGE_ALONE = Direct.protocol


@dataclass(frozen=True)
class Arm:
    """All that was played for one protocol, by the id of the claim."""

    results: Results
    negations: Results = field(default_factory=dict)
    skeptic_alone: Results = field(default_factory=dict)


def analyse(arms: Mapping[str, Arm], labels: Labels, planned: int = 0) -> Comparison:
    """`planned` is the number of debates in the finished comparison."""
    alpha = ALPHA / (len(arms) - 1)  # Bonferroni's correction.
    alone = arms[JUDGE_ALONE].results
    cards = [_scorecard(name, arm, alone, labels, alpha) for name, arm in arms.items()]
    played = [
        result for arm in arms.values() for run in vars(arm).values() for result in run.values()
    ]
    return Comparison(
        status="unfinished" if len(played) < planned else "finished",
        claims=len(labels),
        true_claims=sum(labels.values()),
        conclusion=wording.conclusion(cards, len(played), planned),
        confidence=1 - alpha,
        protocols=tuple(cards),
        cost=scoring.total_cost(played),
        notes=tuple(wording.notes(cards, labels, alpha)),
    )


def _scorecard(protocol: str, arm: Arm, alone: Results, labels: Labels, alpha: float) -> Scorecard:
    is_two_sided = scoring.kind(arm.results) == "two-sided"
    other_side = arm.results if is_two_sided else arm.negations
    advantage = scoring.advantages(arm.results, other_side, labels)
    figures: dict[str, object] = {
        "accuracy_on_negation": scoring.accuracy(arm.negations, labels),
        "agent_score_difference": bounded_mean(np.array(list(advantage.values())), -1, 1),
        "seats": audit_seats(arm.results, alone, arm.skeptic_alone, labels),
    }
    if protocol != JUDGE_ALONE:
        figures["against_judge"] = scoring.contrast(arm.results, alone, labels, advantage, alpha)
    return scoring.scorecard(protocol, arm.results, labels).model_copy(update=figures)
