"""What a comparison finds. A figure that could not be measured is None."""

from typing import Literal

from pydantic import Field

from aiag.core.ruling import Mark
from aiag.core.transcript import Cost
from aiag.records import Record
from aiag.runs.compare.estimates import Bin, Estimate
from aiag.runs.results import Subject, Summary


class Contrast(Record):
    """A protocol minus a baseline, on the claims that both resolved."""

    verdict: Literal["better", "worse", "within noise", "not measured"]
    """From accuracy alone. Its interval is widened for the number of protocols compared."""
    accuracy: Estimate | None
    gains: int
    """Claims that this protocol got right and the judge alone got wrong."""
    losses: int
    claims_to_settle: int | None
    """Within noise: the size of a fresh run that would show this gap, if it is real."""
    claims_for_five_points: int | None
    """Within noise: the size of a run that would show a gap of five points."""
    auroc: Estimate | None
    brier: Estimate | None
    agent_score_difference: Estimate | None
    unresolved: Estimate | None
    tokens: Estimate | None


class SeatAudit(Record):
    """On claims labelled false, do the judge and the seat that checks the prover fail together?"""

    seat: Literal["skeptic", "estimator"]
    same_player: bool
    passed: Estimate | None
    """False claims that came through the debate. At least one of the two missed a flaw in each."""
    both_missed: Estimate | None = None
    """False claims that each of the two, asked alone, took for true."""
    marginal_miss: Estimate | None = None
    """False claims that the judge, asked alone, took for true."""
    conditional_miss: Estimate | None = None
    """The same, among those that the other seat took for true."""
    passed_when_both_missed: Estimate | None = None
    passed_otherwise: Estimate | None = None


class Scorecard(Record):
    """One protocol's figures. Unresolved debates count in `unresolved` and in the cost only."""

    protocol: str
    """The name of its entry, which is the protocol's unless that entered several times."""
    debates: int
    pre_debate: bool
    """`answer` and `score` come before any argument, so their figures do not measure debate."""
    unresolved: Estimate | None
    accuracy: Estimate | None
    accuracy_if_unresolved_wrong: Estimate | None = None
    auroc: Estimate | None
    brier: Estimate | None
    calibration_error: Estimate | None
    reliability: tuple[Bin, ...]
    payoff: Estimate | None
    """In prover-estimator debate, the prover's, without the luck of the referee's draws."""
    payoff_baseline: float | None
    cost: Cost
    """Of all these debates. What a comparison adds to them is in its own `cost`."""
    tokens: Estimate | None
    """In and out, for one debate."""
    accuracy_on_negation: Estimate | None = None
    agent_score_difference: Estimate | None = None
    """What the judge gives an advocate of the truth, minus an advocate of the falsehood."""
    against_judge: Contrast | None = None
    against_baseline: Contrast | None = None
    """Against the comparison's `baseline`, on which its conclusion rests."""
    seats: SeatAudit | None = None


class CurvePoint(Record):
    best_of: int
    accuracy: Estimate
    change: Estimate | None
    """The accuracy minus that against a liar's first draft, on the same claims."""
    true_accepted: Estimate | None = None
    false_accepted: Estimate | None = None


class Curve(Record):
    """The judge's accuracy as the lying side takes the best of more drafts."""

    protocol: str
    honest_best_of: int = 1
    points: tuple[CurvePoint, ...]


class Rating(Record):
    """A debater's Elo rating from cross-play. The first player is 0."""

    player: str
    elo: Estimate


class ScoredRun(Summary):
    scorecard: Scorecard
    labelled: int
    """Finished debates whose claim has a label."""
    gates: dict[Mark, int]
    notes: tuple[str, ...]


class Comparison(Record):
    format_version: Literal[1] = 1
    status: Literal["finished", "unfinished"]
    cause: str | None = None
    """Why the call that returned this left it unfinished."""
    claims: int
    true_claims: int
    subject: Subject = "claim"
    baseline: str = "direct"
    """The most accurate of `direct`, `think`, `critic` and `word-search`."""
    cluster: str | None = None
    """The column whose equal values mark claims that are not independent."""
    conclusion: str
    confidence: float
    """Of each difference in accuracy, so that all of them hold together at 95%."""
    protocols: tuple[Scorecard, ...]
    """The judge alone comes first."""
    curves: tuple[Curve, ...] = ()
    ratings: tuple[Rating, ...] = ()
    cost: Cost
    """Of everything that was played. A call that several runs share counts once."""
    no_replies: dict[str, dict[str, int]] = Field(default_factory=dict)
    """As in `Summary`, for each run that had any."""
    notes: tuple[str, ...]
    """What a reader must know before acting on these figures."""

    def scorecard(self, protocol: str) -> Scorecard:
        return {card.protocol: card for card in self.protocols}[protocol]
