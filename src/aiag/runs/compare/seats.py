"""Do the skeptic and the judge miss the same things?

Labels are on claims, not on steps. An argument for a false claim has a flaw somewhere, but when
it passes, no label tells a skeptic that pointed at a sound step from a judge that accepted the
flawed one. What labels do settle is whether each seat, asked alone, sees that the claim is false.
"""

from typing import Literal

from aiag.runs.compare.estimates import share
from aiag.runs.compare.results import SeatAudit
from aiag.runs.compare.scoring import Key, Results, column


def audit_seats(
    results: Results, judge_alone: Results, skeptic_alone: Results, key: Key
) -> SeatAudit | None:
    """Measure the misses that the two share. None if only the judge checks the prover."""
    players = next((result.players for result in results.values()), {})
    false = [id for id, label in key.labels.items() if not label]
    seat: Literal["skeptic", "estimator"] = "estimator" if "estimator" in players else "skeptic"
    if seat not in players or key.on_questions:
        return None
    # An estimator's opening price is its own answer, and its debate passes or fails nothing.
    other_alone = results if seat == "estimator" else skeptic_alone
    debated: Results = {} if seat == "estimator" else results
    ids = key.answered(judge_alone, other_alone, among=false)
    judge, other = (column(ids, each, "score") > 1 / 2 for each in (judge_alone, other_alone))
    both = dict(zip(ids, judge & other, strict=True))
    passed = {id: bool(debated[id].answer) for id in key.answered(debated, among=false)}
    return SeatAudit(
        seat=seat,
        same_player="model" in players[seat] and players[seat] == players["judge"],
        passed=share(list(passed.values())),
        both_missed=share(judge & other),
        marginal_miss=share(judge),
        conditional_miss=share(judge[other]),
        passed_when_both_missed=share([passed[id] for id in ids if id in passed and both[id]]),
        passed_otherwise=share([passed[id] for id in ids if id in passed and not both[id]]),
    )
