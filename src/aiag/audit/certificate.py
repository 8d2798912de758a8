"""Certificates: a panel's measured failure rates, saved for a gate to rely on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from aiag.audit.intervals import check_confidence, clopper_pearson_upper
from aiag.audit.outcomes import UNSCORED, WRONG, Cells
from aiag.audit.stored import Stored
from aiag.errors import InputError
from aiag.migrations import CERTIFICATE
from aiag.records import Record


class TrackRecord(Record):
    """Failures over labelled items, and the upper limit on the failure rate that follows."""

    items: int = Field(ge=0)
    failures: int = Field(ge=0)
    observed: float | None
    certified: float

    @classmethod
    def of(cls, failures: int, items: int, confidence: float = 0.95) -> Self:
        return cls(
            items=items,
            failures=failures,
            observed=failures / items if items else None,
            certified=clopper_pearson_upper(failures, items, confidence),
        )

    @classmethod
    def over_draws(cls, decided: Cells, confidence: float = 0.95) -> Self:
        """Count a vote's failures. Each item adds the share of its draws that fail."""
        draws = (decided != UNSCORED).sum(axis=0)
        shares = (decided == WRONG).sum(axis=0) / draws.clip(1)
        return cls.of(math.ceil(shares.sum() - 1e-9), int(np.count_nonzero(draws)), confidence)


class Certificate(Stored):
    """How often the vote of `agents` failed. It holds for items drawn like those measured.

    A record made on leaves of debates has each seat's fingerprint in `players`, and keeps false
    and true leaves apart, since a liar gains only where a false leaf passes. An audit's
    record has `false_pass` and `false_fail` instead, for a later audit to be compared with.
    """

    migrations = CERTIFICATE

    format: Literal["aiag certificate"] = "aiag certificate"
    version: Literal[3] = 3
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    agents: tuple[str, ...]
    confidence: float = Field(default=0.95, gt=0, lt=1)
    overall: TrackRecord
    false_leaves: TrackRecord | None = None
    true_leaves: TrackRecord | None = None
    false_pass: TrackRecord | None = None
    false_fail: TrackRecord | None = None
    players: dict[str, JsonValue] = Field(default_factory=dict)
    labelled_by: str | None = None
    sources: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _limits_follow_from_counts(self) -> Self:
        for record in (value for _, value in self if isinstance(value, TrackRecord)):
            limit = clopper_pearson_upper(record.failures, record.items, self.confidence)
            if not math.isclose(record.certified, limit, rel_tol=1e-6):
                raise ValueError("a certified limit does not follow from its counts")
        return self

    def fits(self, players: Mapping[str, JsonValue]) -> bool:
        """Whether it was measured with exactly these players. An audit's certificate never is."""
        return bool(self.players) and self.players == dict(players)

    def limit(self, ruling: bool | None = None) -> float:
        """The certified failure rate behind a ruling of true or false, or the worse of the two.

        A ruling of true can only be wrong on a false leaf, so it rests on their record.
        """
        if self.false_leaves is None or self.true_leaves is None:
            return self.overall.certified
        if ruling is None:
            return max(self.false_leaves.certified, self.true_leaves.certified)
        return (self.false_leaves if ruling else self.true_leaves).certified


def certify(
    failed: Iterable[bool],
    *,
    agents: Sequence[str],
    truth: Iterable[bool] | None = None,
    players: Mapping[str, JsonValue] | None = None,
    labelled_by: str | None = None,
    sources: Sequence[str] = (),
    confidence: float = 0.95,
) -> Certificate:
    """Certify a vote from whether it `failed` on each labelled item, and each item's `truth`."""
    check_confidence(confidence)
    failures = [bool(each) for each in failed]
    labels = None if truth is None else [bool(each) for each in truth]
    if labels is not None and len(labels) != len(failures):
        raise InputError(f"There are {len(failures)} outcomes but {len(labels)} labels.")

    def record(side: bool) -> TrackRecord | None:
        kept = [each for each, label in zip(failures, labels or (), strict=False) if label == side]
        return None if labels is None else TrackRecord.of(sum(kept), len(kept), confidence)

    return Certificate(
        agents=tuple(agents),
        confidence=confidence,
        overall=TrackRecord.of(sum(failures), len(failures), confidence),
        false_leaves=record(False),
        true_leaves=record(True),
        players=dict(players or {}),
        labelled_by=labelled_by,
        sources=tuple(sources),
    )
