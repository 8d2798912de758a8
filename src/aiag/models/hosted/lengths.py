"""Keep a prompt from being cut in silence, with no tokenizer at hand."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from aiag.errors import PromptTooLongError
from aiag.models.calls import Message, Usage
from aiag.models.hosted.completions import Complete, Query
from aiag.models.settings import Settings

# About a token each. The first errs high, and the second low.
_SHORT_PIECE = re.compile(r"[A-Za-z]{1,6}|[\u00c0-\u07ff]{1,2}|\S|\n")
_LONG_PIECE = re.compile(r"[^\n\w]?[A-Za-z_]{1,16}| ?[^\W\d]{1,5}|\d{1,3}| ?[^\s\w]{1,16}\n*|\s+")
_TOKENS_PER_TURN = 5
_SMALLEST_CONTEXT = 500
_PADDING, _SHORT_PADDING = 64, 4
_ADVICE = "shorten the text, or give the model a longer context"


def check_estimate(messages: Sequence[Message], settings: Settings) -> None:
    if settings.prompt_limit and (tokens := _count(_SHORT_PIECE, messages)) > settings.prompt_limit:
        raise _over_the_limit(f"about {tokens:,} tokens", settings)


def check_count(read: int, settings: Settings) -> None:
    """`read` is the server's own count of the prompt's tokens."""
    if settings.prompt_limit and read >= settings.prompt_limit:
        raise _over_the_limit(f"{read:,} tokens or more", settings)


async def check_read_whole(model: str, query: Query, read: int, send: Complete) -> Usage:
    """Where the server's count looks like a cut, pad the prompt and see whether the count grows.

    Ollama drops whole turns from the start, and then tokens. So the first turn gets most of the
    padding, and the last a little, which tells a dropped turn from a count that is made up.
    Returns what the check cost.
    """
    if not _looks_cut(query.messages, read):
        return Usage()
    messages = list(query.messages)
    first = next((at for at, message in enumerate(messages) if message.role != "system"), 0)
    for at, words in ((first, _PADDING), (-1, _SHORT_PADDING)):
        messages[at] = messages[at].with_content(messages[at].content + " word" * words)
    padded = await send(replace(query, messages=tuple(messages), max_tokens=16))
    growth = padded.usage.input_tokens - read
    has_no_count = not padded.usage.input_tokens or (read < _SMALLEST_CONTEXT and not growth)
    if not has_no_count and not _PADDING / 2 <= growth <= _PADDING * 4:
        raise PromptTooLongError(f"{model} cut the prompt, and read {read:,} tokens: {_ADVICE}")
    return padded.usage


def _looks_cut(messages: Sequence[Message], read: int) -> bool:
    """Whether the count is too low for the text, or is a round number, as a context's size is."""
    if read < _SMALLEST_CONTEXT:
        has_turns = sum(message.role != "system" for message in messages) > 1
        return read > 0 and has_turns and _count(_LONG_PIECE, messages) > 2 * _SMALLEST_CONTEXT
    size = sum(len(message.content) for message in messages)
    if any((read + 3) % step <= 6 for step in (1024, 1000)):
        return read < max(_count(_SHORT_PIECE, messages), size / 3)
    return read < size / 4 and read < _count(_LONG_PIECE, messages)


def _count(piece: re.Pattern[str], messages: Sequence[Message]) -> int:
    return sum(_pieces(piece, message.content) + _TOKENS_PER_TURN for message in messages)


@lru_cache(maxsize=64)  # Most turns are examples, the same in every prompt.
def _pieces(piece: re.Pattern[str], text: str) -> int:
    return len(piece.findall(text))


def _over_the_limit(length: str, settings: Settings) -> PromptTooLongError:
    limit = f"the prompt_limit of {settings.model} is {settings.prompt_limit:,}"
    return PromptTooLongError(f"the prompt has {length}, and {limit}: {_ADVICE}")
