"""Keep a prompt from being cut in silence, with no tokenizer at hand."""

import re
from collections.abc import Sequence

from aiag.errors import InputError
from aiag.models.calls import Message

# About a token each, erring high: a few letters, a digit, a sign, a line break.
_PIECE = re.compile(r"[A-Za-z]{1,6}|[\u00c0-\u07ff]{1,2}|\S|\n")
_TOKENS_PER_TURN = 5
# No server has a context this small, so a lower count is not the mark of a cut.
_SMALLEST_CONTEXT = 500
_ADVICE = "shorten the text, or give the model a longer context"


def check_before(messages: Sequence[Message], limit: int | None, name: str) -> None:
    if limit is None:
        return
    tokens = sum(len(_PIECE.findall(message.content)) + _TOKENS_PER_TURN for message in messages)
    if tokens > limit:
        raise InputError(
            f"the prompt has about {tokens:,} tokens, and the prompt_limit of {name} is "
            f"{limit:,}: {_ADVICE}"
        )


def check_after(messages: Sequence[Message], read: int, limit: int | None, name: str) -> None:
    """`read` is the server's own count of the prompt's tokens."""
    if limit is not None and read >= limit:
        raise InputError(
            f"the prompt has {read:,} tokens or more, and the prompt_limit of {name} is "
            f"{limit:,}: {_ADVICE}"
        )
    if _SMALLEST_CONTEXT <= read < (words := sum(len(m.content.split()) for m in messages)):
        raise InputError(
            f"{name} cut the prompt: it read {read:,} tokens of {words:,} words; {_ADVICE}"
        )
