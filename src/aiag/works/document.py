"""A work as the players read it: numbered passages, each of which knows its place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from aiag.works.patches import is_patch, places_in
from aiag.works.transcripts import Entry, json_values, read_transcript

PASSAGE_CHARACTERS = 500

_LINE_BREAK = re.compile(r"\r\n?|\n")  # As an editor counts lines, and `splitlines` does not.
_OTHER_BREAKS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_PIECE = re.compile(  # To the end, or else to the last sentence or word that fits.
    rf".{{1,{PASSAGE_CHARACTERS}}}$|.{{100,{PASSAGE_CHARACTERS - 2}}}(?:[.!?,] |[。！？])"
    rf"|.{{100,{PASSAGE_CHARACTERS - 1}}}\s|.{{1,{PASSAGE_CHARACTERS}}}",
    re.S,
)


@dataclass(frozen=True)
class Passage:
    """A line, a piece of a long line, or a line of a chat message. Numbers count from 1."""

    number: int
    text: str
    first_line: int
    """In the user's file."""
    last_line: int
    starts_line: bool = True
    """False for the later pieces of a long line."""
    message: int | None = None
    speaker: str | None = None
    opens: bool = False
    """The speaker starts to speak here."""
    file: str | None = None
    """In a patch, the file that this line belongs to, and in a hunk its line there."""
    file_line: int | None = None

    @property
    def is_change(self) -> bool:
        return bool(self.file_line) and self.text[0] in "+-"

    def render(self, with_speaker: bool = False) -> str:
        """Only a real speaker's name follows the bar directly, so no text can forge a turn."""
        text = _OTHER_BREAKS.sub(lambda found: ascii(found[0])[1:-1], self.text)
        if self.speaker is None:
            return f"{self.number}| {text}"
        if self.opens or with_speaker:
            return f"{self.number}| [message {self.message}] {self.speaker}: {text}"
        return f"{self.number}|   > {text}"

    def __str__(self) -> str:
        return self.render()


@dataclass(frozen=True)
class Document:
    kind: Literal["text", "patch", "transcript"]
    passages: tuple[Passage, ...]
    left_out: tuple[str, ...] = ()
    """What no player is shown, though the work can be judged without it."""
    unread: tuple[str, ...] = ()
    """Parts of the work that cannot be shown as text."""

    def span(self, first: int, last: int) -> list[Passage]:
        return [each for each in self.passages if first <= each.number <= last]


@lru_cache(maxsize=8)
def read_document(work: str) -> Document:
    """Blank lines take a number and are left out, so that most numbers are those of the lines."""
    if transcript := read_transcript(work):
        passages = _spoken(transcript.entries)
        return Document("transcript", passages, (*transcript.left_out,), (*transcript.unread,))
    if is_patch(work):  # To git, a lone carriage return ends no line.
        lines = work.replace("\r\n", "\n").split("\n")
        unread = ("a binary file",) * bool(re.search("(?m)^(GIT binary patch|Binary files )", work))
        unread += ("a submodule's change",) * bool(re.search("(?m)^[+]Subproject commit ", work))
        return Document("patch", _numbered(lines, places_in("\n".join(lines))), unread=unread)
    is_damaged = re.match(r'\s*[\[{].{0,200}"role"\s*:', work, re.S) and not json_values(work)
    note = ("its division into messages, since it is not valid JSON",) * bool(is_damaged)
    return Document("text", _numbered(lines_of(work), {}), note)


def lines_of(text: str) -> list[str]:
    return _LINE_BREAK.split(text)


def render(passages: Iterable[Passage]) -> str:
    """An excerpt names the speaker again wherever it starts in the middle of a message."""
    lines, last = [], -1
    for each in passages:
        lines.append(each.render(with_speaker=each.number != last + 1))
        last = each.number
    return "\n".join(lines)


def excerpt(passages: Iterable[Passage]) -> str:
    """The same without numbers, which a judge has no use for."""
    return re.sub(r"(?m)^\d+\| ", "", render(passages))


def size_of(passages: Sequence[Passage]) -> int:
    return sum(len(each.text) + 1 for each in passages)


def _pieces(line: str) -> Iterator[tuple[str, bool]]:
    """Each piece of a line, and whether it is the first."""
    return ((piece, at == 0) for at, piece in enumerate(_PIECE.findall(line) or [""]))


def _spoken(entries: Iterable[Entry]) -> tuple[Passage, ...]:
    passages: list[Passage] = []
    for entry in entries:
        lines = [line for line in lines_of(entry.text) if line.strip()] or ["(empty)"]
        for at, (text, starts) in enumerate(each for line in lines for each in _pieces(line)):
            place = entry.first_line, entry.last_line, starts, entry.message, entry.speaker
            passages.append(Passage(len(passages) + 1, text, *place, opens=at == 0))
    return tuple(passages)


def _numbered(lines: list[str], places: dict[int, tuple[str, int | None]]) -> tuple[Passage, ...]:
    passages = []
    pieces = ((at, *piece) for at, line in enumerate(lines, 1) for piece in _pieces(line))
    for number, (at, text, starts) in enumerate(pieces, 1):
        if text.strip() or len(lines[at - 1]) > PASSAGE_CHARACTERS:
            file, line = places.get(at, (None, None))
            passages.append(Passage(number, text, at, at, starts, file=file, file_line=line))
    return tuple(passages)
