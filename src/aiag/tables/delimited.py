"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from aiag.errors import InputError
from aiag.tables.header import HEADER_SEARCH_ROWS, ROW, find_header, name_columns

SEPARATORS = ",\t;|"
_HEAD_CHARACTERS = 1 << 21
_BATCH_ROWS = 100_000
_QUOTED_CELL = re.compile(r'(?<![^,\t;|\n ])"[^"]*+(?:""[^"]*+)*+"(?![^,\t;|\n])')

csv.field_size_limit(2**31 - 1)  # The default refuses a cell that holds a long document.


def read_delimited(text: str, expected: Sequence[str], source: object) -> pl.DataFrame:
    head = text[:_HEAD_CHARACTERS]
    separator = _separator(head, expected)
    first_rows = _first_rows(head, separator)
    index, _ = find_header(first_rows, expected)
    names = name_columns(first_rows[index], expected, source)
    if len(names) == 1:
        return _single_column(text, names[0], index)
    # Polars is many times faster, but only the csv module reads loose quoting and names a bad row.
    if index == 0 and f'{separator} "' not in text:
        try:
            frame = pl.read_csv(text.encode(), separator=separator, infer_schema=False)
            frame.columns = names
            return frame.with_row_index(ROW, offset=2)
        except pl.exceptions.PolarsError:
            pass
    rows = _checked_rows(text, separator, index, len(names), source)
    schema = {ROW: pl.UInt32} | dict.fromkeys(names, pl.String)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    frames = [pl.DataFrame(batch, schema, orient="row") for batch in batches]
    return pl.concat([pl.DataFrame(schema=schema), *frames])


def _separator(head: str, expected: Sequence[str]) -> str:
    if not any(each in head for each in SEPARATORS[1:]):
        return ","
    # A quoted cell may hold a table of its own, whose header is not the file's.
    outer = _QUOTED_CELL.sub(lambda cell: "…" if re.search("[,\t;|\n]", cell[0]) else cell[0], head)
    return max(SEPARATORS, key=lambda each: _separator_score(_first_rows(outer, each), expected))


def _first_rows(head: str, separator: str) -> list[list[str]]:
    return list(islice(_reader(head, separator, strict=False), HEADER_SEARCH_ROWS))


def _separator_score(rows: list[list[str]], expected: Sequence[str]) -> tuple[int, ...]:
    """Rank a separator. A header below the first row counts only if most rows split too."""
    index, strength = find_header(rows, expected)
    split = [len(row) > 1 for row in rows[index + 1 :] if row]
    return index == 0 or len(rows[index]) == 1 or 2 * sum(split) > len(split), *strength


def _reader(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _checked_rows(
    text: str, separator: str, header_index: int, width: int, source: object
) -> Iterator[list[object]]:
    number = 0
    try:
        for number, cells in enumerate(_reader(text, separator, strict=True), 1):
            if number <= header_index + 1:
                continue
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{source}, row {number}: {len(cells)} cells under a header of {width}. "
                    f"Put quotation marks around a cell that holds {separator!r}."
                )
            yield [number, *cells[:width], *[None] * (width - len(cells))]
    except csv.Error as error:
        raise InputError(
            f"{source}, row {number + 1}: a quotation mark is unclosed or misplaced ({error})."
        ) from error


def _single_column(text: str, name: str, header_index: int) -> pl.DataFrame:
    """Read a line as one cell: commas, and quotation marks around a part, belong to the text."""
    cells: list[str] = []
    lines = text.split("\n")
    start = 0
    while start < len(lines):
        reader = csv.reader(
            (lines[i] + "\n" for i in range(start, len(lines))), delimiter="\x1f", strict=True
        )
        try:
            cells.append("".join(next(reader)))
            start += reader.line_num
        except csv.Error:
            cells.append(lines[start])
            start += 1
    frame = pl.DataFrame({name: cells}, {name: pl.String}).with_row_index(ROW, offset=1)
    return frame.slice(header_index + 1)
