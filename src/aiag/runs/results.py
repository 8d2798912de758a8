"""What a run gives back."""

from typing import Any, Literal

from pydantic import Field, SerializeAsAny

from aiag.core.result import Result
from aiag.models import Reply, Request, Usage
from aiag.records import Anything, Record

Subject = Literal["claim", "question", "work", "change"]

NO_REPLY = "no reply"
"""The `method` of a stored call that ended in a `NoReplyError`."""


class Debated(Record):
    """One finished debate of a run."""

    id: str
    claim: Anything
    label: bool | int | None
    """Whether the claim is true, or the index of a question's right candidate."""
    result: SerializeAsAny[Result]
    columns: dict[str, Any] = Field(default_factory=dict)
    """The other columns of its row."""


class Call(Record):
    """One model call, as it was made and answered."""

    role: str | None
    ask: str | None = None
    """The id of the ask that it was made for, which the move in the transcript has too."""
    model: str
    request: Request
    reply: Reply


class Branch(Record):
    """One way to make a move, and what its role then earned. None if no one was paid."""

    completion: str
    """Exactly what the model wrote."""
    reward: float | None


class Fork(Record):
    """Several moves at one ask. The first is the one that was played."""

    ask: str
    role: str
    branches: tuple[Branch, ...]


class Failure(Record):
    """Debates that ended in one and the same error. The next run tries them again."""

    cause: str
    debates: int
    first_id: str


class Accuracy(Record):
    """Right answers among debates that have a label, with an exact 95% interval."""

    right: int | float
    """A consultancy on a question can be partly right."""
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
    """Resolved debates whose answer is that the claim is true. A question has no such answer."""
    accuracy: Accuracy | None
    accuracy_if_unresolved_wrong: Accuracy | None = None
    """With each labelled debate that is unresolved counted as wrong. None if there is none."""
    subject: Subject = "claim"
    pre_debate: bool
    """The answers are the prover's, from before any argument, as in prover-estimator debate."""
    failures: tuple[Failure, ...]
    """The commonest causes."""
    no_replies: dict[str, int] = Field(default_factory=dict)
    """By role, the debates in which its reply was ever empty, filtered or broken off.

    On labelled claims a debater is counted by its side, as "prover (honest)" or "prover (lying)".
    """
    usage: dict[str, Usage]
    """By model."""
    usd: float | None = None
    """None unless prices were given for every hosted model."""
