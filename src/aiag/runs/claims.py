"""The claims of a run, from a file or from Python."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, overload

import polars as pl
from pydantic import ConfigDict, Field, StrictInt, TypeAdapter, model_validator

from aiag.core.transcript import Move
from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.runs.columns import CLAIM_NAMES, OPTIONAL, OTHERS, SUBJECTS, Columns, arranged, sources_of
from aiag.subjects import Question, Work
from aiag.subjects.candidates import whole_number
from aiag.tables import ROW, column_key, read_frame, read_table, read_text
from aiag.tables.values import MISSING
from aiag.texts import split_steps
from aiag.works.files import inspect_works

_PLAIN_TEXT = {".txt", ".text", ".md", ""}
_LIST_MARKER = r"^([-*•]|\d+[.)])\s+"
_HEADING_OR_RULE = r"^#+ |^([-*_=]\s*){3,}$"
_TRAILING_LABEL = r"(?i)(\t[01]|[\t,;]\s*(true|false))$"
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_FIRST_NUMBER = {"label_index": 0, "label_number": 1}
_UNLIKELY = 0.05
_TRUTH: TypeAdapter[bool | None] = TypeAdapter(bool | None)


class Claim(Record):
    """A row. `task` and `work` make a `Work`, and `question` and `candidates` a `Question`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    claim: Any
    """A sentence, a `Work`, a `Question`, or any JSON value for a formal game."""
    id: str | None = None
    """Left out, the run derives one from the claim, its context and its steps."""
    label: bool | StrictInt | None = None
    """Whether the claim is true, or the index of the right candidate. No player sees it."""
    context: str | None = None
    steps: tuple[str, ...] | None = None
    prover_candidate: int | None = None
    columns: dict[str, Any] = Field(default_factory=dict)
    """The row's other columns. They reach the export, and no player."""
    replayed_moves: tuple[Move, ...] = ()
    """The debaters' moves in an earlier run, where that is judged again."""

    def given(self) -> dict[str, Any]:
        """Return what a debate is called with, beside the claim."""
        given: dict[str, Any] = {"context": self.context, "steps": self.steps}
        if self.prover_candidate is not None:
            given["prover_candidate"] = self.prover_candidate
        return given

    @model_validator(mode="before")
    @classmethod
    def _from_row(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        row = dict(given)
        for names in SUBJECTS[1:]:
            if "claim" not in row and {*names} <= row.keys():
                row["claim"] = {name: row.pop(name) for name in names}
                if "work" in names:
                    row["claim"] |= _work_settings(row.get("columns", row))
        if _is_question(row.get("claim")):
            row |= _right_candidate(validated(Question, row["claim"]), row)
        elif type(row.get("label")) is not bool and "label" in row:
            with suppress(ValueError):
                row["label"] = _TRUTH.validate_python(row["label"])
            if type(row["label"]) is int:
                raise InputError(f"the label of a claim is true or false, not {row['label']}")
        if "claim" in row and (others := [name for name in row if name not in cls.model_fields]):
            row["columns"] = {str(name): row.pop(name) for name in others}
        return row


Claims = str | PathLike[str] | Iterable[Any]
"""A file, a data frame, a Hugging Face data set, or a list of claims or of dicts."""


def read_claims(
    path: Any,
    *,
    columns: Columns | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Sequence[Claim]:
    """Read a table, from a file, a data frame or a data set; or plain text, a claim on each line.

    A table has `claim`, or `question` and `candidates`, or `task` and `work`. `columns` gives
    the table's own name for any of aiag's, as in {"work": "solution"}.
    """
    expected, verbatim = sources_of(columns := columns or {})
    if not isinstance(path, str | PathLike):
        return _claims_of(read_frame(path, expected, verbatim), columns, "the table")
    path = Path(path)
    if path.suffix == ".eval":
        return [Claim(claim=Work(e.task, e.work), id=e.id) for e in inspect_works(path)]
    is_plain = path.suffix.lower() in _PLAIN_TEXT and not columns
    if is_plain and (lines := _lines(path, encoding)) is not None:
        return _Table(lines, path)
    table = read_table(path, expected, encoding=encoding, sheet=sheet, verbatim=verbatim)
    return _claims_of(table, columns, path)


def _claims_of(table: pl.DataFrame, columns: Columns, source: object) -> "_Table":
    table = arranged(table, columns, source)
    if {"candidates", "label"} <= {*table.columns} and _labels_count_from_one(table, source):
        table = table.rename({"label": "label_number"})
    return _Table(table, source)


def _labels_count_from_one(table: pl.DataFrame, source: object) -> bool:
    """Labels count from 0, unless so many lack a 0 that it can hardly be chance.

    Then they count from 1 if the last candidate is ever named that way, and are refused if not.
    """
    if _FIRST_NUMBER.keys() & table.columns:
        return False
    chance_of_no_zero, names_last, are_all_numbers = 1.0, False, True
    for label, cell in table.select("label", "candidates").drop_nulls().iter_rows():
        if (number := whole_number(label)) is None:
            are_all_numbers &= str(label).lower() in MISSING
            continue
        try:
            candidates = _candidates(cell)
        except InputError:
            return False  # It is raised again when the row is read, with the row's number.
        if number > len(candidates) or number in map(whole_number, candidates):
            are_all_numbers = False
        elif number == 0:
            return False
        else:
            chance_of_no_zero *= 1 - 1 / len(candidates)
            names_last |= number == len(candidates)
    if chance_of_no_zero >= _UNLIKELY:
        return False
    if names_last and are_all_numbers:
        return True
    raise InputError(
        f"{source}: no label is 0, so the candidates may be counted from 1. If they are, give "
        "--column label_number=label. If they are counted from 0, give --column label_index=label."
    )


def _work_settings(row: Mapping[str, Any]) -> dict[str, str]:
    """Without a repo, a column `test` is the user's own, as in HumanEval."""
    names = ("rubric", "repo", "test") if row.get("repo") else ("rubric",)
    return {name: str(row[name]) for name in names if row.get(name)}


def peeked(claims: Claims) -> tuple[Any, Claims]:
    """The first claim, which shows the kind of them all, and the claims still whole."""
    if isinstance(claims, Mapping):
        raise InputError("claims must be a file, a table, or a list of texts or of dicts")
    if (
        isinstance(claims, str | PathLike)
        or hasattr(claims, "columns")
        or hasattr(claims, "to_polars")
    ):
        claims = read_claims(claims)
    if isinstance(claims, Sequence):
        first = claims[:1]
    else:
        first = [*islice(rest := iter(claims), 1)]
        claims = chain(first, rest)
    return next((claim.claim for _, claim in _numbered(first)), None), claims


def located(claims: Claims) -> Iterator[tuple[str, Claim]]:
    """Each claim, after the words that tell a user where it stands."""
    return _numbered(peeked(claims)[1])


def _numbered(claims: Any) -> Iterator[tuple[str, Claim]]:
    if isinstance(claims, _Table):
        yield from claims.located()
        return
    for number, given in enumerate(claims, start=1):
        where = f"claim {number}"
        fields = given if isinstance(given, Claim | Mapping) else {"claim": given}
        yield where, validated(Claim, fields, where)


def _is_question(claim: Any) -> bool:
    return isinstance(claim, Question) or (
        isinstance(claim, dict) and claim.keys() == {"question", "candidates"}
    )


def _right_candidate(question: Question, row: dict[str, Any]) -> dict[str, int | None]:
    given = {name: row.pop(name, None) for name in _FIRST_NUMBER}
    for name, cell in given.items():
        if cell is None or str(cell).lower() in MISSING:
            continue
        first, number = _FIRST_NUMBER[name], whole_number(cell)
        if number is None or not 0 <= (index := number - first) < len(question.candidates):
            raise InputError(f"{name} {cell!r:.60} is no candidate, counting from {first}")
        named = None
        with suppress(InputError):  # The index is there to settle a label that is unclear.
            named = question.index(row.get("label", ""))
        if named not in (None, index) and row.get("label") is not None:
            raise InputError(f"the label {row['label']!r:.60} is not candidate {number}")
        return {"label": index}
    if (label := row.get("label")) is None:
        return {}
    is_blank = str(label).strip().lower() in MISSING - {
        c.strip().lower() for c in question.candidates
    }
    return {"label": None if is_blank else question.index(label)}


def _candidates(cell: Any) -> list[str]:
    """A blank one stays to be refused, unless it is last: dropping it would move the label."""
    listed = _listed(cell) if isinstance(cell, str) else cell
    texts = ["" if each is None else str(each) for each in listed]
    while texts and not texts[-1].strip():
        texts.pop()
    if found := next((text for text in texts if re.match(r"""\{["'].*\}$""", text, re.S)), None):
        # It may well hold the answer key, which every player would read.
        raise InputError(f"the candidate {found:.60} is an object: give only its text")
    return texts


def _listed(cell: str) -> list[Any]:
    """Candidates in one cell: a list in JSON or Python, or texts between bars or on lines."""
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if _QUOTED.sub("", cell).strip("[] \n"):
                return list(ast.literal_eval(cell))
            # numpy prints no commas, and Python would join its strings into one.
            return [*map(ast.literal_eval, _QUOTED.findall(cell))]
    separator = next((each for each in "\n|;" if each in cell), None)
    if separator is None:
        raise InputError(f"the candidates {cell!r:.60} are no list: put | between them")
    return [text.strip() for text in cell.split(separator) if text.strip() or separator != "\n"]


def _lines(path: Path, encoding: str) -> pl.DataFrame | None:
    """None if the text is a table after all, as spreadsheets save "tab-delimited text"."""
    lines = pl.DataFrame({"claim": read_text(path, encoding).split("\n")})
    claim = pl.col("claim")
    lines = lines.with_row_index(ROW, offset=1).with_columns(claim.str.strip_chars())
    lines = lines.filter(claim != "", ~claim.str.contains(_HEADING_OR_RULE))
    for line in lines["claim"].head(5):
        cells = {column_key(cell.strip(' "')) for cell in re.split(r"[,;\t|]", line)}
        if any({*names} <= cells for names in SUBJECTS[1:]):
            return None
        if cells == {"claim"} or (cells & set(CLAIM_NAMES) and cells & set(OPTIONAL)):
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

    def __init__(self, rows: pl.DataFrame, path: object) -> None:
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
        steps, row["columns"] = row.get("steps"), row.pop(OTHERS, None) or {}
        if isinstance(self._path, Path) and (repo := row["columns"].get("repo")):
            beside = self._path.parent / str(repo)
            row["columns"]["repo"] = str(beside) if beside.is_dir() else repo
        try:
            row["steps"] = (split_steps(steps) if isinstance(steps, str) else steps) or None
            if "candidates" in row:
                row["candidates"] = _candidates(row["candidates"])
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        return where, validated(Claim, row, where)
