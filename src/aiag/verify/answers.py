"""The possible answers, and the many ways in which a cell may spell one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aiag.errors import InputError
from aiag.tables.values import MISSING
from aiag.wording import listing

Codes = NDArray[np.int32]

EMPTY = -1
MAX_ANSWERS = 1000

# "None" is a common class, and "?" is how a person says that they cannot tell.
_BLANKS = MISSING - {"none"} | {"?"}
_BOOLEANS = dict.fromkeys(["1", "true", "yes"], "true") | dict.fromkeys(
    ["0", "false", "no"], "false"
)


def _plain(text: str) -> str:
    """Ignore case and spacing, and the ".0" that a spreadsheet adds to a whole number."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain)


class Answers:
    """Gives each answer a code: its place in `names`.

    Those that players are `offered` come first. Any other that a cell holds is added after them,
    unless the list `is_complete`: then that cell holds no answer.
    """

    def __init__(self, offered: Sequence[str], *, is_complete: bool = False) -> None:
        self.is_complete = is_complete
        self.offered = tuple(name.strip() for name in offered)
        if len(self.offered) > MAX_ANSWERS:
            raise InputError(
                f"There are {len(offered):,} different answers, such as {listing(offered, 3)}, "
                f"and the limit is {MAX_ANSWERS:,}. Is that the column of labels?"
            )
        if not all(self.offered):
            raise InputError("An answer cannot be empty.")
        self.names = list(self.offered)
        self._synonyms = _synonyms_among(self.offered)
        self._codes: dict[str, int] = {}
        for code, name in enumerate(self.offered):
            if (first := self._codes.setdefault(self._key(name), code)) != code:
                raise InputError(f"The answers {self.names[first]!r} and {name!r} are the same.")

    @classmethod
    def found_in(cls, cells: pl.Series) -> "Answers":
        """Take a column's values, sorted so that their order says nothing about any row."""
        values = cells.unique().drop_nulls().sort().head(10 * MAX_ANSWERS)
        spellings = [value for value in values if _plain(value) not in _BLANKS]
        synonyms = _synonyms_among(spellings)
        distinct = {synonyms.get(_plain(each), _plain(each)): each for each in spellings}
        return cls(list(distinct.values()))

    def is_offered(self, code: int) -> bool:
        return 0 <= code < len(self.offered)

    def code(self, cell: str | None) -> int:
        key = self._key(cell or "")
        if key not in self._codes:
            if key in _BLANKS or self.is_complete:
                return EMPTY
            self._codes[key] = len(self.names)
            self.names.append(str(cell).strip())
        return self._codes[key]

    def codes(self, cells: pl.Series) -> Codes:
        values = cells.unique().drop_nulls().sort()
        codes = np.array([*map(self.code, values), EMPTY], np.int32)
        places = cells.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(len(values))
        return codes.take(places.to_numpy())

    def unknown(self, cells: Iterable[str | None]) -> list[str]:
        """Return the cells that are neither blank nor an offered answer."""
        filled = (cell for cell in cells if cell and _plain(cell) not in _BLANKS)
        return [cell for cell in filled if not self.is_offered(self.code(cell))]

    def name(self, code: int) -> str | None:
        return None if code == EMPTY else self.names[code]

    def _key(self, text: str) -> str:
        return self._synonyms.get(_plain(text), _plain(text))


def _synonyms_among(answers: Sequence[str]) -> dict[str, str]:
    """Where the answers are only yes and no, 1 and true also mean yes."""
    return _BOOLEANS if {*map(_plain, answers)} <= _BOOLEANS.keys() else {}
