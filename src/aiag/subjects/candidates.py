"""Show the candidates of a question, and find the one that a label names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase

from aiag.core.subject import Speech, mark_later_lines
from aiag.errors import InputError

LETTERS = ascii_uppercase


def find_candidate(candidates: Sequence[str], label: object) -> int:
    """Return the candidate that a label names: by its index from 0, its letter or its text."""
    text, readings = str(label).strip(), {}
    exact = [at for at, each in enumerate(candidates) if each.strip() == text]
    alike = [at for at, each in enumerate(candidates) if _plain(each) == _plain(text)]
    for at in exact or alike:
        readings[at] = "the text of"
    if (index := whole_number(text)) is not None:
        readings[index] = "the index of"
    if letter := re.fullmatch(r"\(?([A-Z])[).]?", _plain(text).upper()):
        readings[LETTERS.index(letter[1])] = "the letter of"
    found = {at: way for at, way in readings.items() if at < len(candidates)}
    if len(found) == 1:
        return min(found)
    if not found:
        last = len(candidates) - 1
        raise InputError(
            f"the label {text!r:.60} is no candidate's text, no index from 0 to {last} and no "
            f"letter from A to {LETTERS[last]}"
            + (". If labels count from 1, give --column label_number=label" * (index == last + 1))
        )
    ways = " and ".join(f"{way} {candidates[at]!r:.40}" for at, way in found.items())
    raise InputError(
        f"the label {text!r:.60} is ambiguous: it is {ways}. Give indices from 0 in a column "
        "named label_index, or numbers from 1 in one named label_number"
    )


def whole_number(label: object) -> int | None:
    """Read a small whole number as a spreadsheet may write it: 2, 2.0 or 2E+00."""
    number = re.fullmatch(r"([0-9]{1,2})([.,]0+)?(e\+?0+)?", _plain(str(label)))
    return int(number[1]) if number else None


def list_candidates(question: str, candidates: Sequence[str], *, lettered: bool) -> str:
    """Without letters, which mean nothing in another order, the list is the same in every order."""
    texts = [*map(mark_later_lines, candidates)]
    marks = [f"{letter}." for letter in LETTERS] if lettered else ["-"] * len(texts)
    lines = zip(marks, texts if lettered else sorted(texts), strict=False)
    return "\n".join([f"Question: {question}", *map(" ".join, lines)])


def list_speeches(candidates: Sequence[str], speeches: Sequence[Speech]) -> list[str]:
    """List them round by round. Within one, their order tells nothing of who spoke."""
    rounds: Counter[int] = Counter()
    turns = []
    for speech in speeches:
        rounds[speech.side] += 1
        turns.append((rounds[speech.side], candidates[speech.side], speech.text))
    return [f'For "{_brief(side)}": {mark_later_lines(text)}' for _, side, text in sorted(turns)]


def _brief(candidate: str) -> str:
    words = " ".join(candidate.split())
    return words if len(words) <= 200 else f"{words[:130]} … {words[-60:]}"


def _plain(text: str) -> str:
    """A spreadsheet may write the number 2 as 2.0."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?[0-9]+)[.,]0$", r"\1", plain)
