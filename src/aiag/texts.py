"""Read a user's text files: a source to judge by, and reasoning to cross-examine."""

import json
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from aiag.errors import InputError

MAX_BYTES = 16 << 20

_MARKER = re.compile(
    r"(#+ )?(\*\*)?((step|thought) ?\d+ ?[:.)-]|\(?\d{1,3}[.)](?=[\s*]))(\*\*)?\s*|[-*•]\s+", re.I
)
_LAYOUT = re.compile(r"```\w*|\$\$|\\[\[\]]|[-=_*]{3,}")  # Fences and rules, which say nothing.
_PATH = re.compile(  # One word with a suffix or a slash, or a few that end like a document.
    r"\S+\.[a-z]{2,5}|[\w.~:-]*[/\\][\w./\\-]*[a-z_/][\w-]*"
    r"|(\S+ ){1,5}\S+\.(txt|md|markdown|rst|json|jsonl|ya?ml|toml|csv|html|pdf|docx?)",
    re.I,
)


def read_text(path: Path) -> str:
    """Read a UTF-8 file, or standard input for `-`, and normalize its line breaks."""
    return "\n".join(read_verbatim(path).splitlines())


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def read_verbatim(path: Path) -> str:
    with open(
        sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-"
    ) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8")
    return text


def text_or_file(given: str) -> str:
    """Read the file of that name if there is one, or else return the argument itself."""
    if os.path.exists(given):  # noqa: PTH110 (Path.exists raises on long text)
        return read_text(Path(given)).strip()
    if len(given) < 1_000 and _PATH.fullmatch(given):
        raise InputError(
            f"{given}: No such file. Give the path of a file that exists, or, if these words are "
            "the text itself, end them with a full stop."
        )
    return given


def split_steps(text: str) -> list[str]:
    """Split reasoning into steps: from JSON, a numbered or bulleted list, or a step a line."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        if re.match(r'\s*(\{\s*"|\[\s*["{])', text):
            raise InputError("the steps start like JSON, but are not one JSON value") from None
        parsed = None
    if not isinstance(parsed, list | dict):
        return _from_lines([line.strip() for line in text.strip().splitlines()])
    steps = parsed.get("steps") if isinstance(parsed, dict) else parsed
    if not isinstance(steps, list) or not all(isinstance(step, str) for step in steps):
        raise InputError('steps in JSON must be a list of texts, or {"steps": [...]}')
    return [step.strip() for step in steps if step.strip()]


def _from_lines(lines: list[str]) -> list[str]:
    lines = [line for line in lines if not _LAYOUT.fullmatch(line)]
    written = [line for line in lines if line]
    if len(written) > 1 and _is_title(*written[:2]):
        lines.remove(written[0])
    steps: list[list[str]] = []
    in_item = False
    for line in lines:
        if marker := _MARKER.match(line):
            steps.append([line[marker.end() :]])
            in_item = True
        elif not line:
            in_item = False
        elif in_item:  # A wrapped line of the item above.
            steps[-1].append(line)
        else:
            steps.append([line])
    return [text for step in steps if (text := " ".join(step).strip())]


def _is_title(line: str, following: str) -> bool:
    """A line with a number in it is never a title, since it may hold the mistake."""
    if _MARKER.match(line):
        return False
    heads_list = _MARKER.match(following) and "." not in line
    introduces = (line.endswith(":") or heads_list) and not re.search(r"[\d=]", line)
    return bool(re.match(r"#+ ", line) or introduces)
