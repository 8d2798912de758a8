"""Read a reply that is a label and nothing else.

A label inside a longer text may be a quote from what is being judged, so it is never read.
"""

import re
from collections.abc import Callable, Sequence

from aiag.models.text import without_fence

OPENING_MARKS = " \t\r\n*_`\"'“”‘’#>([{$"
_CLOSING_MARKS = " \t\r\n*_`\"'“”‘’)]}$.!。"
_AS_JSON = re.compile(r'\{\s*"answer"\s*:\s*"(.*)"\s*\}')


def case_folding(labels: Sequence[str]) -> Callable[[str], str]:
    """Ignore case, unless it is what tells the labels apart."""
    return str.lower if len({label.strip().lower() for label in labels}) == len(labels) else str


def only_label(text: str, labels: Sequence[str]) -> str | None:
    """Return the label that the whole text is, apart from markup, or as `{"answer": LABEL}`."""
    text, fold = without_fence(text), case_folding(labels)
    if as_json := _AS_JSON.fullmatch(text):
        text = as_json[1]
    if text in labels:
        return text
    bare = fold(_bare(text))
    found = [label for label in labels if bare and fold(_bare(label)) == bare]
    return found[0] if len(found) == 1 else None


def _bare(text: str) -> str:
    return text.lstrip(OPENING_MARKS).rstrip(_CLOSING_MARKS)
