"""Take apart a condition as a plan prints it: `((o.id)::text = '1'::text) AND (...)`."""

import re

from aiag.review.sql.split import NAME

COLUMN = re.compile(rf"({NAME})\.({NAME})(?![\w$(])")
_CAST = re.compile(
    rf"::{NAME}(?:\.{NAME})?(?: (?:varying|precision|with(?:out)? time zone))?(\[\])?"
)
_LITERAL = re.compile(r"'(?:[^']|'')*'")


def conjuncts(condition: str) -> list[str]:
    """The parts that must all hold, without casts and without the text of their strings."""
    return split_at(_CAST.sub("", _LITERAL.sub(_blank, condition)), " AND ")


def _blank(literal: re.Match[str]) -> str:
    """Keep the day of a date, and a quoted integer, which is how a plan prints a bigint."""
    kept = re.match(r"'(-?\d+(?=')|\d{4}-\d\d-\d\d)", literal[0])
    return kept[1] if kept else "''"


def split_at(condition: str, word: str) -> list[str]:
    """Split at a word where it stands outside all parentheses."""
    condition = bare(condition)
    parts, depth, start = [], 0, 0
    for match in re.finditer(rf'"[^"]*"|[()]|{word}', condition):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth == 0 and match[0] == word:
            parts.append(bare(condition[start : match.start()]))
            start = match.end()
    return [*parts, bare(condition[start:])]


def bare(text: str) -> str:
    """Without the parentheses that enclose all of it."""
    while text.startswith("(") and text.endswith(")"):
        depth = 0
        for match in re.finditer(r'"[^"]*"|[()]', text[:-1]):
            depth += {"(": 1, ")": -1}.get(match[0], 0)
            if depth == 0:
                return text
        text = text[1:-1]
    return text
