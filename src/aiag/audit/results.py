"""The records of an audit. Each `..._interval` is two-sided, at 95%.

A figure that is undefined is None. A correlation's interval extends Gaffke's bound, and is checked
only by simulation. Pairs are ranked by its lower end.
"""

from aiag.audit.certificate import Certificate, TrackRecord
from aiag.audit.intervals import Interval
from aiag.records import Record

OpenInterval = tuple[float, float | None]  # An upper end of None stands for no limit.


class Member(Record):
    name: str
    family: str | None
    errors: int
    error_rate: float
    error_rate_interval: Interval
    unscored: int


class Pair(Record):
    """How often `second` missed: where `first` missed (conditional), and overall (marginal).

    They have `too_little_data` if `first` has under 10 misses.
    """

    first: str
    second: str
    first_missed: int
    both_missed: int
    conditional_miss: float | None
    conditional_miss_interval: Interval | None
    marginal_miss: float
    marginal_miss_interval: Interval
    correlation: float | None
    correlation_interval: Interval | None
    fisher_p: float
    too_little_data: bool


class Dependence(Record):
    """The vote decided `items`. The members' figures rest on those that were `scored_by_all`."""

    items: int
    scored_by_all: int
    too_little_data: bool
    error_rate: float
    error_rate_interval: Interval
    correlation: float | None
    correlation_interval: Interval | None
    effective_votes: float | None
    effective_votes_interval: OpenInterval | None


class VoteFailures(Record):
    """How often the vote fails. A tie fails. Certified figures are upper limits.

    `independent` is Poisson-binomial, from each agent's own rate. Its interval moves every agent's
    rate in proportion, to each end of the interval of their mean.
    """

    failures: int
    observed: float
    observed_interval: Interval
    independent: float
    independent_interval: Interval
    certified: float


class Majority(VoteFailures):
    """`false_pass` is its record on the bad items, and `false_fail` on the good ones.

    `chernoff` is (4e(1 - e))^(n/2) for n agents of mean error rate e. `ceiling_certified` is the
    ceiling over intervals for e and the chance that two agents both err, each at half the allowed
    error. `cantelli_limit` is for an endless panel, and no bound on a finite one.
    """

    chernoff: float | None
    ceiling: float
    ceiling_certified: float
    cantelli_limit: float | None
    false_pass: TrackRecord | None
    false_fail: TrackRecord | None


class AllDraws(Record):
    """The vote's `failures` on each draw in turn, and its record over all of them.

    Each item adds the share of its draws that fail, and the sum is rounded up. An agent with fewer
    draws repeats its first.
    """

    failures: tuple[int, ...]
    observed: float
    overall: TrackRecord
    false_pass: TrackRecord | None
    false_fail: TrackRecord | None


class CommonestAnswer(Record):
    """How often it would be wrong to give this answer on every item.

    If the vote is no better, a gate checks the other items as it does bad ones.
    """

    answer: str
    error_rate: float
    error_rate_interval: Interval


class PassRate(Record):
    """How often the truth is `answer`. `worth` is the effective sample size.

    The interval is Clopper-Pearson's for that many labels.
    """

    answer: str
    estimate: float
    estimate_interval: Interval
    labels: int
    unlabelled: int
    worth: float
    labels_alone: float
    labels_alone_interval: Interval
    judges: float


class OrderEffect(Record):
    """How often the verdict `flips` with the order. With no bias, `picks_first` is a half."""

    agent: str
    items: int
    flips: float
    flips_interval: Interval
    picks_first: float | None
    picks_first_interval: Interval | None


class PairAgreement(Record):
    first: str
    second: str
    items: int
    agreement: float
    agreement_interval: Interval
    kappa: float | None
    near_duplicates: bool


class Agreement(Record):
    conclusion: str
    items: int
    agents: tuple[str, ...]
    unanimous: float | None
    unanimous_interval: Interval | None
    pairs: tuple[PairAgreement, ...]
    orders: tuple[OrderEffect, ...]
    sources: tuple[str, ...]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]


class Plurality(Record):
    """How often the most common answer is wrong, with ties drawn at random."""

    observed: float
    observed_interval: Interval


class BestMember(Record):
    """`difference` is the majority's failure rate minus this member's error rate.

    The lower end of its interval allows for having picked the best of the members.
    """

    name: str
    error_rate: float
    error_rate_interval: Interval
    difference: float
    difference_interval: Interval


class IfIndependent(Record):
    """The range in which members that erred alone would score, on this many items."""

    correlation_interval: Interval
    effective_votes_interval: OpenInterval


class PanelSize(Record):
    votes: int
    observed: float | None = None
    observed_interval: Interval | None = None
    independent: float | None = None
    ceiling: float | None
    ceiling_certified: float | None


class Slice(Dependence, VoteFailures):
    """The vote on one group's items, or among one family's `agents`."""

    name: str
    agents: tuple[str, ...]


class MissedByAll(Record):
    count: int
    share: float
    share_interval: Interval
    items: tuple[str, ...]


class ReasonOverlap(Record):
    """The mean overlap in words (Jaccard) between the reasons of an item's wrong draws."""

    items: int
    overlap: float
    overlap_interval: Interval


class Repeats(Record):
    """One agent's items with several draws. `slip_share` is the share of slips among errors."""

    agent: str
    items: int
    draws: int
    clean: int
    slips: int
    gaps: int
    slip_share: float | None
    slip_share_interval: Interval | None
    slip_reasons: ReasonOverlap | None
    gap_reasons: ReasonOverlap | None


class Catches(Record):
    """Catch rates of two configurations. `difference` is the second minus the first."""

    name: str
    items: int
    difference: float
    difference_interval: Interval
    first: float
    first_interval: Interval
    second: float
    second_interval: Interval
    too_little_data: bool


class CatchComparison(Record):
    first: tuple[str, ...]
    second: tuple[str, ...]
    rule: str
    left_out: int
    overall: Catches
    groups: tuple[Catches, ...]


class GateCheck(Record):
    """Against a baseline, the rates' one-sided Fisher tests share the allowed error."""

    name: str
    passed: bool
    finding: str


class AuditGate(Record):
    """Whether all `checks` passed. The first is whether `limit` is within `max_failure`.

    That would take `more_items` if none of them failed, or `more_items_at_observed_rate`. Either
    is None where no number would do.
    """

    max_failure: float | None
    votes: int
    limit: float
    passed: bool
    more_items: int | None = None
    more_items_at_observed_rate: int | None = None
    checks: tuple[GateCheck, ...] = ()


class Audit(Dependence):
    """The items `left_out` are `undecided`, as under half of the agents voted, or unlabelled."""

    conclusion: str
    left_out: int
    undecided: int
    agents: tuple[str, ...]
    confidence: float
    if_independent: IfIndependent | None
    majority: Majority
    all_draws: AllDraws | None
    commonest_answer: CommonestAnswer | None
    pass_rate: PassRate | None
    orders: tuple[OrderEffect, ...]
    plurality: Plurality | None
    best_member: BestMember
    gate: AuditGate | None
    comparison: CatchComparison | None
    members: tuple[Member, ...]
    pairs: tuple[Pair, ...]
    sizes: tuple[PanelSize, ...]
    groups: tuple[Slice, ...]
    families: tuple[Slice, ...]
    repeats: tuple[Repeats, ...]
    missed_by_all: MissedByAll
    sources: tuple[str, ...]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def certificate(self, labelled_by: str | None = None) -> Certificate:
        """The record that a gate decides on: that of all draws."""
        first = TrackRecord.of(self.majority.failures, self.items, self.confidence)
        vote = self.all_draws or self.majority
        return Certificate(
            agents=self.agents,
            confidence=self.confidence,
            overall=self.all_draws.overall if self.all_draws else first,
            false_pass=vote.false_pass,
            false_fail=vote.false_fail,
            labelled_by=labelled_by,
            sources=self.sources,
        )
