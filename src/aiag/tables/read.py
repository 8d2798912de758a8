"""Read any table into a frame of text."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from aiag.errors import InputError
from aiag.tables.delimited import read_delimited
from aiag.tables.header import HEADER_SEARCH_ROWS, find_header, name_columns
from aiag.tables.header import ROW as ROW
from aiag.tables.json_rows import json_text, read_json

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_JSON = {".json", ".jsonl", ".ndjson"}
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)  # As copied from a chat.


def read_table(
    path: str | Path,
    expected: Sequence[str] = (),
    *,
    encoding: str = "utf-8",
    sheet: str | None = None,
    verbatim: Sequence[str] = (),
) -> pl.DataFrame:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or a workbook, chosen by the file's suffix.

    `expected` lists names that mark the header below any title rows. Those that the file has, in
    any case or spacing, come back spelled as given; the caller checks for those that it needs.
    Bare strings in JSON go under the first of them.

    Cells are trimmed text, or lists of text where JSON or Parquet has lists. Empty cells are null
    and empty rows are dropped. The column `ROW` holds each row's number as the user sees it.
    Those among `expected` that are `verbatim` are not trimmed.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        frame = _read_workbook(path, expected, sheet)
    elif suffix in {".parquet", ".pq"}:
        with path.open("rb") as file:
            try:
                return as_text(pl.read_parquet(file), expected, path, verbatim)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                raise InputError(f"{path} is not a readable Parquet file: {error}") from error
    else:
        read = read_json if suffix in _JSON else read_delimited
        text = read_text(path, encoding)
        fenced = _FENCED.fullmatch(text)
        frame = read(f"\n{fenced[1]}" if fenced else text, expected, path)
    return _tidy(frame, path, verbatim)


def read_text(path: str | Path, encoding: str = "utf-8") -> str:
    """Read a table's text. Raise if the file is empty or in another encoding."""
    try:
        text = Path(path).read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}.") from error
    except UnicodeError:
        text = "\0"
    if 0 < 10 * text.count("\0") < len(text):  # UTF-16 has far more.
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: there is a NUL character. Remove it.")
    if "\0" in text:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding with "
            "--encoding (often cp1252 or utf-16)."
        )
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text


def as_text(
    frame: pl.DataFrame, expected: Sequence[str], source: object, verbatim: Sequence[str] = ()
) -> pl.DataFrame:
    """Convert a typed frame to the form that `read_table` gives."""
    frame = frame.drop(ROW, strict=False)
    names = name_columns(frame.columns, expected, source)
    columns = [_column_as_text(each).alias(name) for each, name in zip(frame, names, strict=True)]
    return _tidy(pl.DataFrame(columns).with_row_index(ROW, offset=1), source, verbatim)


def read_frame(frame: Any, expected: Sequence[str], verbatim: Sequence[str] = ()) -> pl.DataFrame:
    """As `read_table`, from a data frame of polars or pandas, or a Hugging Face data set."""
    source = "the table"
    if isinstance(frame, pl.DataFrame):
        return as_text(frame, expected, source, verbatim)
    if hasattr(frame, "to_polars"):
        return as_text(frame.to_polars(), expected, source, verbatim)
    rows = frame.to_json(orient="records", date_format="iso", double_precision=15)
    return _tidy(read_json(rows, expected, source), source, verbatim)


def _column_as_text(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        column = column.fill_nan(None)
        if (column == column.round()).all() and (column.abs() < 2**53).all():
            column = column.cast(pl.Int64)  # One empty cell turns pandas' integers into floats.
    elif isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return column.cast(pl.List(pl.String))
    elif isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
        rows = (cell and [*map(json_text, cell)] for cell in column.to_list())
        return pl.Series([*rows], dtype=pl.List(pl.String))
    elif dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(map(json_text, column.to_list()), dtype=pl.String)
    return column.cast(pl.String)


def _read_workbook(path: Path, expected: Sequence[str], sheet: str | None) -> pl.DataFrame:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}, only {', '.join(book.sheet_names)}.")
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from error
    headers = {
        name: find_header(grid.head(HEADER_SEARCH_ROWS).rows(), expected)
        for name, grid in grids.items()
        if grid.height
    }
    if not headers:
        raise InputError(f"{path} is empty.")
    most = max(matches for _, (matches, _) in headers.values())
    best = [name for name, (_, (matches, _)) in headers.items() if matches == most]
    if len(best) > 1:
        raise InputError(f"{path} has several tables: {', '.join(best)}. Pick one with --sheet.")
    grid, (index, _) = grids[best[0]], headers[best[0]]
    grid.columns = name_columns(grid.row(index), expected, path)
    return grid.with_row_index(ROW, offset=1).slice(index + 1)


def _tidy(frame: pl.DataFrame, source: object, verbatim: Sequence[str]) -> pl.DataFrame:
    """Trim cells. Drop empty rows, empty unnamed columns, repeated headers and a rule below one."""
    for name in frame.columns[1:]:
        if not isinstance(frame.schema[name], pl.List):
            column = frame[name].cast(pl.String)
            # The search spares a clean column a copy.
            if name not in verbatim and column.str.contains(r"^\s|\s$|^$").any():
                column = column.str.strip_chars().replace("", None)
            frame = frame.with_columns(column)
            if name.startswith("column ") and column.null_count() == frame.height:
                frame = frame.drop(name)
    names = frame.columns[1:]
    if not names:
        raise InputError(f"{source} has no rows.")
    is_filler = pl.all_horizontal(pl.nth(i).is_null() for i in range(1, frame.width))
    if len(names) > 1 and not any(isinstance(dtype, pl.List) for dtype in frame.dtypes):
        is_filler |= pl.all_horizontal(
            pl.nth(i).eq_missing(name) for i, name in enumerate(names, 1)
        )
    dropped = frame.select(is_filler).to_series()
    if frame.height and len(names) > 1 and _is_rule(frame.row(0)[1:]):
        dropped[0] = True
    if dropped.all():
        raise InputError(f"{source} has a header but no rows.")
    return frame.filter(~dropped) if dropped.any() else frame


def _is_rule(cells: tuple[Any, ...]) -> bool:
    return all(cell is None or re.fullmatch(r":?[-–—=]+:?", str(cell)) for cell in cells)
