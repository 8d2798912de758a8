"""Errors that users are meant to read. The command line prints each as one line."""

from importlib.util import find_spec


class AiagError(Exception):
    """A failure with a known cause, which the message names."""

    exit_status = 3


class InputError(AiagError, ValueError):
    """Bad usage or bad input."""

    exit_status = 2


class PromptTooLongError(InputError):
    """The model cannot read so much at once."""


class NoAnswerError(AiagError):
    """The input was fine, but no answer could be had: no network, memory, quota or server."""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Name the command that adds an optional dependency, before its import can fail."""
    if all(find_spec(module) for module in modules):
        return
    advice = f'Add it in the aiag checkout with `pip install ".[{extra}]"`'
    # A wheel or a git URL leaves no checkout, and the name aiag on PyPI is not ours.
    if packages := _requirements(extra):
        advice += f", or anywhere with `pip install {packages}`"
    raise InputError(f"{purpose} needs the '{extra}' extra. {advice}")


def _requirements(extra: str) -> str:
    """What the extra installs, quoted for a shell. Empty if aiag runs without being installed."""
    from importlib.metadata import distributions

    lines = [line for found in distributions(name="aiag") for line in found.requires or ()]
    wanted = [line.partition(";")[0] for line in lines if line.endswith(f"extra == '{extra}'")]
    return " ".join(f'"{requirement}"' for requirement in dict.fromkeys(wanted))
