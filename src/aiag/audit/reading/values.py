"""What the text in a cell means."""

import polars as pl

from aiag.errors import InputError
from aiag.tables import ROW, parse_bools
from aiag.tables.values import MEANINGS, MISSING

_NOT_AN_OUTCOME = (
    "For scores give --threshold; for answers, a column 'truth' or --truth FILE. "
    "--column item=NAME names the items, and --ignore leaves a column out."
)


def parse_scores(table: pl.DataFrame, name: str, source: str, threshold: float | None) -> pl.Series:
    """Whether each cell is right. Numbers other than 0 and 1 need a threshold."""
    if threshold is None:
        return parse_bools(table, name, source, _NOT_AN_OUTCOME)
    scores = _numbers(table[name])
    words = table.select(ROW).with_columns(table[name].set(scores.is_not_null(), None))
    return (scores >= threshold).fill_null(parse_bools(words, name, source))


def parse_costs(table: pl.DataFrame, name: str, source: str) -> pl.Series:
    text = table[name].str.strip_chars("$€£ ")
    costs = _numbers(text)
    ambiguous = text.str.contains(r"^[1-9]\d{0,2},\d{3}$")
    unread = ~(costs.is_finite() & (costs >= 0)).fill_null(False) & ~_is_missing(text)
    bad = (ambiguous | unread).fill_null(False)
    if bad.any():
        row = bad.arg_true()[0]
        raise InputError(
            f"{source}, row {table[ROW][row]}, column {name!r}: {table[name][row]!r:.60} is no "
            "plain cost. Write a number of 0 or more, such as 1234.5."
        )
    return costs


def comparable(texts: pl.Series, truths: pl.Series) -> pl.Series:
    """Answers in a form in which equal ones match: "b" and "B", "2.0" and "2", "yes" and "TRUE"."""
    words = texts.str.to_lowercase()
    spellings = truths.str.to_lowercase().unique()
    real = spellings.filter(~_is_missing(spellings))
    # "None" is an answer where it can be the truth; other such words stand for an empty cell.
    can_be_none = "none" in spellings and len(real) > 0
    words = words.set((_is_missing(words) & ~((words == "none") & can_be_none)), None)
    words = words.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")
    words = words.str.replace(r"^(-?\d+\.\d*[1-9])0+$", "${1}")
    if real.is_in(list(MEANINGS)).all():
        return words.replace({word: str(int(meaning)) for word, meaning in MEANINGS.items()})
    return words


def _numbers(texts: pl.Series) -> pl.Series:
    return texts.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)


def _is_missing(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(list(MISSING))
