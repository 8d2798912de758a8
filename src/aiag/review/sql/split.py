"""Split SQL into statements where PostgreSQL would."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

_LETTER = r"A-Za-z_\x80-\U0010ffff"
# A quote that is never closed runs to the end of the file, where the server reports it.
_TOKEN = re.compile(
    rf"""
      (?P<space>   [ \t\n\r\f\v]+ )
    | (?P<comment> --[^\n\r]* )
    | (?P<block>   /\* )
    | (?P<string>  [eE]'(?:[^'\\]++|\\.?|''|'[ \t]*+\r?\n\s*+')*+'? | '(?:[^']++|'')*+'? )
    | (?P<name>    "(?:[^"]++|"")*+"? )
    | (?P<dollar>  \$(?:[{_LETTER}][{_LETTER}0-9]*+)?\$ )
    | (?P<word>    [{_LETTER}][{_LETTER}0-9$]* | [0-9]+ )
    | (?P<psql>    \\[^\n]* )
    | (?P<sign>    . )
    """,
    re.VERBOSE | re.DOTALL,
)
NAME = r'(?:"(?:[^"]|"")+"|[^\W\d][\w$]*)'
_VALUE = re.compile(r"(?:'(?:[^']|'')*'|-?\b\d+\b|\b(?:NULL|true|false)\b)(?:, )?")
_BLOCK_EDGE = re.compile(r"/\*|\*/")
_END_OF_DATA = re.compile(r"^\\\.\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    text: str
    line: int
    code: str
    """Its tokens in capitals, one space apart, with no comment and with quotes emptied."""
    comments: tuple[tuple[int, str], ...] = ()
    """The comments above it, within it, and after it on its last line, with their lines."""
    data: str | None = None
    """The rows that follow COPY FROM STDIN."""
    session: int = 0
    """If a tool sent it, the number of that connection."""
    succeeded_on: Literal["empty", "rows"] | None = None
    """If a tool sent it and the server accepted it, what the tables held."""

    def starts(self, pattern: str) -> bool:
        return re.match(rf"(?:{pattern})(?!\w)", self.code) is not None

    def has(self, pattern: str) -> bool:
        return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", self.code) is not None

    @property
    def shape(self) -> str:
        """Its text without values, which is the same in each round of a loop."""
        return _VALUE.sub("", self.text)

    @property
    def body(self) -> list["Statement"]:
        """The statements within a DO block."""
        if not self.starts("DO"):
            return []
        quoted = [
            self.text[start:end] for kind, start, end in tokens(self.text) if kind == "string"
        ]
        body = max(quoted, key=len, default="''")
        if body.startswith("$"):
            fence = body.index("$", 1) + 1
            return split(body[fence:-fence])
        return split(body[body.index("'") + 1 : -1].replace("''", "'"))


def split(sql: str, line: int = 1) -> list[Statement]:
    """The statements of a file. A psql command, such as `\\restrict`, counts as one."""
    statements: list[Statement] = []
    comments: list[tuple[int, str]] = []
    position = 0
    while position < len(sql):
        code: list[str] = []
        first = last = position
        first_line, depth, closed = line, 0, False
        for kind, start, end in tokens(sql, position):
            token = sql[start:end]
            if closed and (kind not in {"space", "comment"} or "\n" in token):
                break
            if kind == "comment":
                comments.append((line, token))
            elif token == ";" and depth == 0:
                closed = bool(code)
            elif kind != "space":
                if not code:
                    first, first_line, closed = start, line, kind == "psql"
                code.append({"string": "''", "name": '""'}.get(kind, token.upper()))
                depth = _nesting(code, depth)
                last = end
            line += token.count("\n")
            position = end
        if not code:
            break
        data = None
        if code[0] == "COPY" and ("FROM", "STDIN") in pairwise(code):
            mark = _END_OF_DATA.search(sql, position)
            stop, after = mark.span() if mark else (len(sql), len(sql))
            data = sql[position:stop].partition("\n")[2]
            line += sql.count("\n", position, after)
            position = after
        statements.append(
            Statement(sql[first:last], first_line, " ".join(code), tuple(comments), data)
        )
        comments = []
    return statements


def unquote(name: str) -> str:
    """A name as the server keeps it: folded unless quoted, and at most 63 bytes long."""
    name = name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()
    return name.encode()[:63].decode(errors="ignore")


def words(text: str) -> set[str]:
    """Each word as it is written and in lower case, so every name that the text may hold."""
    return {*re.findall(r"[\w$]+", f"{text} {text.lower()}"), *re.findall(r'"([^"]+)"', text)}


def _nesting(code: list[str], depth: int) -> int:
    """Semicolons end nothing within parentheses (a rule's actions) or BEGIN ATOMIC ... END."""
    if code[-1] == "(" or (code[0] == "CREATE" and code[-2:] == ["BEGIN", "ATOMIC"]):
        return depth + 1
    keyword = depth > 0 and code[-2] not in {".", "AS"}  # `t.end` and `AS end` are names.
    if keyword and code[-1] == "CASE":
        return depth + (code[-2] != "END")
    if (code[-1] == ")" and depth > 0) or (keyword and code[-1] == "END"):
        return depth - 1
    return depth


def tokens(sql: str, position: int = 0) -> Iterator[tuple[str, int, int]]:
    """Yield each token's kind, start and end."""
    while match := _TOKEN.match(sql, position):
        kind, end = match.lastgroup or "", match.end()
        if kind == "dollar":
            close = sql.find(match[0], end)
            kind, end = "string", len(sql) if close < 0 else close + len(match[0])
        elif kind == "block":
            kind, end = _block_comment(sql, position)
        yield kind, position, end
        position = end


def _block_comment(sql: str, start: int) -> tuple[str, int]:
    depth = 0
    for edge in _BLOCK_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return "comment", edge.end()
    return "sign", len(sql)
