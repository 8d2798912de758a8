"""One round trip to a chat service, in terms that all services share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from aiag.models.calls import Message, Usage
from aiag.models.text import after_thought, mended

TOP_TOKENS = 20


@dataclass(frozen=True)
class Query:
    messages: tuple[Message, ...]
    max_tokens: int
    seed: int
    temperature: float | None = None
    schema: dict[str, Any] | None = None
    logprobs: bool = False
    retry: bool = False
    effort: str | None = None

    def adding(self, instruction: str) -> Self:
        """The same query, with a closing paragraph from the user."""
        *earlier, last = self.messages
        if last.role == "user":
            instruction = f"{last.content}\n\n{instruction}"
        else:
            earlier.append(last)
        return replace(self, messages=(*earlier, Message(role="user", content=instruction)))


class Token(NamedTuple):
    """A token that the model wrote, and the log-probabilities of the likeliest in its place."""

    text: str
    top: Sequence[tuple[str, float | None]]


@dataclass(frozen=True)
class Completion:
    text: str
    usage: Usage
    tokens: Sequence[Token] = ()
    cut_off: bool = False
    refusal: str | None = None
    thought_apart: bool = False
    """The model reasoned, and the service kept that out of `text`, but perhaps not `tokens`."""
    concessions: tuple[str, ...] = ()
    """What was given up, of what the caller asked for, to have the query accepted."""

    @property
    def answer(self) -> str:
        return mended(after_thought(self.text) or "")

    @property
    def has_thought(self) -> bool:
        """A service that hides its model's thoughts shows nothing of a reply cut off in one."""
        text = self.text.strip()
        return self.thought_apart or not text or after_thought(text) != text

    @property
    def problem(self) -> str | None:
        if self.refusal:
            return f"the service declined to answer: {mended(self.refusal)}"
        if self.cut_off:
            where = "" if self.answer else " inside a thought"
            return f"the reply was cut off{where}; raise max_tokens"
        if after_thought(self.text) is None:
            return "the reply ended inside a thought"
        return None if self.answer else "the reply is empty"


Complete = Callable[[Query], Awaitable[Completion]]
