"""Errors that users are meant to read. The command line prints each as one line."""

from importlib.util import find_spec


class AiagError(Exception):
    """A failure with a known cause, which the message names."""

    exit_status = 3


class InputError(AiagError, ValueError):
    """Bad usage or bad input."""

    exit_status = 2


class NoAnswerError(AiagError):
    """The input was fine, but no answer could be had: no network, memory, quota or server."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Name the command that adds an optional dependency, before its import can fail."""
    if not all(find_spec(module) for module in modules):
        raise InputError(
            f"{purpose} needs the '{extra}' extra. "
            f'Add it from the aiag checkout: pip install ".[{extra}]"'
        )
