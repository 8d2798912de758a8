"""What the text in a cell means: a score, a cost, an id or an answer."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from aiag.audit.outcomes import FAIL, PASS, Caution, matches
from aiag.audit.reading.options import Reading
from aiag.errors import InputError
from aiag.safe_text import printable
from aiag.tables import ROW, find_decimal_mark, parse_bools, to_numbers, unescape_cells
from aiag.tables.values import MEANINGS, MISSING

LOWER = "_lower"  # In a table made from logs, marks the rows in which a lower score is better.

_NOT_AN_OUTCOME = "Scores need --threshold, and answers a column 'truth', --truth or --verdicts."
_INVISIBLE = r"\\x1b\[[\d;]*m|[\u00ad\u200b\u200e\u200f\u2060\ufeff]"


def parse_scores(
    table: pl.DataFrame, names: Sequence[str], source: str, reading: Reading, notes: list[str]
) -> list[pl.DataFrame]:
    """For each column, return whether each cell `passes`, and its `score` if there is a threshold.

    Numbers other than 0 and 1 need a threshold.
    """
    lower = [_lower_is_better(table, name, reading) for name in names]
    if reading.threshold is None or any(table.schema[name] != pl.String for name in names):
        flags = [parse_bools(table, name, source, _NOT_AN_OUTCOME) for name in names]
        return [(each != flip).to_frame("passes") for each, flip in zip(flags, lower, strict=True)]
    mark = reading.decimal_mark or find_decimal_mark(table, names, source)
    columns = [to_numbers(table[name], mark) for name in names]
    low, high = _real_scores(columns, reading.threshold, reading.scale, notes)
    frames = []
    for name, scores, flip in zip(names, columns, lower, strict=True):
        words = table.select(ROW).with_columns(table[name].set(scores.is_not_null(), None))
        real = scores.set(~scores.is_between(low, high).fill_null(True), None)
        passes = (real == reading.threshold) | ((real > reading.threshold) != flip)
        passes = passes.fill_null(parse_bools(words, name, source) != flip)
        frames.append(pl.DataFrame({"passes": passes, "score": scores.cast(pl.Float32)}))
    return frames


def _lower_is_better(table: pl.DataFrame, name: str, reading: Reading) -> pl.Series | bool:
    if LOWER in table.columns and name != "truth":
        return table[LOWER] == "true"
    return any(matches(name, pattern) for pattern in reading.lower_is_better)


def _real_scores(
    columns: list[pl.Series], threshold: float, scale: tuple[float, float] | None, notes: list[str]
) -> tuple[float, float]:
    """Return the range of real scores, and warn of any error codes outside it."""
    seen = np.unique(np.concatenate([each.drop_nulls().unique().to_numpy() for each in columns]))
    low, high = scale or _infer_scale(seen, threshold)
    if len(codes := seen[(seen < low) | (seen > high)]):
        shown = ", ".join(f"{code:g}" for code in codes[:5])
        doubt = "If they are real scores, give the range with --scale LOW,HIGH."
        notes.append(Caution(f"Scores of {shown} were read as error codes: unscored. {doubt}"))
    elif not scale and seen.tolist() == [-1, 0, 1]:
        notes.append(Caution("-1 was read as a low score. If it marks errors, give --scale 0,1."))
    return low, high


def _infer_scale(seen: np.ndarray, threshold: float) -> tuple[float, float]:
    """An error code lies far above the other scores, or alone below zero."""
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
    return parse_scores(table, [name], source, reading, [])[0]["passes"].cast(pl.String).alias(name)


def parse_costs(table: pl.DataFrame, name: str, source: str, reading: Reading) -> pl.Series:
    bare = table.select(ROW, pl.col(name).str.replace_all(r"^[$€£]\s*|\s*[$€£]$", ""))
    costs = to_numbers(bare[name], reading.decimal_mark or find_decimal_mark(bare, [name], source))
    is_cost = (costs.is_finite() & (costs >= 0)).fill_null(False)
    if (unread := table.filter(~is_cost & ~_is_missing(table[name]))).height:
        raise InputError(
            f"{source}, row {unread[ROW][0]}, column {name!r}: {unread[name][0]!r:.60} is not a "
            "cost. Write a number of 0 or more, such as 1234.5."
        )
    return costs


def normalize(texts: pl.Series) -> pl.Series:
    """Make texts equal that look the same in a spreadsheet."""
    texts = unescape_cells(texts).str.replace_all("\r", "\n")
    # Control characters are spelt out as in an export, so that its ids match those of its run.
    controlled = texts.filter(texts.str.contains(r"[\p{Cc}\p{Cf}&&[^\t\n]]"))
    if len(controlled := controlled.unique()):
        texts = texts.replace(controlled, [*map(printable, controlled)])
    visible = texts.str.normalize("NFC").str.replace_all(_INVISIBLE, "")
    return visible.str.replace_all(r"\s+", " ").str.strip_chars()


def normalize_loosely(texts: pl.Series) -> pl.Series:
    """Also ignore letter case and width, curly quotes, and trailing zeros as in "2.0"."""
    words = normalize(texts).str.normalize("NFKC").str.to_lowercase()
    words = words.str.replace_many([*"‘’“”"], [*"''\"\""])
    words = words.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")
    return words.str.replace(r"^(-?\d+\.\d*[1-9])0+$", "${1}")


def loose_ids(texts: pl.Series) -> pl.Series:
    """Also ignore leading zeros, which a spreadsheet drops."""
    return normalize_loosely(texts).str.replace(r"^0+(\d+)$", "${1}")


def normalize_answers(texts: pl.Series, truths: pl.Series) -> pl.Series:
    """Make equal answers match: "b" and "B", "yes" and "TRUE", "1,200" and "1200"."""
    words, spellings = normalize_loosely(texts), normalize_loosely(truths)
    real = spellings.filter(~_is_missing(spellings))
    # "None" is an answer where it can be the truth; other such words stand for an empty cell.
    can_be_none = "none" in spellings and len(real) > 0
    words = words.set((_is_missing(words) & ~((words == "none") & can_be_none)), None)
    if is_outcome(real).all():
        verdicts = {word: PASS if meaning else FAIL for word, meaning in MEANINGS.items()}
        return _without_emphasis(words).replace(verdicts)
    words = words.str.replace(r"^([a-z]+|-?\d+)\.$", "${1}")
    is_grouped = words.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$").fill_null(False)
    return words.str.replace_all(",", "").zip_with(is_grouped, words)


def is_outcome(texts: pl.Series) -> pl.Series:
    """For each distinct text, whether it is a spelling of true, of false or of an empty cell."""
    words = _without_emphasis(normalize_loosely(texts.drop_nulls().unique()))
    return words.is_in([*MEANINGS, *MISSING])


def _without_emphasis(words: pl.Series) -> pl.Series:
    return words.str.strip_chars("*").str.strip_suffix(".")


def _is_missing(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().is_in(list(MISSING))
