"""Write files that spreadsheets and later runs can trust."""

import csv
import re
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

import polars as pl

from aiag.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# What a spreadsheet rewrites as a number, a date or a time: 007, 81/1, 12e45, 1.10 or MAR-1.
_CONVERTED = re.compile(
    r"\d[\d\s.,:/%e+-]*|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[ -]?\d+",
    re.IGNORECASE,
)
_SHORT_INTEGER = re.compile(r"0|[1-9]\d{0,10}")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_RUN_FILES = re.compile(r"run\.sqlite(-\w+)?|comparison\.json", re.IGNORECASE)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_escape_formula, header))
    writer.writerows(map(_escape_formula, row) for row in rows)


def _escape_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    return re.sub(r"\r\n?", "\n", text)  # A lone carriage return would go out unquoted.


def write_frame(path: str | Path, frame: pl.DataFrame) -> None:
    """Write a large frame as `write_csv` would, replacing the file whole."""

    def escape(cells: pl.Series) -> pl.Series:
        """Guard only the few values that might need it."""
        if cells.dtype == pl.Enum:
            values = pl.Series(cells.dtype.categories)  # type: ignore[attr-defined]
        elif cells.dtype == pl.String:
            values = cells
        else:
            return cells
        risky = values.filter(values.str.contains(r"^[\s=+\-@']|\r")).unique()
        return (
            cells.cast(pl.String).replace(risky, [*map(_escape_formula, risky)])
            if len(risky)
            else cells
        )

    write_atomically(path, pl.DataFrame([*map(escape, frame)]).write_csv())


def escape_id(text: str) -> str:
    """For a sheet that people fill in: put an apostrophe before an id that would be rewritten."""
    return f"'{text}" if _CONVERTED.fullmatch(text) and not _SHORT_INTEGER.fullmatch(text) else text


def unescape_cells(texts: pl.Series) -> pl.Series:
    """Take off the apostrophes of `write_csv` and `escape_id`, to match ids that come back."""
    return texts.str.replace(rf"(?i)^'+({_FORMULA.pattern}|(?:{_CONVERTED.pattern})$)", "${1}")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None] = ()) -> None:
    """Before any work: refuse an output that is an input, another output, a run or a database."""
    taken = [Path(path).resolve() for path in inputs if path]
    for output in filter(None, outputs):
        target = output.resolve()
        if _RUN_FILES.fullmatch(target.name) or _is_database(target):
            raise InputError(f"Writing {output} would overwrite a run or a database.")
        same = (target.samefile(path) for path in taken if path.exists() and target.exists())
        if target in taken or any(same):
            raise InputError(f"Writing {output} would overwrite another file of this command.")
        taken.append(target)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def write_atomically(path: str | Path, text: str) -> None:
    """Replace a file whole, so that a crash or a full disk leaves the old one."""
    path = Path(path)
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        path.write_text(text, "utf-8")
        return
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, "utf-8")
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from error
