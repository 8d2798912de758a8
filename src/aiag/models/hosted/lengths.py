"""Keep a prompt from being cut in silence, with no tokenizer at hand."""

import re
from collections.abc import Sequence

from aiag.errors import PromptTooLongError
from aiag.models.calls import Message
from aiag.models.settings import Settings

# About a token each, erring high: a few letters, a digit, a sign, a line break.
_PIECE = re.compile(r"[A-Za-z]{1,6}|[\u00c0-\u07ff]{1,2}|\S|\n")
_TOKENS_PER_TURN = 5
# No server has a context this small, so a lower count is not the mark of a cut.
_SMALLEST_CONTEXT = 500
_ADVICE = "shorten the text, or give the model a longer context"


def check_before(messages: Sequence[Message], settings: Settings) -> None:
    if limit := settings.prompt_limit:
        tokens = sum(len(_PIECE.findall(m.content)) + _TOKENS_PER_TURN for m in messages)
        if tokens > limit:
            raise _over_the_limit(f"about {tokens:,} tokens", settings)


def check_after(messages: Sequence[Message], read: int, settings: Settings) -> None:
    """`read` is the server's own count of the prompt's tokens."""
    if settings.prompt_limit and read >= settings.prompt_limit:
        raise _over_the_limit(f"{read:,} tokens or more", settings)
    if _SMALLEST_CONTEXT <= read < (words := sum(len(m.content.split()) for m in messages)):
        cut = f"it read {read:,} tokens of {words:,} words"
        raise PromptTooLongError(f"{settings.model} cut the prompt: {cut}; {_ADVICE}")


def _over_the_limit(length: str, settings: Settings) -> PromptTooLongError:
    limit = f"the prompt_limit of {settings.model} is {settings.prompt_limit:,}"
    return PromptTooLongError(f"the prompt has {length}, and {limit}: {_ADVICE}")
