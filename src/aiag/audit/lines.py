"""Parse a stream of outcomes, one a line, for the monitor."""

import csv
import json
from collections.abc import Iterable, Iterator

from aiag.errors import InputError
from aiag.tables import column_key, parse_bool

Outcome = tuple[str | None, bool | None]  # An item's id, if any, and whether it failed, if scored.

_LONGEST_LINE = 1 << 20
_IDS = {"item", "id", "item_id"}
_FAILURES = {"failed", "failure", "wrong", "incorrect"}


class Lines:
    """One outcome a line: "pass", "ID,pass" or {"item": ID, "correct": true}."""

    def __init__(self, source: object) -> None:
        self.source, self.number, self._first = source, 0, ""

    def parse(self, lines: Iterable[str]) -> Iterator[Outcome]:
        for line in lines:
            self.number += 1
            try:
                self._check_header(line)
                if outcome := _parse_line(line):
                    yield outcome
            except (ValueError, RecursionError, csv.Error) as error:
                raise InputError(
                    f"{self.source}, line {self.number}: {error}. Each line must be like pass, "
                    'ID,fail or {"item": ID, "correct": true}. Give a table as a file.'
                ) from error

    def _check_header(self, line: str) -> None:
        """Under a header such as "failed", 1 is a failure: the opposite of what it means here."""
        words = column_key(line.removeprefix("\ufeff")).replace('"', "").replace(",_", ",")
        self._first = self._first or words
        bare = self._first in _FAILURES and words in {"0", "1", "true", "false"}
        item, _, name = words.partition(",")
        if bare or (item in _IDS and name in {"fail", *_FAILURES}):
            raise ValueError("the header marks failures, but here 1 and true mean a pass")


def _parse_line(line: str) -> Outcome | None:
    """None for an empty line or a header."""
    line = line.strip().removeprefix("\ufeff")
    if not line or column_key(line) == "correct":
        return None
    if line.startswith("{"):
        fields = {column_key(key): value for key, value in json.loads(line).items()}
        if "correct" not in fields or "agent" in fields:
            raise ValueError("expected the key 'correct', for the vote as a whole")
        item, value = fields.get("item", fields.get("id")), str(fields["correct"])
    else:
        *ids, value = (cell.strip() for cell in next(csv.reader([line], skipinitialspace=True)))
        if len(ids) > 1:
            raise ValueError("too many cells")
        item = ids[0] if ids else None
    right = parse_bool(value)
    if not line.startswith("{") and column_key(item or "") in _IDS:
        return None  # A header such as item,correct or id,passed.
    return None if item in (None, "") else str(item), None if right is None else not right


def is_outcome_line(line: str) -> bool:
    try:
        _parse_line(line)
    except (ValueError, RecursionError, csv.Error):
        return False
    return True


def line_batches(chunks: Iterable[bytes]) -> Iterator[list[str]]:
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield [line.decode(errors="backslashreplace") for line in lines]
        if len(rest) > _LONGEST_LINE:
            raise InputError(f"A line of standard input is over {_LONGEST_LINE:,} bytes long.")
    yield [rest.decode(errors="backslashreplace")]
