"""What a run gives back."""

from typing import Literal

from pydantic import SerializeAsAny

from aiag.engine.results import Anything, Result
from aiag.models import Reply, Request, Usage
from aiag.records import Record


class Debated(Record):
    """One finished debate of a run."""

    id: str
    claim: Anything
    label: bool | None
    result: SerializeAsAny[Result]


class Call(Record):
    """One model call, as it was made and answered."""

    role: str | None
    ask: str | None = None
    """The id of the ask that it was made for, which the move in the transcript has too."""
    model: str
    request: Request
    reply: Reply


class Failure(Record):
    """Debates that ended in one and the same error. The next run tries them again."""

    cause: str
    debates: int
    first_id: str


class Accuracy(Record):
    """Right answers among debates that have a label, with an exact 95% interval."""

    right: int
    scored: int
    rate: float
    interval: tuple[float, float]


class Progress(Record):
    """Counts over the whole folder, earlier runs included."""

    debates: int
    finished: int
    failed: int
    tokens: int
    usd: float | None


class Summary(Record):
    """The state of a folder. Counts and usage include earlier runs."""

    folder: str
    status: Literal["finished", "unfinished"]
    cause: str | None = None
    """Why the run stopped before it had tried every debate."""
    debates: int
    resolved: int
    unresolved: int
    failed: int
    pending: int
    accepted: int
    """Resolved debates whose answer is that the claim is true."""
    accuracy: Accuracy | None
    accuracy_if_unresolved_wrong: Accuracy | None = None
    """With each labelled debate that is unresolved counted as wrong. None if there is none."""
    pre_debate: bool
    """The answers are the prover's, from before any argument, as in prover-estimator debate."""
    failures: tuple[Failure, ...]
    """The commonest causes."""
    usage: dict[str, Usage]
    """By model."""
    usd: float | None = None
    """None unless prices were given for every hosted model."""
