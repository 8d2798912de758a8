"""The possible answers, and the many ways in which a cell may spell one."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aiag.actions.classify import MAX_ANSWERS, answer_key, check_answers
from aiag.tables.values import MISSING

Codes = NDArray[np.int32]

EMPTY = -1

# "None" is a common class, and "?" is how a person says that they cannot tell.
_BLANKS = MISSING - {"none"} | {"?"}


class Answers:
    """Gives each answer a code: its place in `names`.

    Those that players are `offered` come first. Any other that a cell holds is added after them,
    unless the list `is_complete`: then that cell holds no answer.
    """

    def __init__(self, offered: Sequence[str], *, is_complete: bool = False) -> None:
        self.is_complete = is_complete
        self.offered = tuple(name.strip() for name in offered)
        check_answers(self.offered)
        self.names = list(self.offered)
        self._key = answer_key(self.offered)
        self._codes = {self._key(name): code for code, name in enumerate(self.offered)}

    @classmethod
    def found_in(cls, cells: pl.Series) -> "Answers":
        """Take a column's values, sorted so that their order says nothing about any row."""
        values = cells.unique().drop_nulls().sort()
        if len(values) > 10 * MAX_ANSWERS:  # Refuse a column of free text without reading it all.
            check_answers(values)  # type: ignore[arg-type]
        spellings = [value for value in values if value.strip().casefold() not in _BLANKS]
        key = answer_key(spellings)
        return cls(list({key(each): each for each in spellings}.values()))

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
        filled = (cell for cell in cells if cell and self._key(cell) not in _BLANKS)
        return [cell for cell in filled if not self.is_offered(self.code(cell))]

    def name(self, code: int) -> str | None:
        return None if code == EMPTY else self.names[code]
