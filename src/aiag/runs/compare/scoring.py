"""One protocol's results against the labels, and against the judge alone."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from aiag.engine.results import Cost, Result
from aiag.protocols.prover_estimator import ProverEstimatorResult
from aiag.runs.compare import estimates
from aiag.runs.compare.estimates import Estimate, Values, bounded_mean, share, share_difference
from aiag.runs.compare.results import Contrast, Scorecard

Results = Mapping[str, Result]
Labels = Mapping[str, bool]


def scorecard(protocol: str, results: Results, labels: Labels) -> Scorecard:
    """Claims without a label count in the unresolved share, the payoff and the cost."""
    ids = answered(labels, results)
    truth, scores = truths(ids, labels), column(ids, results, "score")
    bets = [each for each in results.values() if isinstance(each, ProverEstimatorResult)]
    return Scorecard(
        protocol=protocol,
        debates=len(results),
        pre_debate=kind(results) == "pre-debate",
        unresolved=share([each.answer is None for each in results.values()]),
        accuracy=accuracy(results, labels),
        accuracy_if_unresolved_wrong=share(
            [results[id].answer == label for id, label in labels.items() if id in results]
        ),
        auroc=estimates.auroc(scores, truth),
        brier=bounded_mean((scores - truth) ** 2, 0, 1),
        calibration_error=estimates.calibration_error(scores, truth),
        reliability=estimates.reliability(scores, truth),
        payoff=_payoff(bets) if bets else None,
        payoff_baseline=bets[0].baseline if bets else None,
        cost=total_cost(results.values()),
        tokens=estimates.mean(_tokens(results, results)),
    )


def kind(results: Results) -> str | None:
    return next((result.score_kind() for result in results.values()), None)


def accuracy(results: Results, labels: Labels) -> Estimate | None:
    return share([results[id].answer == labels[id] for id in answered(labels, results)])


def advantages(results: Results, negations: Results, labels: Labels) -> dict[str, float]:
    """For each claim, the score of the side that told the truth, less that of the other side."""
    ids = answered(labels, results, negations)
    lead = column(ids, results, "score") - (1 - column(ids, negations, "score"))
    return dict(zip(ids, np.where(truths(ids, labels), lead, -lead), strict=True))


def contrast(
    results: Results, alone: Results, labels: Labels, advantage: Mapping[str, float], alpha: float
) -> Contrast:
    ids = answered(labels, results, alone)
    truth = truths(ids, labels)
    right, judge_right = (column(ids, each, "answer") == truth for each in (results, alone))
    scores, judge_scores = (column(ids, each, "score") for each in (results, alone))
    gains, losses = _changes(right, judge_right)
    gap = share_difference(gains, losses, len(ids), alpha)
    played = [id for id in results if id in alone]
    unresolved = (
        np.array([each[id].answer is None for id in played], bool) for each in (results, alone)
    )
    judge_advantage = advantages(alone, alone, labels)
    extra = [lead - judge_advantage[id] for id, lead in advantage.items() if id in judge_advantage]

    def needed(difference: float) -> int | None:
        if gap is None or _verdict(gap) != "within noise" or difference == 0:
            return None
        disagreement = (gains + losses + 1) / (gap.n + 2)  # Never quite none.
        pairs = estimates.claims_needed(difference, disagreement, alpha)
        return math.ceil(pairs * len(played) / gap.n)  # Some will be unresolved again.

    return Contrast(
        verdict=_verdict(gap),
        accuracy=gap,
        gains=gains,
        losses=losses,
        claims_to_settle=needed(gap.value if gap else 0),
        claims_for_five_points=needed(0.05),
        auroc=estimates.auroc_difference(scores, judge_scores, truth),
        brier=bounded_mean((scores - truth) ** 2 - (judge_scores - truth) ** 2, -1, 1),
        agent_score_difference=bounded_mean(np.array(extra), -2, 2),
        unresolved=share_difference(*_changes(*unresolved), len(played)),
        tokens=estimates.mean(_tokens(played, results) - _tokens(played, alone)),
    )


def total_cost(results: Iterable[Result]) -> Cost:
    costs = [cost for result in results for cost in result.cost.values()]
    counts = ("moves", "calls", "input_tokens", "output_tokens")
    return Cost(
        methods=tuple(sorted({method for cost in costs for method in cost.methods})),
        **{name: sum(getattr(cost, name) for cost in costs) for name in counts},
    )


def answered(labels: Iterable[str], *runs: Results) -> list[str]:
    """The labelled claims that every one of these runs resolved."""
    return [id for id in labels if all(id in run and run[id].answer is not None for run in runs)]


def truths(ids: Iterable[str], labels: Labels) -> Values:
    return np.array([labels[id] for id in ids], bool)


def column(ids: Iterable[str], results: Results, key: str) -> Values:
    return np.array([getattr(results[id], key) for id in ids], float)


def _changes(now: Values, before: Values) -> tuple[int, int]:
    return int((now & ~before).sum()), int((before & ~now).sum())


def _verdict(gap: Estimate | None) -> Any:
    if gap is None:
        return "not measured"
    return "better" if gap.interval[0] > 0 else "worse" if gap.interval[1] < 0 else "within noise"


def _tokens(ids: Iterable[str], results: Results) -> Values:
    costs = (results[id].cost.values() for id in ids)
    return np.array([sum(c.input_tokens + c.output_tokens for c in each) for each in costs], float)


def _payoff(bets: list[ProverEstimatorResult]) -> Estimate | None:
    payoffs = [each.expected_payoff for each in bets if each.expected_payoff is not None]
    return bounded_mean(np.array(payoffs), *bets[0].payoff_range())
