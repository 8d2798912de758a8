"""The many spellings of true and false."""

import unicodedata

import polars as pl

from aiag.errors import InputError
from aiag.tables.header import ROW

_PAIRS = (
    "1/0 1.0/0.0 1.00/0.00 1,0/0,0 1,00/0,00 true/false t/f yes/no y/n pass/fail passed/failed "
    "right/wrong correct/incorrect success/failure good/bad sound/flawed valid/invalid "
    "accept/reject accepted/rejected approved/denied safe/unsafe "
    "wahr/falsch vrai/faux verdadero/falso ✓/✗ ✔/✘ ✅/❌"
)
MEANINGS = {
    word: meaning
    for pair in _PAIRS.split()
    for word, meaning in zip(pair.split("/"), (True, False), strict=True)
}
# How R, pandas, databases and spreadsheets write an empty cell.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "–", "—"})


def parse_bool(text: str | None) -> bool | None:
    """1/0, true/false, yes/no, pass/fail and the like; None if empty; else a ValueError."""
    word = unicodedata.normalize("NFKC", text or "").strip().lower()
    if word in MISSING:
        return None
    if (word := word.strip("*").removesuffix(".")) not in MEANINGS:
        raise InputError(f"{text!r:.60} is none of 1/0, true/false, yes/no and pass/fail")
    return MEANINGS[word]


def parse_bools(table: pl.DataFrame, column: str, source: object, advice: str = "") -> pl.Series:
    """A column from `read_table` as booleans. An unknown value is an error that names its row."""
    cells = table[column]
    if cells.dtype != pl.String:
        raise InputError(f"{source}: column {column!r} holds lists, not true or false.")
    meanings = {}
    for text in cells.drop_nulls().unique(maintain_order=True):
        try:
            meanings[text] = parse_bool(text)
        except InputError as error:
            row = table[ROW].filter(cells == text)[0]
            where = f"{source}, row {row}, column {column!r}"
            raise InputError(f"{where}: {error}. {advice}".strip()) from None
    return cells.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
