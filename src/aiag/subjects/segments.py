"""Divide a text into the units that can be quoted: sentences of prose, lines of code and lists.

A unit that is too short can reverse its source, and one that is too long only costs reading. So
a line break ends a unit only where something shows that it does.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

MAX_SENTENCE_CHARACTERS = 900
"""Lines that run on for longer with no full stop, such as those of a log, stand each alone."""

Span = tuple[int, int]

_ABBREVIATIONS = "[A-Z] e.g i.e vs cf al approx Dr Mr Ms Mrs Prof St Mt Gen Sen Fig Inc Ltd Co"
_SENTENCE_BREAK = re.compile(
    r"(?:(?<=[.!?।؟])|(?<=[.!?][\"'”’)]))(?<!\.\.\.)(?!(?<=\bNo\.)\s+\d)"
    + "".join(rf"(?<!\b{each}\.)" for each in _ABBREVIATIONS.split())
    + r"(?<!^\d\.)(?<!^\d\d\.)\s+(?![a-z\s])|(?<=[。！？])(?![」』”）])",
)
_CODE = re.compile(
    r"""\s*(?:
        [{}].* | .*[{}] | [\])]+[,;]? | ```.* | \|.*\|
      | (?:(?:const|let|var|int)\ )?[\w.\[\]'"]+(?:,\ \w+)*\ ?[-+*/|:]?=\ ?(?!.*(?:\ [a-z]+){4}).+
      | (?:await\ |@)?[\w.]+\(.*[(),;]
      | (?:def|class|if|elif|for|while|with|except|async)\b.*[(\[=<>._].*:
      | (?:else|try|finally|except(?:\ [A-Z]\w+)?|(?:class|for\ \w+\ in|(?:el)?if(?:\ not)?)\ \w+):
      | (?:import|from\ \S+\ import)\ [\w., ]+ | (?:return|raise|assert)\b(?!(?:\ [a-z]+){3}).*
    )(?<![^.]\.)\s*""",
    re.X,
)
_OPENS_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,2}[.)]|[A-Z]\w*:)\s")
_COMMENT = re.compile(r"\s*(?:#|//)")


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[Span]:
    """Return where each unit starts and ends, without the white space around it."""
    spans = []
    for start, end in _blocks(text):
        block = text[start:end]
        breaks = () if is_code(block) else _SENTENCE_BREAK.finditer(block)
        for first, last in pairwise([start, *(start + each.end() for each in breaks), end]):
            runs_on = (
                last - first > MAX_SENTENCE_CHARACTERS and text[first:last].rstrip()[-1:] != "."
            )
            unit = r".+" if runs_on else r"(?s).+"
            spans += [*_trimmed(re.compile(unit).finditer(text, first, last))]
    return spans


def is_code(line: str) -> bool:
    return len(line) <= MAX_SENTENCE_CHARACTERS and "\n" not in line and bool(_CODE.fullmatch(line))


def _blocks(text: str) -> Iterator[Span]:
    """Yield each paragraph, item of a list, comment and line of code."""
    lines = [*re.finditer(r"(?m)^.*\S", text)]
    start = 0
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        if (
            following is None
            or (
                text.count("\n", line.end(), following.start()) > 1
                and not _goes_on(line[0], following[0])
            )
            or _OPENS_ITEM.match(following[0])
            or bool(_COMMENT.match(line[0])) != bool(_COMMENT.match(following[0]))
            or is_code(line[0])
            or is_code(following[0])
        ):
            yield start, line.end()
            start = following.start() if following else 0


def _goes_on(line: str, following: str) -> bool:
    """Whether a sentence crosses a gap, as it does at a page break."""
    return line[-1] not in ".!?:;" and following[0].islower()


def _trimmed(matches: Iterator[re.Match[str]]) -> Iterator[Span]:
    for match in matches:
        if words := match[0].strip():
            start = match.start() + match[0].index(words[0])
            yield start, start + len(words)
