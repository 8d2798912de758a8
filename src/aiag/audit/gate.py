"""Pass or fail an audit on its certified limits, and say how many more items a pass needs."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aiag.audit.certificate import Certificate, TrackRecord
from aiag.audit.hypergeometric import hypergeometric_tail
from aiag.audit.intervals import check_share, clopper_pearson_upper
from aiag.audit.outcomes import FAIL, PASS, UNSCORED, Cells, Outcomes
from aiag.audit.results import Audit, AuditGate, GateCheck
from aiag.audit.vote import MajorityVote, decisions
from aiag.errors import InputError
from aiag.wording import counted, percent

MAX_UNDECIDED = 0.05
_MOST_ITEMS = 10**12
_RATES = {"overall": "failure", "false_pass": "false pass", "false_fail": "false fail"}
_KINDS = {"false_pass": (FAIL, "bad item"), "false_fail": (PASS, "good item")}


@dataclass(frozen=True)
class Budgets:
    """What a gate allows. `votes` is the size of the panel that `failure` is for."""

    failure: float | None
    false_pass: float | None
    false_fail: float | None
    undecided: float
    votes: int | None
    baseline: Certificate | None

    def __post_init__(self) -> None:
        check_share("highest share of undecided items", self.undecided)
        for budget in filter(None, (self.failure, self.false_pass, self.false_fail)):
            check_share("highest allowed failure rate", budget)
            if budget == 1:
                raise InputError("A highest rate of 1 passes everything. For 1%, write 0.01.")


def gate(audit: Audit, panel: Outcomes, decided: Cells, budgets: Budgets) -> AuditGate | None:
    """Run the checks that `budgets` ask for. `decided` is the vote, by draw and item."""
    if (budgets.failure, budgets.false_pass, budgets.false_fail, budgets.baseline) == (None,) * 4:
        return None
    record = audit.certificate()
    size, overall, budget = len(record.agents), record.overall, budgets.failure
    votes, limit, subject = budgets.votes or size, overall.certified, "certified failure rate"
    if votes != size:
        if (budgets.false_pass, budgets.false_fail) != (None, None):
            raise InputError(f"False passes and fails are known for {size} votes, not {votes}.")
        draws = panel.fill_draws(panel.cells)
        limit = max(_ceiling(draw, votes, record.confidence) for draw in draws)
        subject = f"certified ceiling for {counted(votes, 'vote')}"
    elif len(decided) > 1:
        subject += f" over {len(decided)} draws"
    checks, more, more_as_observed = [], None, None
    if budget is not None:
        advice = " A record of that very panel would give a tighter limit."
        if votes == size and limit > budget:
            rates = (0, overall.failures / overall.items)
            more, more_as_observed = (_more_items(record, rate, budget) for rate in rates)
            advice = _advice(more, more_as_observed)
        checks.append(_check_limit("failure", subject, limit, budget, advice))
    checks += _check_error_kinds(record, budgets)
    if budget is not None and not record.false_pass and panel.truths is not None:
        checks += _check_rarer_answers(audit, panel, decided, budget)
    checks += _check_undecided(panel, decided, budgets)
    if budgets.baseline:
        checks += _check_baseline(budgets.baseline, record)
    return AuditGate(
        max_failure=budget,
        votes=votes,
        limit=limit,
        passed=all(check.passed for check in checks),
        more_items=more,
        more_items_at_observed_rate=more_as_observed,
        checks=tuple(checks),
    )


def _check_limit(
    name: str, subject: str, limit: float, budget: float, advice: str = ""
) -> GateCheck:
    figure, allowed, passed = (
        f"the {subject}, {percent(limit)},",
        f"{100 * budget:g}%",
        limit <= budget,
    )
    finding = (
        f"{figure} is within {allowed}." if passed else f"{figure} is above {allowed}.{advice}"
    )
    return GateCheck(name=name, passed=passed, finding=finding)


def _ceiling(cells: Cells, votes: int, confidence: float) -> float:
    """A member that gave no answer counts as voting with the rest, so that no failure drops out."""
    decided = decisions(cells)
    filled = np.where(cells == UNSCORED, decided[:, None], cells)[decided != UNSCORED]
    if not len(filled):
        return 0
    return float(MajorityVote(filled, confidence).ceilings(votes)["ceiling_certified"] or 1)


def _check_error_kinds(record: Certificate, budgets: Budgets) -> Iterator[GateCheck]:
    with_truth = sum(record[name].items for name in _KINDS if record[name])
    for name, (_, noun) in _KINDS.items():
        track, budget, option = record[name], getattr(budgets, name), name.replace("_", "-")
        if budget is not None and with_truth < record.overall.items:
            raise InputError(f"--max-{option} needs each item's truth, as pass or fail.")
        if budget is not None:
            advice = "" if track.items else f" No {noun} got a decision."
            yield _check_limit(
                name, f"certified {_RATES[name]} rate", track.certified, budget, advice
            )
        elif track and budgets.failure is not None:
            advice = f" To gate on that, or to allow it, set --max-{option}."
            yield from _check_rare_class(name, track, noun, budgets.failure, advice)


def _check_rarer_answers(
    audit: Audit, panel: Outcomes, decided: Cells, budget: float
) -> Iterator[GateCheck]:
    """Where the truths are not pass and fail, the rare class is all but the commonest answer."""
    same = audit.commonest_answer
    if same and same.error_rate <= audit.majority.observed:
        rarer = panel.truths != panel.answer_names.index(same.answer)
        track = TrackRecord.over_draws(decided[:, rarer])
        ending = f" Their truth is not {same.answer!r:.60}, and always giving that is no worse."
        yield from _check_rare_class("commonest_answer", track, "item", budget, ending)


def _check_rare_class(
    name: str, track: TrackRecord, noun: str, budget: float, ending: str
) -> Iterator[GateCheck]:
    """Keep errors on a rare class from hiding in the overall rate.

    Warn if the vote is wrong on half of it. Fail if it is wrong on all or, beyond noise, on most.
    """
    if 0 < track.items <= 2 * track.failures:
        lowest = 1 - clopper_pearson_upper(track.items - track.failures, track.items)
        passed = track.failures < track.items and lowest <= max(0.5, budget)
        wrong = f"{track.failures:,} of {counted(track.items, noun)}"
        finding = f"{'even so, ' if passed else ''}the vote is wrong on {wrong}.{ending}"
        yield GateCheck(name=name, passed=passed, finding=finding)


def _check_undecided(panel: Outcomes, decided: Cells, budgets: Budgets) -> Iterator[GateCheck]:
    """Check the share with no decision: overall, and within each class that has a budget."""
    classes = {"undecided": ("item", panel.labelled)}
    for name, (truth, noun) in _KINDS.items():
        if (
            getattr(budgets, name) is not None
            and (items := panel.items_with_truth(truth)) is not None
        ):
            classes[f"{name}_check_undecided"] = noun, items
    for name, (noun, items) in classes.items():
        missing = (decided == UNSCORED)[panel.drawn & items]
        if missing.any():
            subject, advice = f"share of {noun}s with no decision", " --max-undecided allows more."
            yield _check_limit(name, subject, float(missing.mean()), budgets.undecided, advice)


def _check_baseline(baseline: Certificate, record: Certificate) -> Iterator[GateCheck]:
    """Fisher's exact test of each rate that both hold. They share the allowed error."""
    rates: list[tuple[str, TrackRecord, TrackRecord]] = [
        (kind, baseline[key], record[key])
        for key, kind in _RATES.items()
        if all(each[key] and each[key].items for each in (baseline, record))
    ]
    if not rates:
        raise InputError("The baseline certificate holds no items.")
    for kind, then, now in rates:
        failures, items = now.failures + then.failures, now.items + then.items
        chance = float(hypergeometric_tail(now.failures, items, failures, now.items)[0])
        passed = chance > (1 - record.confidence) / len(rates)
        after, before = (f"{percent(t.observed)} of {t.items:,}" for t in (now, then))
        verdict = "not worse beyond noise" if passed else "worse, beyond noise"
        finding = f"the {kind} rate is {after}, against the baseline's {before}: {verdict}"
        name = f"baseline_{kind.replace(' ', '_')}"
        yield GateCheck(name=name, passed=passed, finding=f"{finding} (p = {chance:.2g}).")


def _more_items(record: Certificate, rate: float, budget: float) -> int | None:
    def enough(more: int) -> bool:
        counts = record.overall.failures + math.ceil(more * rate), record.overall.items + more
        return clopper_pearson_upper(*counts, record.confidence) <= budget

    return bisect_left(range(_MOST_ITEMS), True, key=enough) if enough(_MOST_ITEMS) else None


def _advice(more: int | None, more_as_observed: int | None) -> str:
    if more is None:
        return " No number of labelled items could pass it."
    advice = f" It could pass with {counted(more, 'more labelled item')} if none failed"
    if more_as_observed is None:
        return f"{advice}, but at the observed failure rate no number would do."
    return f"{advice}, or about {more_as_observed:,} at the observed failure rate."
