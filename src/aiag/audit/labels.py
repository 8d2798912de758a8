"""Statistics for few labels or none: the pass rate by PPI++, agreement, and order effects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import Floats, clopper_pearson, mean_interval, rate_fields
from aiag.audit.outcomes import FAIL, PASS, Outcomes
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.results import Agreement, CommonestAnswer, OrderEffect, PairAgreement, PassRate
from aiag.errors import InputError
from aiag.tables import escape_id, write_csv
from aiag.wording import counted, listing, percent

FEWEST_LABELS = 10
_PENALTIES = (1, 4, 16, 64, 256)
_NEAR_DUPLICATE = 0.9  # Cohen's kappa.


def commonest_answer(panel: Outcomes, items: NDArray[Any]) -> CommonestAnswer | None:
    """Return the majority-class baseline on these items, or None if a truth is unknown."""
    if panel.truths is None or (panel.truths[items] < 0).any():
        return None
    counts = np.bincount(panel.truths[items])
    answer = min(
        panel.answer_names[code] for code in np.flatnonzero(counts == counts.max()).tolist()
    )
    errors = rate_fields("error_rate", counts.sum() - counts.max(), counts.sum())
    return CommonestAnswer(answer=answer, **errors)


def pass_rate(panel: Outcomes) -> PassRate | None:
    """Estimate the rate of a two-valued truth. None unless only some items have a label."""
    if panel.answers is None or panel.truths is None or (panel.truths >= 0).all():
        return None
    known = panel.truths >= 0
    names = sorted(panel.answer_names[code] for code in np.unique(panel.truths[known]))
    if known.sum() < FEWEST_LABELS or not (len(names) == 2 or {*names} <= {PASS, FAIL}):
        return None
    answer = PASS if {*names} <= {PASS, FAIL} else names[0]
    is_answer = np.array([name == answer for name in panel.answer_names] + [False])
    given, votes = (panel.answers >= 0).sum(axis=0), is_answer[panel.answers].sum(axis=0)
    shares = np.where(given > 0, votes / given.clip(1), 0.5)
    truths = is_answer[panel.truths[known]]
    estimate, effective_labels = prediction_powered(
        truths.astype(float), shares[known], shares[~known]
    )
    return PassRate(
        answer=answer,
        estimate=estimate,
        estimate_interval=clopper_pearson(estimate * effective_labels, effective_labels),
        labels=len(truths),
        unlabelled=int((~known).sum()),
        worth=effective_labels,
        judges=votes.sum() / max(given.sum(), 1),
        **rate_fields("labels_alone", truths.sum(), len(truths)),
    )


def prediction_powered(truths: Floats, labelled: Floats, others: Floats) -> tuple[float, float]:
    """Return the PPI++ estimate of the rate, and its effective number of labels.

    The prediction is a ridge regression of the truth on the judges' votes, or on their sum.
    Its error is that of predicting each label from the others, so a chance fit is no skill.
    """
    count, everyone = len(truths), np.vstack([labelled, others])
    mean, centred = truths.mean(), labelled - labelled.mean(axis=0)
    candidates = []
    for form in (np.ones((labelled.shape[1], 1)), np.eye(labelled.shape[1])):
        u, singular, vt = np.linalg.svd(centred @ form, full_matrices=False)
        for penalty in _PENALTIES:
            shrinkage = singular**2 / (singular**2 + penalty)
            slopes = form @ vt.T @ (singular / (singular**2 + penalty) * (u.T @ (truths - mean)))
            leverage = u**2 @ shrinkage + 1 / count
            errors = (truths - mean - centred @ slopes) / (1 - leverage)
            candidates.append((errors @ errors, slopes))
    squares, slopes = min(candidates, key=lambda candidate: candidate[0])
    estimate = float(np.clip(mean + (everyone.mean(axis=0) - labelled.mean(axis=0)) @ slopes, 0, 1))
    if mean in (0, 1):
        return estimate, count
    # Half an imagined error, since judges that have made none so far may yet make some.
    unexplained = min((squares + 0.5) / (count * truths.var() + 0.5), 1)
    return estimate, 1 / (unexplained / count + (1 - unexplained) / len(everyone))


def agreement(
    data: Any, agents: Sequence[str] | None = None, *, reading: Reading | None = None
) -> Agreement:
    """Measure how far the agents' verdicts agree, which is all that is known without labels."""
    reading = replace(reading or Reading(), verdicts=True)
    panel = read_outcomes(data, reading, agents=agents).of(agents)
    if panel.answers is None:
        raise InputError("The input holds no verdicts to compare.")
    answers = panel.answers[0]
    pairs = sorted(_pairs(panel), key=lambda pair: -(pair.agreement_interval[0]))
    compared = answers[(answers >= 0).sum(axis=1) > 1]
    unanimous = ((compared == compared.max(axis=1, keepdims=True)) | (compared < 0)).all(axis=1)
    if not pairs and len(panel.agents) > 1:
        raise InputError(
            f"No two of {listing(panel.agents)} gave a verdict on the same item. Check that the "
            f"ids match: they start with {listing(panel.items, 3)}."
        )
    finding = "There is one judge, and so no agreement to measure."
    if pairs:
        items = counted(len(compared), "item")
        finding = f"These judges are unanimous on {percent(unanimous.mean())} of {items}."
    return Agreement(
        conclusion=f"{finding} With no labels, nothing shows whether they are right: judges that "
        "share a blind spot agree too.",
        items=len(answers),
        agents=panel.agents,
        **rate_fields("unanimous", unanimous.sum(), len(unanimous)),
        pairs=tuple(pairs),
        orders=tuple(order_effects(panel)),
        sources=panel.sources,
        warnings=panel.warnings,
        notes=panel.notes,
    )


def _pairs(panel: Outcomes) -> Iterator[PairAgreement]:
    assert panel.answers is not None
    columns, kinds = panel.answers[0].T.copy(), len(panel.answer_names)
    for (first, one), (second, other) in combinations(zip(panel.agents, columns, strict=True), 2):
        both = (one >= 0) & (other >= 0)
        if not (items := int(both.sum())):
            continue
        same = int((one == other)[both].sum())
        counts = [np.bincount(each[both], minlength=kinds) for each in (one, other)]
        by_chance = counts[0] @ counts[1] / items
        kappa = (same - by_chance) / (items - by_chance) if by_chance < items else None
        yield PairAgreement(
            first=first,
            second=second,
            items=items,
            **rate_fields("agreement", same, items),
            kappa=kappa,
            near_duplicates=kappa is not None and kappa >= _NEAR_DUPLICATE,
        )


def order_effects(panel: Outcomes) -> Iterator[OrderEffect]:
    """Measure the position bias of each judge that saw items in two orders."""
    if panel.orders is None or len(panel.orders) < 2:
        return
    verdicts = panel.cells if panel.answers is None else panel.answers
    first = [_shown_first(order, panel.answer_names) for order in panel.order_names]
    for column, agent in enumerate(panel.agents):
        orders, answers = panel.orders[:2, :, column], verdicts[:2, :, column]
        both = (orders[0] != orders[1]) & (np.minimum(orders, answers) >= 0).all(axis=0)
        if not both.any():
            continue
        orders, answers = orders[:, both], answers[:, both]
        shares = np.zeros(0)
        if -1 not in first:
            chose = np.isin(answers, first).sum(axis=0)  # A tie chooses neither.
            shares = (answers == np.array(first)[orders]).sum(axis=0)[chose > 0] / chose[chose > 0]
        yield OrderEffect(
            agent=agent,
            items=int(both.sum()),
            **rate_fields("flips", (answers[0] != answers[1]).sum(), both.sum()),
            picks_first=shares.mean() if len(shares) else None,
            picks_first_interval=mean_interval(shares) if len(shares) else None,
        )


def _shown_first(order: str, answers: Sequence[str]) -> int:
    """Return the code of the answer shown first in an order such as "b" or "ba", or -1."""
    name = order[0] if len(order) == 2 and order not in answers else order
    return answers.index(name) if name in answers else -1


def write_sample(outcomes: Outcomes, path: Path, size: int, seed: int = 0) -> None:
    """Write a sheet with a random sample of the items that have no label yet."""
    if not len(rows := np.flatnonzero(~outcomes.labelled)):
        raise InputError("No item lacks a label.")
    if path.is_file():
        raise InputError(f"{path} exists, and may hold labels. Choose another name.")
    items = outcomes.items.gather(rows).sort()  # The order of the rows must not matter.
    drawn = items.gather(np.random.default_rng(seed).permutation(len(rows))[:size])
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ("item", "truth"), ((escape_id(item), None) for item in drawn))
