"""An exact checker of arithmetic. It parses text, and never runs it."""

from collections.abc import Sequence

from aiag.core.ruling import Ruling
from aiag.exhibits.arithmetic.reading import Reader


def compute(text: str, earlier: Sequence[str] = (), context: str | None = None) -> Ruling | None:
    """Rule 1 or 0 with the reason, or return None where arithmetic does not settle the text."""
    reader = Reader(context)
    for step in earlier:  # They may define names.
        reader.read(step)
    return reader.read(text)
