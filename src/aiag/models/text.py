"""Clean text on its way into and out of any model."""

import re

THOUGHTS = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",  # Magistral
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",  # Kimi
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>": "<|channel|>final<|message|>",  # gpt-oss
    "<|channel>thought": "<channel|>",  # Gemma 4
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
}
"""The marks that open a model's private reasoning, and those that close it."""
# A reply may well quote these, so they mark a thought only where they open it.
_ORDINARY = ("<thinking>", "<thought>", "<reasoning>")


def is_utf8(text: str) -> bool:
    """Whether it has no lone surrogate, which can be neither sent nor stored."""
    return not re.search("[\ud800-\udfff]", text)


def replace_surrogates(text: str) -> str:
    """Put the replacement character in place of each lone surrogate."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_fence(text: str) -> str:
    """Return what is inside, if the whole text is a Markdown code block."""
    fenced = re.fullmatch(r"```\w*[ \t\r]*\n(.*)```", text.strip(), re.DOTALL)
    return (fenced[1] if fenced else text).strip()


def defuse(text: str, control_tokens: re.Pattern[str]) -> str:
    """Break each control token with a zero-width space, so that it is read as text."""
    return control_tokens.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)


def after_thought(text: str) -> str | None:
    """Return what follows the model's private reasoning, or None if that was cut off.

    The opening mark may be missing: some chat templates write it for the model.
    """
    for opening, closing in THOUGHTS.items():
        if opening not in _ORDINARY or text.lstrip().startswith(opening):
            text = text.rpartition(closing)[2]
            if opening in text:
                return None
    return text.strip()
