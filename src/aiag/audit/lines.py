"""Outcomes that come a line at a time."""

import csv
import json
from collections.abc import Iterable, Iterator

from aiag.errors import InputError
from aiag.tables import column_key, parse_bool

Outcome = tuple[str | None, bool | None]  # An item's id, if any, and whether it failed, if scored.

_LONGEST_LINE = 1 << 20


class Lines:
    """One outcome a line: "pass", "ID,pass" or {"item": ID, "correct": true}."""

    def __init__(self, source: object) -> None:
        self.source, self.number = source, 0

    def parse(self, lines: Iterable[str]) -> Iterator[Outcome]:
        for line in lines:
            self.number += 1
            try:
                if outcome := _parse_line(line):
                    yield outcome
            except (ValueError, RecursionError, csv.Error) as error:
                raise InputError(
                    f"{self.source}, line {self.number}: {error}. Each line must be like pass, "
                    'ID,fail or {"item": ID, "correct": true}. Give a table as a file.'
                ) from error


def _parse_line(line: str) -> Outcome | None:
    """None for an empty line or a header."""
    line = line.strip().removeprefix("\ufeff")
    if not line or column_key(line).replace(",_", ",") in {"correct", "item,correct"}:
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
    return None if item is None else str(item), None if right is None else not right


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
