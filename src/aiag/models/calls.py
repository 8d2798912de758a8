"""What goes to a model and what comes back, whichever back end serves it."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from pydantic import Field

from aiag.errors import NoAnswerError
from aiag.records import Record


class AccessError(NoAnswerError):
    """A missing or refused key, or a spent quota. Every later call would fail too, so stop."""


class NoReplyError(NoAnswerError):
    """A service's reply was empty, filtered or broken off. The player made no move."""


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str

    def with_content(self, content: str) -> "Message":
        return self if content == self.content else Message(role=self.role, content=content)


Prompt = str | Sequence[Message | Mapping[str, str]]


class Request(Record):
    """A choice among `labels` if there are any; else text, held to `json_schema` if given."""

    messages: tuple[Message, ...]
    labels: tuple[str, ...] = ()
    json_schema: dict[str, Any] | None = None
    temperature: float | None = Field(None, ge=0)
    """None leaves it to the back end: greedy locally, the service's default when hosted."""
    max_tokens: int = Field(gt=0)
    seed: int
    retry: bool = False
    """An earlier reply was unusable, so greedy decoding would only repeat it."""


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class Reply(Record):
    """A model's answer, without its thoughts. An unusable one has a `problem`, and a cost too."""

    text: str = ""
    probabilities: dict[str, float] | None = None
    method: str
    """How the answer was obtained, such as `logits` or `generated`."""
    problem: str | None = None
    usage: Usage


class Choice(dict[str, float]):
    """The probability of each label, summing to 1, and the method that gave it."""

    def __init__(self, probabilities: Mapping[str, float], method: str) -> None:
        super().__init__(probabilities)
        self.method = method


class Backend(Protocol):
    async def ask(self, request: Request) -> Reply:
        """Answer on any event loop. Failures that a user can act on are `AiagError`s.

        One that came after requests were sent has their cost in an attribute `usage`.
        """

    def identity(self) -> dict[str, str]:
        """The `engine`, and whatever else beside the settings decides the answers."""

    def close(self) -> None: ...
