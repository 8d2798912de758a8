"""What every terminal view shares."""

from rich.console import Console
from rich.text import Text

from aiag.safe_text import printable

__all__ = ["console", "plain", "printable"]


def plain(text: object, style: str = "") -> Text:
    """Show a user's or a model's words as they are, never as markup or an escape sequence."""
    return Text(printable(str(text)), style=style)


def console(*, stderr: bool = False) -> Console:
    """Results go to standard output, progress and errors to standard error."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
