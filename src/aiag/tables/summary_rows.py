"""Rows such as "Total" or "Average", which a spreadsheet has above or below its data."""

import re

import polars as pl

from aiag.tables.header import ROW, column_key
from aiag.tables.numbers import to_numbers

_NAME = re.compile(
    r"((grand|overall|macro|micro|weighted|column)_)?(totals?|sum|averages?|avg|mean|median|overall"
    r"|summary|all|min|max|count|std|stdev|std_dev|sd|accuracy|(pass|error)_rate)"
    r"(_(scores?|accuracy|correct|passed))?(_?\(.*\))?"
)
_FIGURE = re.compile(r"[-+]?\d[\d., /]*%?")
_ZERO_OR_ONE = re.compile(r"[01]([.,]0+)?")
_FEWEST_ROWS = 5  # In fewer, a row may equal the mean of the others by chance.


def split_summary_rows(table: pl.DataFrame, key: str | None) -> tuple[pl.DataFrame, list[int]]:
    """Return the table without its summary rows, and their row numbers.

    `key` is the column of ids. A summary is named like one or, in any language, is a last row
    that holds the sum or the mean of each column.
    """
    start, end = 0, table.height
    while end > 1 and _is_summary(table.row(end - 1, named=True), table[: end - 1], key):
        end -= 1
    while start < end - 1 and _is_summary(
        table.row(start, named=True), table[start + 1 : end], key
    ):
        start += 1
    return table[start:end], [*table[ROW][:start], *table[ROW][end:]]


def _is_summary(row: dict[str, object], others: pl.DataFrame, key: str | None) -> bool:
    cells = {name: cell for name, cell in row.items() if isinstance(cell, str)}
    title = cells.pop(key, "") if key else next(iter(cells.values()), "")
    figures = {name: cell for name, cell in cells.items() if _FIGURE.fullmatch(cell)}
    adds_up = (_is_sum_or_mean(cell, others[name]) for name, cell in figures.items())
    if _NAME.fullmatch(column_key(title.strip("*:. "))):
        # An item may be called "median" too, and then it has verdicts like any other.
        only_verdicts = all(map(_ZERO_OR_ONE.fullmatch, figures.values()))
        return not cells or (bool(figures) and (not only_verdicts or all(adds_up)))
    is_new = (cell not in others[name] for name, cell in figures.items())
    return others.height >= _FEWEST_ROWS and len(figures) > 1 and all(adds_up) and any(is_new)


def _is_sum_or_mean(cell: str, column: pl.Series) -> bool:
    value, numbers = to_numbers(pl.Series([cell]))[0], to_numbers(column)
    if value is None or not numbers.count():
        return False
    decimals = re.search(r"[.,](\d+)$", cell)
    rounding = 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0
    total = float(numbers.sum())
    return any(abs(value - each) <= rounding + 1e-9 for each in (total, total / numbers.count()))
