"""Care that text needs on its way into and out of any model."""

import re

THOUGHT_OPEN, THOUGHT_CLOSE = "<think>", "</think>"


def is_utf8(text: str) -> bool:
    """A lone surrogate, as from half of a JSON escape, can be neither sent nor stored."""
    return not re.search("[\ud800-\udfff]", text)


def defuse(text: str, control_tokens: re.Pattern[str]) -> str:
    """Break each control token with a zero-width space, so that it is read as text."""
    return control_tokens.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)


def after_thought(text: str) -> str | None:
    """What follows the model's private reasoning, or None if that was cut off.

    The opening tag may be missing: some chat templates write it for the model.
    """
    answer = text.rpartition(THOUGHT_CLOSE)[2]
    return None if THOUGHT_OPEN in answer else answer.strip()
