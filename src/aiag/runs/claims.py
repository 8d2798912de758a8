"""The claims of a run, from a file or from Python."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, overload

import polars as pl
from pydantic import ConfigDict, model_validator

from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.tables import ROW, column_key, parse_bools, read_table, read_text
from aiag.texts import split_steps

# The first of these that a table has holds its claims.
_CLAIM_COLUMNS = ("claim", "claims", "statement", "text")
_WORK = ("task", "work")
_OPTIONAL = ("id", "label", "context", "steps")
_PLAIN_TEXT = {".txt", ".text", ".md", ""}
_LIST_MARKER = r"^([-*•]|\d+[.)])\s+"
_HEADING_OR_RULE = r"^#+ |^([-*_=]\s*){3,}$"
_TRAILING_LABEL = r"(?i)(\t[01]|[\t,;]\s*(true|false))$"


class Claim(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    claim: Any
    """A sentence, or any JSON value for a formal game. A row's `task` and `work` make a `Work`."""
    id: str | None = None
    """Left out, the run derives one from the claim, its context and its steps."""
    label: bool | None = None
    """Whether the claim is true. No player sees it."""
    context: str | None = None
    steps: tuple[str, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_work(cls, row: Any) -> Any:
        if not isinstance(row, Mapping) or "claim" in row or not {*_WORK} <= row.keys():
            return row
        others = {name: value for name, value in row.items() if name not in _WORK}
        return others | {"claim": {name: row[name] for name in _WORK}}


Claims = str | PathLike[str] | Iterable[str | Claim | Mapping[str, Any]]


def read_claims(
    path: str | PathLike[str], *, encoding: str = "utf-8", sheet: str | None = None
) -> Sequence[Claim]:
    """Read a table with `claim`, or `task` and `work`; or plain text, a claim on each line."""
    path = Path(path)
    if path.suffix.lower() in _PLAIN_TEXT and (lines := _lines(path, encoding)) is not None:
        return _Table(lines, path)
    table = read_table(path, (*_CLAIM_COLUMNS, *_WORK, *_OPTIONAL), encoding=encoding, sheet=sheet)
    column = next((name for name in _CLAIM_COLUMNS if name in table.columns), None)
    subject = _WORK if column is None and {*_WORK} <= {*table.columns} else ()
    if column is None and not subject:
        found = ", ".join(f"{name!r:.40}" for name in table.columns[1:9])
        raise InputError(
            f"{path} has no 'claim' column, nor 'task' and 'work', only {found}. Add that header, "
            "or save one claim a line in a .txt file."
        )
    optional = [name for name in _OPTIONAL if name in table.columns]
    table = table.select(ROW, *optional, *subject or [pl.col(str(column)).alias("claim")])
    for name in ("claim", *subject, "id", "context"):
        if name in table.columns and table.schema[name] != pl.String:
            raise InputError(f"{path}: column {name!r} holds lists, not text.")
    if "label" in optional:
        table = table.with_columns(label=parse_bools(table, "label", path))
    for name in subject or ["claim"]:
        if (empty := table.filter(pl.col(name).is_null())).height:
            raise InputError(f"{path}, row {empty[ROW][0]}: the {name} is empty.")
    return _Table(table, path)


def located(claims: Claims) -> Iterator[tuple[str, Claim]]:
    """Each claim, after the words that tell a user where it stands."""
    if isinstance(claims, str | PathLike):
        claims = read_claims(claims)
    if isinstance(claims, _Table):
        yield from claims.located()
        return
    if isinstance(claims, Mapping) or hasattr(claims, "columns"):
        raise InputError("claims must be a file, or a list of texts or of dicts with a 'claim' key")
    for number, given in enumerate(claims, start=1):
        where = f"claim {number}"
        fields = given if isinstance(given, Claim | Mapping) else {"claim": given}
        yield where, validated(Claim, fields, where)


def _lines(path: Path, encoding: str) -> pl.DataFrame | None:
    """None if the text is a table after all, as spreadsheets save "tab-delimited text"."""
    lines = pl.DataFrame({"claim": read_text(path, encoding).split("\n")})
    claim = pl.col("claim")
    lines = lines.with_row_index(ROW, offset=1).with_columns(claim.str.strip_chars())
    lines = lines.filter(claim != "", ~claim.str.contains(_HEADING_OR_RULE))
    for line in lines["claim"].head(5):
        cells = {column_key(cell.strip(' "')) for cell in re.split(r"[,;\t|]", line)}
        if cells == {"claim"} or (cells & set(_CLAIM_COLUMNS) and cells & set(_OPTIONAL)):
            return None
    _refuse_records(lines["claim"], path)
    if lines.height > 1 and re.fullmatch(r"(?i)claims|.*:", lines["claim"][0]):
        lines = lines.slice(1)  # A title.
    if lines["claim"].str.contains(_LIST_MARKER).all():  # Else "- 3 is negative" keeps its sign.
        lines = lines.with_columns(claim.str.replace(_LIST_MARKER, ""))
    return lines


def _refuse_records(lines: pl.Series, path: Path) -> None:
    """Read as sentences, these would show their labels to the players."""
    if lines.head(2).str.contains(r'^\[?\s*\{\s*("|$)').any():
        raise InputError(f"{path} holds JSON: give it the ending .jsonl or .json.")
    if len(lines) > 1 and lines.slice(1).str.contains(_TRAILING_LABEL).all():
        raise InputError(f"{path} has labels after its claims: head the columns claim and label.")


class _Table(Sequence[Claim]):
    """Claims stay in columns until asked for, which takes a tenth of the memory."""

    def __init__(self, rows: pl.DataFrame, path: Path) -> None:
        self._rows, self._path = rows, path

    def __len__(self) -> int:
        return self._rows.height

    @overload
    def __getitem__(self, index: int) -> Claim: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Claim]: ...
    def __getitem__(self, index: int | slice) -> Claim | Sequence[Claim]:
        if isinstance(index, slice):
            return _Table(self._rows[index], self._path)
        return self._read(self._rows.row(range(len(self))[index], named=True))[1]

    def __iter__(self) -> Iterator[Claim]:
        return (claim for _, claim in self.located())

    def __repr__(self) -> str:
        return f"<{len(self):,} claims from {self._path}>"

    def located(self) -> Iterator[tuple[str, Claim]]:
        return map(self._read, self._rows.iter_rows(named=True))

    def _read(self, row: dict[str, Any]) -> tuple[str, Claim]:
        where = f"{self._path}, row {row.pop(ROW)}"
        steps = row.get("steps")
        try:
            row["steps"] = (split_steps(steps) if isinstance(steps, str) else steps) or None
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        return where, validated(Claim, row, where)
