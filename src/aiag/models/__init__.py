"""Language models, local and hosted. Nothing here knows of debate."""

from aiag.models.calls import (
    AccessError,
    Choice,
    Message,
    NoReplyError,
    Prompt,
    Reply,
    Request,
    Usage,
)
from aiag.models.lm import LM
from aiag.models.settings import DEFAULT_MODEL, Settings

__all__ = [
    "DEFAULT_MODEL",
    "LM",
    "AccessError",
    "Choice",
    "Message",
    "NoReplyError",
    "Prompt",
    "Reply",
    "Request",
    "Settings",
    "Usage",
]
