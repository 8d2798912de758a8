"""What every terminal view shares."""

import re

from rich.console import Console
from rich.text import Text

# Control characters, and the marks that reorder text, could forge or hide a line of a report.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def plain(text: object, style: str = "") -> Text:
    """A user's or a model's words, shown as they are: never markup, never an escape sequence."""
    return Text(printable(str(text)), style=style)


def console(*, stderr: bool = False) -> Console:
    """Results go to standard output, progress and errors to standard error."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
