"""Numbers with a decimal point or a decimal comma, and with marks between thousands."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from aiag.errors import InputError
from aiag.tables.header import ROW

DecimalMark = Literal[".", ","]

_AMBIGUOUS = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,200 is 1200 in London and 1.2 in Berlin.


def to_numbers(texts: pl.Series, mark: DecimalMark = ".") -> pl.Series:
    """Convert texts to floats, or to null. `mark` settles only those that can be read both ways."""
    plain = texts.cast(pl.Float64, strict=False)
    if mark == "." and plain.count() == texts.count():
        return plain.fill_nan(None)
    distinct = texts.drop_nulls().unique()
    values = _read(distinct, mark).fill_null(_read(distinct, "," if mark == "." else "."))
    return texts.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)


def find_decimal_mark(table: pl.DataFrame, names: Sequence[str], source: object) -> DecimalMark:
    """Infer the decimal mark of these columns. Raise if it matters and no cell shows it."""
    ambiguous = {name: table[name].str.contains(_AMBIGUOUS) for name in names}
    if not any(cells.any() for cells in ambiguous.values()):
        return "."
    clear = pl.concat([table[name].filter(~ambiguous[name]).unique() for name in names])
    point, comma = _read(clear, "."), _read(clear, ",")
    needs_point = (point.is_not_null() & comma.is_null()).any()
    needs_comma = (comma.is_not_null() & point.is_null()).any()
    if needs_point != needs_comma:
        return "." if needs_point else ","
    # A point is doubted only among whole numbers in the hundreds, as with 1.200 and 900.
    in_hundreds = 2 * (point.abs() >= 100).sum() > point.count()
    for name in names:
        doubtful = table.filter(ambiguous[name] & (table[name].str.contains(",") | in_hundreds))
        if doubtful.height:
            text = doubtful[name][0]
            readings = sorted(to_numbers(doubtful[name][:1], mark)[0] for mark in (".", ","))
            raise InputError(
                f"{source}, row {doubtful[ROW][0]}, column {name!r}: {text!r} may be "
                f"{readings[0]:g} or {readings[1]:g}. Give --decimal-mark . or --decimal-mark ,"
            )
    return "."


def _read(texts: pl.Series, mark: DecimalMark) -> pl.Series:
    """Read strictly with this decimal mark. The other mark may stand only between thousands."""
    texts = texts.str.normalize("NFKC").str.replace("−", "-")
    other = "," if mark == "." else "."
    grouped = texts.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{other} '’]\d{{3}})+([{mark}]\d+)?$")
    texts = texts.str.replace_all(f"[{other} '’]", "").zip_with(grouped, texts)
    texts = texts.set(texts.str.contains(other, literal=True), None)
    return texts.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
