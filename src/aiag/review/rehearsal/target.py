"""The database that a migration is meant for, and the limits of its rehearsal."""

import csv
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aiag.errors import InputError
from aiag.review.sql.script import read_text

_COUNT = re.compile(r"-1|\d{1,3}([,_ ]\d{3})+|\d+(\.\d+)?e\+?\d{1,2}|\d+(\.0)?", re.I)


@dataclass(frozen=True)
class Target:
    """A table is named as `orders`, in whatever schema, or as `shop.orders`."""

    pg_version: int
    """The major version, 10 to 18."""
    small: Collection[str] = ()
    rows: Mapping[str, int] = field(default_factory=dict)
    """Row counts. A table of unknown size is large."""
    small_below: int = 10_000
    pg_bin: str | Path | None = None
    timeout: float = 30
    """Seconds for one statement."""
    disk_mb: int = 1024

    def __post_init__(self) -> None:
        if isinstance(self.small, str):
            raise InputError("`small` is a list of tables, not one string.")
        if not (self.timeout > 0 and self.disk_mb > 0):
            raise InputError("The limits on time and disk must be above 0.")


def parse_count(text: object, where: str) -> int:
    """A count of rows; -1, as in `pg_class.reltuples`, stands for unknown."""
    if not _COUNT.fullmatch(str(text).strip()):
        raise InputError(f"{where}: '{text}' is not a count of rows, such as 340000.")
    return round(float(re.sub("[,_ ]", "", str(text))))


def read_rows(path: str | Path) -> dict[str, int]:
    """Row counts from a JSON object, or from lines of a table and its count, as psql prints."""
    text = read_text(Path(path))
    if text.lstrip().startswith("{"):
        try:
            return {name: parse_count(n, f"{path}, {name}") for name, n in json.loads(text).items()}
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}") from None
    separator = next((sign for sign in "\t|;,=" if sign in text), " ")
    counts: dict[str, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        row = next(csv.reader([line[:1000]], delimiter=separator), [])
        cells = [cell.strip() for cell in row if cell.strip()]
        heading = not counts and not (len(cells) > 1 and re.match(r"-?\d", cells[-1]))
        if heading or not cells or re.fullmatch(r"\(\d+ rows?\)", line.strip()):
            continue
        if not 2 <= len(cells) <= 3 or re.fullmatch(r"\d+", cells[-2]):
            raise InputError(f"{path}, line {number}: expected a table and its count of rows.")
        counts[".".join(cells[:-1])] = parse_count(cells[-1], f"{path}, line {number}")
    if not counts:
        raise InputError(f"{path} holds no line with a table and its count of rows.")
    return counts
