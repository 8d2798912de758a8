"""One round trip to a chat service, in terms that all services share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from aiag.errors import AiagError, PromptTooLongError
from aiag.models.calls import Message, NoReplyError, Usage
from aiag.models.text import after_thought, replace_surrogates

TOP_TOKENS = 20

Stop = Literal["finished", "truncated", "filtered", "context full", "unknown"]
_STOP_REASONS: dict[Stop, tuple[str, ...]] = {
    "finished": ("stop", "eos", "eos_token", "end_turn", "stop_sequence"),
    "truncated": ("length", "max_tokens"),
    "filtered": ("content_filter", "refusal", "safety", "recitation", "prohibited_content"),
    "context full": ("model_length", "model_context_window_exceeded"),
}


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

    def with_instruction(self, instruction: str) -> Self:
        """Return the same query with a closing paragraph from the user."""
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
    stop_reason: str
    """In the service's words. What follows a colon is detail, as in `content_filter: SAFETY`."""
    tokens: Sequence[Token] = ()
    hidden_thought: bool = False
    """The model reasoned, and the service kept that out of `text`, but perhaps not `tokens`."""
    fallbacks: tuple[str, ...] = ()
    """What the caller asked for and the service refused."""

    @cached_property
    def stop(self) -> Stop:
        reason = self.stop_reason.lower().partition(":")[0]
        return next((stop for stop, words in _STOP_REASONS.items() if reason in words), "unknown")

    @property
    def is_truncated(self) -> bool:
        return self.stop == "truncated"

    @cached_property
    def answer(self) -> str:
        return replace_surrogates(after_thought(self.text) or "")

    @property
    def has_thought(self) -> bool:
        """A service that hides its model's thoughts shows nothing of a reply cut off in one."""
        text = self.text.strip()
        return self.hidden_thought or not text or after_thought(text) != text

    @property
    def may_be_transient(self) -> bool:
        """Whether it looks like an outage, so that the same request is worth another try."""
        return self.stop == "unknown" or (self.stop == "finished" and not self.answer)

    def failure(self, model: str) -> AiagError | None:
        """Return an error if the service withheld the model's reply. That is no player's move."""
        if self.stop == "context full":
            return PromptTooLongError(f"the prompt is too long for {model}: its context is full")
        if self.stop == "filtered":
            return NoReplyError(f"the reply of {model} was filtered ({self.stop_reason})")
        if self.stop == "unknown":
            reason = f"the unknown stop reason {self.stop_reason}"
            return NoReplyError(f"the reply of {model} broke off, with {reason}")
        if self.answer:
            return None
        if self.is_truncated:
            return NoReplyError(f"{model} was cut off before it answered: raise max_tokens")
        state = "ended inside a thought" if after_thought(self.text) is None else "was empty"
        return NoReplyError(f"the reply of {model} {state}")


Complete = Callable[[Query], Awaitable[Completion]]
