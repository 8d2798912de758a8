"""Rows such as "Total" or "Average", which a spreadsheet has around its data."""

import re

import polars as pl

from aiag.tables.header import ROW, column_key
from aiag.tables.numbers import to_numbers

_NAME = re.compile(
    r"((grand|overall|macro|micro|weighted|column)_)?(totals?|sum|averages?|avg|mean|median|overall"
    r"|summary|all|min|max|count|std|stdev|std_dev|sd|accuracy|correct|(pass|error)_rate)"
    r"(_(scores?|accuracy|correct|passed))?(_?\(.*\))?"
)
_SUBTOTAL = r"(?i)(^|\s)((sub)?total|average|avg|mean)\W*$"
_MOST_SUBTOTALS = 1000
_FIGURE = re.compile(r"[-+]?\d[\d., /]*%?")
_ZERO_OR_ONE = re.compile(r"[01]([.,]0+)?")
_FEWEST_ROWS = 5  # In fewer, a row may equal the mean of the others by chance.


def split_summary_rows(table: pl.DataFrame, key: str | None) -> tuple[pl.DataFrame, list[int]]:
    """Return the table without its summary rows, and their row numbers.

    `key` is the column of ids. At either end, a summary is named like one or, in any language,
    holds the sum or the mean of each column. In between, a subtotal must do both.
    """
    start, end = 0, table.height
    while end > 1 and _is_summary(table[end - 1], table[: end - 1], key):
        end -= 1
    while start < end - 1 and _is_summary(table[start], table[start + 1 : end], key):
        start += 1
    subtotals = _subtotals(table[start:end], key) if key else []
    kept = table[start:end].filter(~pl.col(ROW).is_in(subtotals)) if subtotals else table[start:end]
    return kept, [*table[ROW][:start], *subtotals, *table[ROW][end:]]


def _is_summary(row: pl.DataFrame, others: pl.DataFrame, key: str | None) -> bool:
    cells = {name: cell for name, cell in row.row(0, named=True).items() if isinstance(cell, str)}
    title = cells.pop(key) if key and key in cells else next(iter(cells.values()), "")
    figures = _figures(row, key)
    if _NAME.fullmatch(column_key(title.strip("*:.% "))):
        # An item may be called "median" too, and then it has verdicts like any other.
        only_verdicts = all(map(_ZERO_OR_ONE.fullmatch, figures.values()))
        return not cells or not only_verdicts or _adds_up(figures, others)
    if others.height < _FEWEST_ROWS or len(figures) < 2 or not _adds_up(figures, others):
        return False
    return any(cell not in others[name] for name, cell in figures.items())


def _subtotals(table: pl.DataFrame, key: str) -> list[int]:
    """Return the numbers of the rows that sum up those since the last subtotal."""
    rows, start = [], 0
    if table.schema[key] == pl.String:
        for place in table[key].str.contains(_SUBTOTAL).arg_true().head(_MOST_SUBTOTALS):
            if place - start > 1 and _adds_up(_figures(table[place], key), table[start:place]):
                rows.append(table[ROW][place])
                start = place + 1
    return rows


def _figures(row: pl.DataFrame, key: str | None) -> dict[str, str]:
    cells = row.row(0, named=True).items()
    return {n: c for n, c in cells if n != key and isinstance(c, str) and _FIGURE.fullmatch(c)}


def _adds_up(figures: dict[str, str], rows: pl.DataFrame) -> bool:
    return bool(figures) and all(_is_sum_or_mean(c, rows[name]) for name, c in figures.items())


def _is_sum_or_mean(cell: str, column: pl.Series) -> bool:
    value, numbers = to_numbers(pl.Series([cell]))[0], to_numbers(column)
    if value is None or not numbers.count():
        return False
    decimals = re.search(r"[.,](\d+)$", cell)
    rounding = 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0
    total = float(numbers.sum())
    return any(abs(value - each) <= rounding + 1e-9 for each in (total, total / numbers.count()))
