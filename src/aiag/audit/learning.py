"""Learn a weighted vote or a cascade from labelled items.

To spare labels, a cascade's threshold tests each item under weights learnt from the other nine
tenths, and the saved weights are learnt from all. An early stage rules only if it expects under
half of the target's error.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import Floats, clopper_pearson_upper
from aiag.audit.outcomes import FAIL, PASS, Codes, Outcomes
from aiag.audit.rules import RuleKind, RuleStage, VotingRule, ballots, deciding_stage
from aiag.errors import InputError

MAX_ANSWERS = 30
MOST_ITEMS = 10_000  # To learn from. More would only take longer.
_PENALTIES = (1, 4, 16, 64)
_FOLDS = 10
_THRESHOLDS = 50
_START = 6  # The first test takes as many rulings as would hold this many errors at the target.


@dataclass(frozen=True)
class Votes:
    """By draw, item and agent, the index of an answer or -1; and each item's right one.

    Where only right and wrong are known, every truth is taken to be the first of two answers.
    """

    agents: tuple[str, ...]
    answers: tuple[str, ...]
    votes: Codes
    truths: Codes
    known: bool

    @classmethod
    def of(cls, panel: Outcomes) -> "Votes":
        if panel.answers is None or panel.truths is None:
            cells = panel.fill_draws(panel.cells).astype(np.int32)
            return cls(
                panel.agents, (PASS, FAIL), cells, np.zeros(len(panel.items), np.int32), False
            )
        real = [code for code in np.unique(panel.truths) if code >= 0]
        real.sort(key=panel.answer_names.__getitem__)
        index = np.full(len(panel.answer_names) + 1, -1, np.int32)
        index[real] = np.arange(len(real))
        answers = tuple(panel.answer_names[code] for code in real)
        return cls(
            panel.agents, answers, index[panel.fill_draws(panel.answers)], index[panel.truths], True
        )


def learn(
    data: Votes, rows: NDArray[np.intp], kind: RuleKind, prices: Floats, target: float | None
) -> VotingRule:
    if not 2 <= len(data.answers) <= MAX_ANSWERS:
        raise InputError(f"A {kind} rule needs from 2 to {MAX_ANSWERS} different truths.")
    votes, truths = data.votes[0, rows[:MOST_ITEMS]], data.truths[rows[:MOST_ITEMS]]
    cast = ballots(votes, len(data.answers))
    folds = np.arange(len(votes)) % _FOLDS

    def stage(items: NDArray[np.bool_], columns: NDArray[np.intp], penalty: float) -> RuleStage:
        return _fit(cast[items][:, :, columns], truths[items], penalty, with_prior=data.known)

    def cross_validated_loss(penalty: float) -> float:
        total, everyone = 0.0, np.arange(len(data.agents))
        for held in (folds % 5 == fold for fold in range(5)):
            fitted = stage(~held, everyone, penalty)
            total += _loss(cast[held] @ np.array(fitted.weights) + fitted.prior, truths[held])[0]
        return total

    penalty = min(_PENALTIES, key=cross_validated_loss)

    early = 1 - (target or 0) / 2

    def rule(items: NDArray[np.bool_]) -> tuple[VotingRule, NDArray[np.intp]]:
        order, sizes = np.arange(len(data.agents)), [len(data.agents)]
        if kind == "cascade":  # The cheapest first and, among equals, those with most to say.
            order = np.lexsort([-np.abs(stage(items, order, penalty).weights), prices])
            sizes = [size for size in (1, 2, 3, 4, 8, 16, 32, 64, 128) if size < len(order)] + sizes
        stages = tuple(stage(items, order[:size], penalty) for size in sizes)
        agents = tuple(data.agents[column] for column in order)
        made = VotingRule(
            kind=kind,
            agents=agents,
            answers=data.answers,
            stages=stages,
            threshold=0,
            early_threshold=early,
        )
        return made, order

    whole, order = rule(folds >= 0)
    if kind != "cascade" or target is None:
        return whole
    counts = _counts_to_test(whole.predict_by_stage(votes[:, order])[1].max(axis=0), target)
    # Each item is scored by a rule that was learnt without it.
    answers, confidence = np.zeros((2, len(whole.stages), len(votes)))
    for held in (folds == fold for fold in range(_FOLDS)):
        partial, order = rule(~held)
        answers[:, held], confidence[:, held] = partial.predict_by_stage(votes[held][:, order])
    threshold = _threshold(answers != truths, confidence, counts, target)
    return whole.model_copy(update={"threshold": threshold})


def _fit(cast: NDArray[np.bool_], truths: Codes, penalty: float, *, with_prior: bool) -> RuleStage:
    """Logistic regression over the answers, with one weight for each judge and a ridge penalty."""
    from scipy.optimize import minimize

    items, answers, agents = cast.shape
    flat = cast.reshape(-1, agents).astype(float)

    def cost(values: Floats) -> tuple[float, Floats]:
        scores = (flat @ values[:agents]).reshape(items, answers) + values[agents:]
        loss, slope = _loss(scores, truths)
        gradient = np.concatenate([slope.ravel() @ flat, slope.sum(axis=0) * with_prior])
        return loss + penalty * float(values @ values) / 2, gradient + penalty * values

    # Not L-BFGS-B, whose BLAS threads contend with NumPy's and make it ten times as slow.
    start, options = np.zeros(agents + answers), {"maxfun": 10_000}
    found = minimize(cost, start, jac=True, method="TNC", tol=1e-6, options=options).x
    return RuleStage(weights=tuple(found[:agents].round(6)), prior=tuple(found[agents:].round(6)))


def _loss(scores: Floats, truths: Codes) -> tuple[float, Floats]:
    """The negative log-likelihood of the truths, and its slope in each score."""
    logs = scores - scores.max(axis=1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    is_truth = truths[:, None] == np.arange(scores.shape[1])
    return float(-logs[is_truth].sum()), np.exp(logs) - is_truth


def _threshold(
    wrong: NDArray[np.bool_], confidence: Floats, counts: list[int], target: float
) -> float:
    """Fixed-sequence testing: rule on more of the surest items, for as long as that is certified.

    If the first test fails, the threshold is 1, which hands every item to a person.
    """
    highest, items = confidence.max(axis=0), np.arange(confidence.shape[1])
    ranked, passed = np.sort(highest)[::-1], 1.0
    for count in counts:
        threshold = max(float(ranked[count - 1]) - 1e-9, 0)
        errors = wrong[deciding_stage(confidence, threshold), items][highest > threshold]
        if clopper_pearson_upper(int(errors.sum()), len(errors)) > target:
            break
        passed = threshold
    return passed


def _counts_to_test(confidence: Floats, target: float) -> list[int]:
    """The fewest rulings that could certify one error, two and so on, since a test between them
    is harder and would end the sequence early. Items that are equally sure stay together."""
    items, errors, counts = len(confidence), 0, []
    fewest = np.clip(_START / target, items / 10, items / 2)
    for count in range(1, items):
        if clopper_pearson_upper(errors, count) <= target:
            errors += 1
            counts.append(count)
    counts = [count for count in counts if count >= fewest]
    negated = np.sort(-confidence)
    chosen = [*counts[:: len(counts) // _THRESHOLDS + 1], items]
    return sorted({int(np.searchsorted(negated, negated[count - 1], "right")) for count in chosen})
