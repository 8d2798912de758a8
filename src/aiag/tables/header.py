"""Find the header among a table's first rows, and name the columns."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from aiag.errors import InputError

ROW = "_row"
HEADER_SEARCH_ROWS = 50
MAX_COLUMNS = 10_000

Cells = Sequence[str | None]


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Normalize a column name, so that "Item ID" and "item_id" have the same key."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def find_header(rows: Sequence[Cells], expected: Iterable[str]) -> tuple[int, tuple[int, int]]:
    """Return the header's index, and a score by which to compare readings of one file.

    It is the first row with the most expected names. A title loses a tie by having one cell.
    """
    keys = {column_key(name) for name in expected}
    filled = [[cell for cell in row if cell and cell.strip()] for row in rows]
    matches = [len(keys & {column_key(cell) for cell in cells}) for cells in filled]
    index = max(range(len(rows)), key=lambda i: (matches[i], min(len(filled[i]), 2), -i))
    return index, (matches[index], len(filled[index]))


def name_columns(header: Cells, expected: Iterable[str], source: object) -> list[str]:
    """Spell expected names as the caller does, keep the others, and number the blank ones."""
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{source} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    spelling = {column_key(name): name for name in expected}
    names = [
        spelling.get(column_key(cell or ""), (cell or "").strip() or f"column {position}")
        for position, cell in enumerate(header, 1)
    ]
    seen = {ROW}
    for name in names:
        if name in seen:
            raise InputError(f"{source} has two columns named {name!r}. Rename one.")
        if name == "*" or (name[0], name[-1]) == ("^", "$"):  # Polars takes these as patterns.
            raise InputError(f"{source}: a column cannot be named {name!r}. Rename it.")
        seen.add(name)
    return names
