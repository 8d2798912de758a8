"""What the rulings say about the rows that the judge did not read."""

import numpy as np
import polars as pl

from aiag.verify.answers import EMPTY, Answers
from aiag.verify.betting import lower_limit
from aiag.verify.debate import LabelDebate
from aiag.verify.results import AnswerShare, SkepticRecord
from aiag.verify.sequential import RISK, UNRULED, WRONG

_SHARE_STAKES = np.array([0.1, 0.25, 0.5, 0.75, 0.99, 0.99])


def wrong_share(debate: LabelDebate) -> tuple[float | None, float, float]:
    """Return the estimated share of wrong labels, with its lower and upper limit.

    Disputed and undisputed rows are estimated apart, since the judge reads more of the first.
    """
    test, outcomes, rows = debate.test, debate.outcomes, len(debate.claimed)
    fewest, most = (debate.missing + count for count in test.wrong_limits(outcomes, debate.is_read))
    at_random, disputed = test.samples(debate.is_read)
    disputes = int(test.disputed.sum())
    strata = [(disputes, disputed), (test.size - disputes, at_random[~test.disputed[at_random]])]
    ruled = [(size, sample[outcomes[sample] != UNRULED]) for size, sample in strata if size]
    if not all(len(sample) for _, sample in ruled):
        ruled = [(test.size, at_random[outcomes[at_random] != UNRULED])]
    if not all(len(sample) for _, sample in ruled):
        return None, fewest / rows, most / rows
    count = debate.missing + sum(size * (outcomes[each] == WRONG).mean() for size, each in ruled)
    return float(np.clip(count, fewest, most) / rows), fewest / rows, most / rows


def answer_shares(debate: LabelDebate, answers: Answers) -> list[AnswerShare]:
    """Estimate how often the judge would give each answer.

    As in prediction-powered inference, it is the claimed count plus the difference between judge
    and prover on the random rows. That difference is small, so few rulings pin it down.
    """
    rows, size = len(debate.claimed), debate.test.size
    sample = debate.labelled[debate.test.samples(debate.is_read)[0]]
    judged = np.array([debate.rulings[row] for row in sample.tolist()], int)
    counts = np.bincount(debate.claimed[debate.labelled], minlength=len(answers.names))
    shares = []
    for code in sorted({*range(len(answers.offered)), *debate.rulings.values()} - {EMPTY}):
        difference = (judged == code).astype(int) - (debate.claimed[sample] == code)
        # Differences of -1 to 1 are scaled to 0 to 1. A row with no ruling may have any answer.
        least_gain, least_loss = (
            2 * lower_limit((1 + values) / 2, size, _SHARE_STAKES, RISK / 2) - 1 - size
            for values in (difference, -difference - (judged == EMPTY))
        )
        low = max(counts[code] + least_gain, sum(each == code for each in debate.rulings.values()))
        high = min(counts[code] - least_loss + debate.missing, rows)
        estimate = None
        if (judged != EMPTY).any():
            share = counts[code] / size + difference[judged != EMPTY].mean()
            estimate = float(np.clip(share, low / rows, high / rows))
        shares.append(
            AnswerShare(
                answer=answers.names[code],
                claimed=counts[code] / rows,
                estimate=estimate,
                interval=(low / rows, high / rows),
            )
        )
    return shares


def skeptic_record(debate: LabelDebate) -> SkepticRecord | None:
    if debate.skeptic is None:
        return None
    at_random, disputed = debate.test.samples(debate.is_read)
    wrong = at_random[debate.outcomes[at_random] == WRONG]
    return SkepticRecord(
        disputed=int(debate.disputed.sum()),
        unanswered=int((debate.skeptic.codes[debate.labelled] == EMPTY).sum()),
        used=debate.test.uses_skeptic,
        right=int((debate.outcomes[disputed] == WRONG).sum()),
        judged=int((debate.outcomes[disputed] != UNRULED).sum()),
        missed=int((~debate.test.disputed[wrong]).sum()),
        wrong_at_random=len(wrong),
    )


def unjudged_rows(debate: LabelDebate, answers: Answers, ids: pl.Series) -> pl.DataFrame:
    """List the rows with no ruling, the most doubtful first.

    Missing labels lead. Then come the skeptic's disputes, by its probability where it gives one.
    Within a tie, the answers that the judge overruled most often go first.
    """
    ruled = {row: code for row, code in debate.rulings.items() if code != EMPTY}
    claims = debate.claimed[[*ruled]]
    overruled = np.bincount(claims, claims != [*ruled.values()], len(answers.names) + 1)
    rate = overruled / (np.bincount(claims, minlength=len(overruled)) + 1)
    rank = np.unique(-rate, return_inverse=True)[1].astype(np.uint16)  # These sort in one pass.
    support = debate.skeptic.support if debate.skeptic else None
    is_missing, is_ruled = debate.claimed == EMPTY, np.zeros(len(ids), bool)
    is_ruled[[*ruled]] = True
    trust = ~debate.disputed if support is None else support
    order = np.lexsort((rank[debate.claimed], trust, ~is_missing, is_ruled))[
        : len(ids) - len(ruled)
    ]
    names = pl.Series([*answers.names, None], dtype=pl.Enum(answers.names))  # EMPTY is the last.
    columns = {"id": ids.rechunk().gather(order), "claimed": names.gather(debate.claimed[order])}
    if debate.skeptic:
        columns["skeptic"] = names.gather(debate.skeptic.codes[order])
    if support is not None:
        columns["doubt"] = pl.Series(np.where(is_missing, 1, 1 - support)[order].round(4))
    return pl.DataFrame(columns)
