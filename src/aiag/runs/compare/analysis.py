"""Turn the results of several entries on the same claims into a comparison."""

from collections.abc import Mapping
from itertools import groupby
from types import MappingProxyType

from aiag.runs.compare import cross_play, grid, scoring, wording
from aiag.runs.compare.estimates import ALPHA
from aiag.runs.compare.results import Comparison, Scorecard
from aiag.runs.compare.scoring import INFORMED, JUDGE_ALONE, SIMPLE, THINK, Arm, Key
from aiag.runs.compare.seats import audit_seats


def analyse(
    every: Mapping[str, Arm],
    key: Key,
    planned: int = 0,
    cells: Mapping[str, grid.Cell] = MappingProxyType({}),
) -> Comparison:
    """`planned` is the number of debates in the finished comparison. A cell gets no scorecard."""
    arms = {entry: arm for entry, arm in every.items() if _is_ranked(entry, cells)}
    curves = tuple(grid.curves(every, cells, key))
    credits = {entry: scoring.credits(arm, key) for entry, arm in arms.items()}
    rivals = [entry for entry in arms if entry not in (*SIMPLE, INFORMED)]
    simple = [entry for entry in SIMPLE if entry in arms] if rivals else [JUDGE_ALONE]
    baseline = max(
        simple,
        key=lambda entry: sum(scoring.differences(credits[entry], credits[JUDGE_ALONE]).values()),
    )
    # Bonferroni's correction. The data choose the baseline, so it allows for each of them.
    alpha = ALPHA / max(len(rivals) * len(simple), 1)
    cards = {entry: _scorecard(entry, arms, key, alpha) for entry in arms}
    for entry in rivals or arms.keys() & {THINK}:
        against = cards[entry].against_judge
        if baseline != JUDGE_ALONE:
            against = scoring.contrast(arms[entry], arms[baseline], key, alpha)
        cards[entry] = cards[entry].model_copy(update={"against_baseline": against})
    played = [each for arm in every.values() for run in vars(arm).values() for each in run.values()]
    is_finished = len(played) >= planned
    notes = [
        *wording.notes([*cards.values()], key, alpha),
        *[wording.NO_THINKING] * (THINK not in arms),
        *[wording.NO_LIAR] * (bool(rivals) and not cells),
    ]
    uneven = {entry: bool(arm.swapped) for entry, arm in arms.items() if _is_dealt(arm, key)}
    notes += [wording.dealt(*each) for each in uneven.items() if is_finished]
    headline_curves = [next(each) for _, each in groupby(curves, lambda curve: curve.protocol)]
    return Comparison(
        status="finished" if is_finished else "unfinished",
        claims=len(key.labels),
        true_claims=0 if key.on_questions else sum(key.labels.values()),
        subject=key.subject,
        baseline=baseline,
        cluster=key.cluster,
        conclusion=" ".join(
            [
                wording.conclusion(cards, baseline, credits, key),
                *map(wording.curve, headline_curves),
            ]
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


def _is_ranked(entry: str, cells: Mapping[str, grid.Cell]) -> bool:
    return entry not in cells or cells[entry].protocol == entry
