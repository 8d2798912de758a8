"""The table under test: its rows' ids, and the question that each row fills in."""

import hashlib
import io
import re
from collections.abc import Sequence
from os import PathLike
from typing import Any

import polars as pl

from aiag.errors import InputError
from aiag.tables import ROW, column_key, read_frame, read_table, unnest
from aiag.wording import listing

_ID_COLUMNS = ("id", "item_id", "sample_id", "example_id", "item")
_DIGEST_ROWS = 20_000  # At a time, so that the table is not held twice.
_FIELD = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")


class QuestionTable:
    """A file or data frame, with `ask` as the question. `others` are further columns it must have.

    Without an id column, a row's id is its number in the file.
    """

    def __init__(
        self,
        source: Any,
        ask: str,
        others: Sequence[str],
        id_column: str | None = None,
        encoding: str = "utf-8",
        sheet: str | None = None,
    ) -> None:
        self._ask = ask
        fields = [match[1].strip() for match in _FIELD.finditer(ask) if match[1] is not None]
        needed = [*fields, *others, *filter(None, [id_column])]
        expected = [*filter(None, needed), *_ID_COLUMNS]
        if isinstance(source, str | PathLike):
            self.name = str(source)
            frame = read_table(self.name, expected, encoding=encoding, sheet=sheet, verbatim=fields)
        else:
            self.name, frame = "the table", read_frame(_with_index(source), expected, fields)
        self._frame = unnest(frame, needed, self.name)
        self._names = {column_key(name): name for name in self._frame.columns if name != ROW}
        for field in fields:
            if column_key(field) not in self._names:
                raise InputError(
                    f"The question names {{{field:.60}}}, but {self._columns()}. "
                    "For a brace itself, write {{ or }}."
                )
        self._fields = {column_key(field): self.column(field) for field in fields}
        # A column called "item" may just as well hold the text to ask about.
        usual = [name for name in _ID_COLUMNS if name in self._names and not self.shows(name)]
        self.ids = self._read_ids(id_column or next(iter(usual), None))

    def __len__(self) -> int:
        return self._frame.height

    @property
    def asks_about_rows(self) -> bool:
        return bool(self._fields)

    def shows(self, column: str) -> bool:
        """Return whether the question holds this column."""
        return column_key(column) in self._fields

    def column(self, name: str) -> pl.Series:
        if column_key(name) not in self._names:
            raise InputError(f"There is no column {name!r:.60}: {self._columns()}.")
        cells = self._frame[self._names[column_key(name)]]
        return cells if cells.dtype == pl.String else cells.list.join("\n")

    def question(self, row: int) -> str:
        """Fill in the question. It takes one pass, so braces in a cell stay as they are."""

        def filled(match: re.Match[str]) -> str:
            if match[1] is None:
                return match[0][0]
            return self._fields[column_key(match[1])][row] or ""

        return _FIELD.sub(filled, self._ask)

    def digest(self, columns: Sequence[str]) -> str:
        """Hash the ids, the question's columns and these others, in the order of the rows."""
        cells = [self.ids, *self._fields.values(), *map(self.column, columns)]
        frame = pl.DataFrame({str(place): each for place, each in enumerate(cells)})
        digest = hashlib.sha256()
        for start in range(0, len(frame), _DIGEST_ROWS):
            frame.slice(start, _DIGEST_ROWS).write_csv(
                text := io.BytesIO(), include_header=not start
            )
            digest.update(text.getbuffer())
        return digest.hexdigest()

    def _read_ids(self, column: str | None) -> pl.Series:
        numbers = self._frame[ROW]
        ids = numbers.cast(pl.String) if column is None else self.column(column)
        if ids.null_count():
            row = numbers.filter(ids.is_null())[0]
            raise InputError(f"{self.name}, row {row}: the id in column {column!r} is empty.")
        # Distinct hashes prove distinct ids, and are much quicker to count.
        if ids.hash().n_unique() < len(ids) and (repeated := ids.filter(ids.is_duplicated())).len():
            first, second = numbers.filter(ids == repeated[0])[:2]
            raise InputError(
                f"{self.name}: rows {first} and {second} have the duplicate id "
                f"{repeated[0]!r:.60}. Remove one, or name a column of unique ids with --id."
            )
        return ids

    def _columns(self) -> str:
        return f"{self.name} has the columns {listing([*self._names.values()], 20)}"


def _with_index(frame: Any) -> Any:
    """Make columns of a pandas index that has a name, since it usually holds the ids."""
    if not isinstance(frame, pl.DataFrame) and not hasattr(frame, "to_json"):
        raise InputError(f"The table must be a path or a data frame, not a {type(frame).__name__}.")
    names = getattr(getattr(frame, "index", None), "names", ())
    levels = [name for name in names if name and name not in frame.columns]
    return frame.reset_index(levels) if levels else frame
