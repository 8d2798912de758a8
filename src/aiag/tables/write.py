"""Write files that spreadsheets and later runs can trust."""

import csv
import re
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from aiag.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_OF_A_RUN = re.compile(r"run\.sqlite(-\w+)?|comparison\.json", re.IGNORECASE)


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    return re.sub(r"\r\n?", "\n", text)  # A lone carriage return would go out unquoted.


def write_frame(path: str | Path, frame: "pl.DataFrame") -> None:
    """Write a large frame as `write_csv` would, replacing the file whole."""
    import polars as pl

    def inert(cells: pl.Series) -> pl.Series:
        """Guard only the few values that might need it."""
        if cells.dtype == pl.Enum:
            values = pl.Series(cells.dtype.categories)  # type: ignore[attr-defined]
        elif cells.dtype == pl.String:
            values = cells
        else:
            return cells
        risky = values.filter(values.str.contains(r"^[\s=+\-@']|\r")).unique()
        return cells.cast(pl.String).replace(risky, [*map(_inert, risky)]) if len(risky) else cells

    write_atomically(path, pl.DataFrame([*map(inert, frame)]).write_csv())


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None] = ()) -> None:
    """Before any work: refuse an output that is an input, another output, a run or a database."""
    taken = [Path(path).resolve() for path in inputs if path]
    for output in filter(None, outputs):
        target = output.resolve()
        if _OF_A_RUN.fullmatch(target.name) or _is_database(target):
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
