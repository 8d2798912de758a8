"""Cut a work into numbered passages, each of which knows its lines in the user's file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aiag.subjects.transcripts import messages_in

PASSAGE_CHARACTERS = 500
SPAN_CHARACTERS = 1_500
SPAN_PASSAGES = 12

_LINE_BREAK = re.compile(r"\r\n?|\n")  # As an editor counts lines, and `splitlines` does not.
_PIECE = re.compile(  # To the end, or else to the last sentence or word that fits.
    rf".{{1,{PASSAGE_CHARACTERS}}}$|.{{100,{PASSAGE_CHARACTERS - 2}}}(?:[.!?,] |[。！？])"
    rf"|.{{100,{PASSAGE_CHARACTERS - 1}}}\s|.{{1,{PASSAGE_CHARACTERS}}}",
    re.S,
)
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,\d+)? @@")


@dataclass(frozen=True)
class Passage:
    """A line, a piece of a long one, or a line of a chat message. Numbers count from 1."""

    number: int
    text: str
    first_line: int
    last_line: int

    def __str__(self) -> str:
        return f"{self.number}| {self.text}"


def lines_of(text: str) -> list[str]:
    return _LINE_BREAK.split(text)


def passages_of(work: str) -> list[Passage]:
    """Blank lines take a number and are left out, so that most numbers are those of the lines."""
    blocks = messages_in(work) or [(text, at, at) for at, text in enumerate(lines_of(work), 1)]
    pieces = (
        (piece, first, last)
        for text, first, last in blocks
        for line in lines_of(text)
        for piece in _PIECE.findall(line) or [""]
    )
    return [Passage(at, *piece) for at, piece in enumerate(pieces, 1) if piece[0].strip()]


def in_parts(passages: Sequence[Passage], size: int) -> Iterator[tuple[Passage, ...]]:
    """Runs of passages, each of about `size` characters at most as a player reads it."""
    start = length = 0
    for index, passage in enumerate(passages):
        if length and length + len(str(passage)) > size:
            yield tuple(passages[start:index])
            start, length = index, 0
        length += len(str(passage)) + 1
    yield tuple(passages[start:])


def span_of(passages: Sequence[Passage], first: int | None, last: int | None) -> list[Passage]:
    """As much of it as a judge reads, which does not grow with the work."""
    named = [each for each in passages if first and first <= each.number <= (last or first)]
    return [*next(in_parts(named[:SPAN_PASSAGES], SPAN_CHARACTERS))]


def place_in_patch(patch: str, line: int) -> tuple[str, int] | None:
    """The file and the line in it that a unified diff's line stands at. None outside its hunks."""
    file, number, place = None, None, None
    lines = lines_of(patch)
    for index, text in enumerate(lines[:line]):
        head = lines[index : index + 3]  # A removed SQL comment also starts with three dashes.
        if [each[:3] for each in head] == ["---", "+++", "@@ "]:
            old, new = (each[4:].partition("\t")[0].strip('" ') for each in head[:2])
            file, number = re.sub("^[ab]/", "", old if new == "/dev/null" else new), None
        elif hunk := _HUNK.match(text):
            number = int(hunk[1])
        elif text[:1] not in "+- \\":
            file = number = None
        place = (file, max(number or 1, 1)) if file else None
        if number is not None and text[:1] in ("+", " ", ""):
            number += 1
    return place
