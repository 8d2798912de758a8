"""What a verification found."""

from os import PathLike
from pathlib import Path
from typing import Literal

from aiag.errors import InputError
from aiag.models import Usage
from aiag.records import Record

RESULT_FILE = "result.json"

Interval = tuple[float, float]


class JudgedRow(Record):
    id: str
    question: str
    claimed: str
    skeptic: str | None
    judge: str | None
    """None if the judge gave no ruling."""
    disputed: bool


class AnswerShare(Record):
    answer: str
    claimed: float
    """The share of all rows to which the prover gave this answer."""
    estimate: float | None
    """The share to which the judge would. None before any random row has a ruling."""
    interval: Interval
    """At 95%, wherever the reading stopped."""


class SkepticRecord(Record):
    disputed: int
    unanswered: int
    used: bool
    """False if it disputes most rows, or too few to refute the labels even if it were right."""
    right: int
    judged: int
    """Of so many disputed rows, the judge overruled the prover on `right`."""
    missed: int
    wrong_at_random: int
    """Of so many wrong labels among the random rows, the skeptic did not dispute `missed`."""


class Verification(Record):
    format_version: Literal[1] = 1
    verdict: Literal["upheld", "refuted", "undecided"]
    cause: str | None
    """Why the reading stopped undecided."""
    rulings: int
    wrong: tuple[str, ...]
    """The ids of the rows that the judge overruled."""
    unruled: tuple[str, ...]
    """The ids of those on which it was asked and gave no ruling."""
    rows: int
    missing: int
    """Rows with no label, or one that is not among the answers. Each counts as wrong."""
    tolerance: float
    wrong_share: float | None
    wrong_at_least: float
    wrong_at_most: float
    """Each limit holds with 95% confidence, wherever the reading stopped."""
    random_rows: int
    """How many of the judged rows form a random sample of the table."""
    shares: tuple[AnswerShare, ...]
    skeptic: SkepticRecord | None
    judged: tuple[JudgedRow, ...]
    evidence_for: tuple[float, ...]
    evidence_against: tuple[float, ...]
    """Before any row, and after each. The first to reach 20 decides. Cut off at a million."""
    question: str
    answers: tuple[str, ...]
    players: dict[str, str]
    usage: dict[str, Usage]
    """By model."""
    seed: int
    seed_was_given: bool
    folder: str | None
    unjudged_file: str | None
    warnings: tuple[str, ...]


def read_verification(folder: str | PathLike[str]) -> Verification:
    """Return the latest result of `verify(..., out=folder)`."""
    path = Path(folder) / RESULT_FILE
    try:
        return Verification.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{folder} holds no result of aiag verify.") from None
    except ValueError:
        raise InputError(f"{path} is damaged, or from a later version of aiag.") from None
