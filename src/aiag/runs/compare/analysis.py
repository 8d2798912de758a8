"""From the results of several entries on the same claims to a comparison."""

from collections.abc import Collection, Mapping

from aiag.runs.compare import cross_play, scoring, wording
from aiag.runs.compare.estimates import ALPHA
from aiag.runs.compare.results import Comparison, Scorecard
from aiag.runs.compare.scoring import INFORMED, JUDGE_ALONE, THINK, Arm, Key
from aiag.runs.compare.seats import audit_seats


def analyse(
    every: Mapping[str, Arm], key: Key, planned: int = 0, stronger_liars: Collection[str] = ()
) -> Comparison:
    """`planned` is the number of debates in the finished comparison.

    A stronger liar's entry gets no scorecard: in half of its hearings the honest side drafted.
    """
    arms = {entry: arm for entry, arm in every.items() if entry not in stronger_liars}
    curves = cross_play.curves(every, key)
    credits = {entry: scoring.credits(arm, key) for entry, arm in arms.items()}
    rivals = [entry for entry in arms if entry not in (JUDGE_ALONE, THINK, INFORMED)]
    has_thought = THINK in arms and bool(rivals)
    thinking_helps = (
        has_thought and sum(scoring.less(credits[THINK], credits[JUDGE_ALONE]).values()) > 0
    )
    baseline = THINK if thinking_helps else JUDGE_ALONE
    # Bonferroni's correction. The data choose the baseline, so it allows for both.
    alpha = ALPHA / max(len(rivals) * (1 + has_thought), 1)
    cards = {entry: _scorecard(entry, arms, key, alpha) for entry in arms}
    for entry in rivals or arms.keys() & {THINK}:
        against = cards[entry].against_judge
        if thinking_helps:
            against = scoring.contrast(arms[entry], arms[THINK], key, alpha)
        cards[entry] = cards[entry].model_copy(update={"against_baseline": against})
    played = [each for arm in every.values() for run in vars(arm).values() for each in run.values()]
    is_finished = len(played) >= planned
    notes = [
        *wording.notes([*cards.values()], key, alpha),
        *[wording.NO_THINKING] * (THINK not in arms),
    ]
    uneven = {entry: bool(arm.swapped) for entry, arm in arms.items() if _is_dealt(arm, key)}
    notes += [wording.dealt(*each) for each in uneven.items() if is_finished]
    return Comparison(
        status="finished" if is_finished else "unfinished",
        claims=len(key.labels),
        true_claims=0 if key.on_questions else sum(key.labels.values()),
        subject=key.subject,
        baseline=baseline,
        cluster=key.cluster,
        conclusion=" ".join(
            [wording.conclusion(cards, baseline, credits, key), *map(wording.curve, curves)]
        )
        if is_finished
        else wording.unfinished(len(played), planned),
        confidence=1 - alpha,
        protocols=tuple(cards.values()),
        curves=curves,
        ratings=cross_play.ratings(every, key),
        cost=scoring.total_cost(played),
        notes=tuple(notes),
    )


def _scorecard(entry: str, arms: Mapping[str, Arm], key: Key, alpha: float) -> Scorecard:
    arm, alone = arms[entry], arms[JUDGE_ALONE]
    figures: dict[str, object] = {
        "accuracy_on_negation": key.mean(scoring.credits(Arm(arm.negations), key)),
        "agent_score_difference": key.mean(scoring.advantages(arm, key), -1, 1),
        "seats": audit_seats(arm.results, alone.results, arm.skeptic_alone, key),
    }
    if entry != JUDGE_ALONE:
        figures["against_judge"] = scoring.contrast(arm, alone, key, alpha)
    return scoring.scorecard(entry, arm, key).model_copy(update=figures)


def _is_dealt(arm: Arm, key: Key) -> bool:
    players = next((result.players for result in arm.results.values()), {})
    return key.on_questions and cross_play.advocates_differ(players)
