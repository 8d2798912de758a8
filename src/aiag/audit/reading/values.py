"""What the text in a cell means."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from aiag.audit.outcomes import FAIL, PASS, Caution
from aiag.audit.reading.options import Reading
from aiag.errors import InputError
from aiag.tables import ROW, parse_bools
from aiag.tables.values import MEANINGS, MISSING

_NOT_AN_OUTCOME = "Scores need --threshold, and answers a column 'truth', --truth or --verdicts."
_INVISIBLE = r"\x1b\[[\d;]*m|[\u00ad\u200b\u200e\u200f\u2060\ufeff]"


def parse_scores(
    table: pl.DataFrame, names: Sequence[str], source: str, reading: Reading, notes: list[str]
) -> list[pl.Series]:
    """Whether each cell of these columns passes. Numbers other than 0 and 1 need a threshold."""
    if reading.threshold is None or any(table.schema[name] != pl.String for name in names):
        return [parse_bools(table, name, source, _NOT_AN_OUTCOME) for name in names]
    columns = [numbers(table[name]) for name in names]
    seen = np.unique(np.concatenate([each.drop_nulls().unique().to_numpy() for each in columns]))
    low, high = reading.scale or _scale(seen, reading.threshold)
    if len(codes := seen[(seen < low) | (seen > high)]):
        shown = ", ".join(f"{code:g}" for code in codes[:5])
        doubt = "If they are real scores, give the range with --scale LOW,HIGH."
        notes.append(Caution(f"Scores of {shown} were read as error codes: unscored. {doubt}"))
    elif not reading.scale and seen.tolist() == [-1, 0, 1]:
        notes.append(Caution("-1 was read as a low score. If it marks errors, give --scale 0,1."))
    passes = []
    for name, scores in zip(names, columns, strict=True):
        words = table.select(ROW).with_columns(table[name].set(scores.is_not_null(), None))
        scores = scores.set(~scores.is_between(low, high).fill_null(True), None)
        passes.append((scores >= reading.threshold).fill_null(parse_bools(words, name, source)))
    return passes


def _scale(seen: np.ndarray, threshold: float) -> tuple[float, float]:
    """The range of real scores. An error code lies far off it, or alone below zero."""
    seen = seen[np.isfinite(seen)]
    upper = np.append(threshold, seen[seen > threshold])
    leaps = np.flatnonzero((upper[1:] >= 9 * upper[:-1]) & (upper[:-1] > 0) & (upper[1:] >= 9))
    high = upper[leaps[-1]] if len(leaps) and len(upper) - leaps[-1] <= 4 else upper[-1]
    if (seen % 1 == 0).all():  # Full marks are no error code, however far from the other scores.
        high = seen.max(initial=high, where=np.isin(seen, (10, 100)))
    negative, whole = seen[seen < 0], (seen[seen <= high] % 1 == 0).all()
    two_sided = threshold <= 0 or len(negative) > 2 or (negative % 1 != 0).any()
    if two_sided or (whole and -high in negative):
        return seen.min(initial=threshold, where=seen > -9 * max(abs(high), 10)), high
    return 0, high


def parse_truths(table: pl.DataFrame, name: str, source: str, reading: Reading) -> pl.Series:
    """Beside scores, a truth is pass or fail, or else a score on the same scale."""
    if reading.threshold is None or is_outcome(table[name]).all():
        return table[name]
    return parse_scores(table, [name], source, reading, [])[0].cast(pl.String)


def parse_costs(table: pl.DataFrame, name: str, source: str) -> pl.Series:
    text = table[name].str.normalize("NFKC").str.strip_chars("$€£ ")
    # A mark between thousands is plain where a decimal mark follows it.
    grouped = text.str.contains(r"^\d{1,3}((,\d{3})+\.|(\.\d{3})+,|( \d{3})+[.,])\d+$")
    costs = numbers(
        text.str.replace_all(r"[,. ](\d{3})(?:([,. ])(\d+)$)?", "${1}${2}${3}").zip_with(
            grouped, text
        )
    )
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


def as_seen(texts: pl.Series) -> pl.Series:
    """Texts that look the same on a screen become the same."""
    visible = texts.str.normalize("NFC").str.replace_all(_INVISIBLE, "")
    return visible.str.replace_all(r"\s+", " ").str.strip_chars()


def loosely(texts: pl.Series) -> pl.Series:
    """So do those that differ in letter case or width, and "2.0" and "2"."""
    words = as_seen(texts).str.normalize("NFKC").str.to_lowercase()
    words = words.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")
    return words.str.replace(r"^(-?\d+\.\d*[1-9])0+$", "${1}")


def comparable(texts: pl.Series, truths: pl.Series) -> pl.Series:
    """Answers in a form in which equal ones match: "b" and "B", or "yes" and "TRUE"."""
    words, spellings = loosely(texts), loosely(truths)
    real = spellings.filter(~_is_missing(spellings))
    # "None" is an answer where it can be the truth; other such words stand for an empty cell.
    can_be_none = "none" in spellings and len(real) > 0
    words = words.set((_is_missing(words) & ~((words == "none") & can_be_none)), None)
    if is_outcome(real).all():
        verdicts = {word: PASS if meaning else FAIL for word, meaning in MEANINGS.items()}
        return _bare(words).replace(verdicts)
    return words


def is_outcome(texts: pl.Series) -> pl.Series:
    return _bare(loosely(texts.drop_nulls().unique())).is_in([*MEANINGS, *MISSING])


def numbers(texts: pl.Series) -> pl.Series:
    plain = texts.str.replace(",", ".").str.replace("−", "-")
    return plain.cast(pl.Float64, strict=False).fill_nan(None)


def _bare(words: pl.Series) -> pl.Series:
    return words.str.strip_chars("*").str.strip_suffix(".")


def _is_missing(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(list(MISSING))
