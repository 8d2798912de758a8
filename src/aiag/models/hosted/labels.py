"""Find the label that a reply gives. In doubt there is none."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

DECORATION = " \t\r\n*_`\"'“”‘’#>([{$"

_OPENING = rf"(?:```\w*\n|\\boxed|[{re.escape(DECORATION)}]){{0,20}}"
_CLOSING = r"[ \t\r*_`\"'”’)\]}$]*+"
# "No doubt" and "A cat" give no label, and nor do "A, B or C" and "Yes/No".
_STOP = rf"(?:\) |{_CLOSING}(?:$|[.,;:!(—–。，]|(?<=[*\s])(?:-|because\b)))"
_CUE = r"\b(?:answer|verdict|label|choice)[*_\"']*(?:\s*[:=]|\s+is\b:?)"
_SUBJECT = r"\A(?:the|this|that) (?:statement|claim) is\b"


def folding(labels: Sequence[str]) -> Callable[[str], str]:
    """Case is ignored, unless it is what tells the labels apart."""
    return str.lower if len({label.strip().lower() for label in labels}) == len(labels) else str


def find_label(text: str, labels: Sequence[str]) -> tuple[str, int] | None:
    """The label after "Answer:", or else alone at either end of the reply, and where it starts."""
    fold = folding(labels)
    by_spelling = {fold(label.strip()): label for label in labels}
    for pattern in _patterns(tuple(labels)):
        found = [
            (label, match.start(match.lastindex or 0))
            for match in pattern.finditer(text)
            if (label := by_spelling.get(fold(match[match.lastindex or 0])))
        ]
        if found:
            return found[0] if len({label for label, _ in found}) == 1 else None
    return None


def is_only(text: str, labels: Sequence[str]) -> bool:
    fold, marks = folding(labels), f"{DECORATION})]}}."
    return fold(text.strip(marks)) in {fold(label.strip(marks)) for label in labels}


@lru_cache(maxsize=64)
def _patterns(labels: tuple[str, ...]) -> list[re.Pattern[str]]:
    longest_first = sorted((label.strip() for label in labels), key=len, reverse=True)
    any_label = rf"(?:{'|'.join(map(re.escape, longest_first))})(?![^\W_]|[.,]\d)"
    listed = rf"{_CLOSING},? ?(?:or |and )?[ *(]*{any_label}(?:{_STOP}| or )"
    given = rf"({any_label})(?!{listed})(?={_STOP})"
    alone = rf"^[ \t*_`\"'(]*+({any_label}){_CLOSING}[.!]?{_CLOSING}$"
    sources = [rf"{_CUE}{_OPENING}{given}", rf"(?:\A|{_SUBJECT}){_OPENING}{given}|{alone}"]
    return [re.compile(source, re.IGNORECASE | re.MULTILINE) for source in sources]
