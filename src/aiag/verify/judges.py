"""Judges whose rulings stand in a file: a column of the table, or sheets that a person fills in."""

import io
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from aiag.errors import InputError, NoAnswerError
from aiag.tables import ROW, read_table, write_atomically, write_csv
from aiag.verify.answers import EMPTY, Answers
from aiag.verify.folder import Folder
from aiag.verify.table import QuestionTable
from aiag.wording import counted, listing

SHEET_ROWS = 100


class Judge(Protocol):
    earlier: dict[int, int]
    """The code of each ruling that it has given already, by row."""

    async def rule(self, needed: Sequence[int]) -> int:
        """Rule on the first row. The others are those that will follow if no label is overruled.

        EMPTY is a row that it cannot rule on. A `NoAnswerError` stops the reading.
        """


class ColumnJudge:
    def __init__(self, column: str, table: QuestionTable, answers: Answers, folder: Folder) -> None:
        self._cells, self._answers = table.column(column), answers
        values = self._cells.unique().drop_nulls().sort()
        unknown = answers.unknown(values)
        if (
            unknown
            and len(answers.offered) > 1
            and not any(map(answers.is_offered, map(answers.code, values)))
        ):
            raise InputError(
                f"The judge's column {column!r} holds {listing(unknown)}, and none of the "
                f"answers {listing(answers.offered)}."
            )
        self.earlier = {row: answers.code(self._cells[row]) for row in folder.stored.rulings}
        _refuse_changed_rulings(self.earlier, table, answers, folder)

    async def rule(self, needed: Sequence[int]) -> int:
        return self._answers.code(self._cells[needed[0]])


class SheetJudge:
    """Hands out numbered questions, shuffled so that their order does not show why one was drawn.

    Each batch is a new file, so that nothing which the person wrote is ever overwritten.
    """

    def __init__(self, table: QuestionTable, answers: Answers, folder: Folder) -> None:
        self._table, self._answers, self._folder = table, answers, folder
        self.earlier: dict[int, int] = {}
        for number, rows in enumerate(folder.stored.sheets, 1):
            if self._path(number).exists():
                self.earlier |= self._read(self._path(number), rows)
        _refuse_changed_rulings(self.earlier, table, answers, folder)

    async def rule(self, needed: Sequence[int]) -> int:
        if not any(needed[0] in rows for rows in self._folder.stored.sheets):
            handed_out = {row for rows in self._folder.stored.sheets for row in rows}
            batch = [row for row in needed if row not in handed_out][:SHEET_ROWS]
            random.SystemRandom().shuffle(batch)
            self._folder.keep_sheet(tuple(batch))
        number, rows = next(
            each for each in enumerate(self._folder.stored.sheets, 1) if needed[0] in each[1]
        )
        if not (path := self._path(number)).exists():
            self._write(path, rows)
        left = counted(sum(row not in self.earlier for row in rows), "question")
        raise NoAnswerError(
            f"{path} has {left} to answer, with {listing(self._answers.offered, 20)}, or ? for "
            "one that cannot be ruled on"
        )

    def _path(self, number: int) -> Path:
        return self._folder.path / f"sheet-{number}.csv"

    def _write(self, path: Path, rows: Sequence[int]) -> None:
        choices = " | ".join([*self._answers.offered, "?"])
        lines = ((at, self._table.question(row), None, choices) for at, row in enumerate(rows, 1))
        write_csv(text := io.StringIO(), ("number", "question", "answer", "choices"), lines)
        write_atomically(path, f"\ufeff{text.getvalue()}")  # By that mark Excel knows UTF-8.

    def _read(self, path: Path, rows: Sequence[int]) -> dict[int, int]:
        try:
            path.read_text("utf-8")
        except UnicodeError:  # --encoding is the table's, so it is no help here.
            raise InputError(f"{path} is no longer UTF-8. Save it as CSV UTF-8.") from None
        sheet = read_table(path, ("number", "answer"))
        if not {"number", "answer"} <= {*sheet.columns}:
            raise InputError(f"{path} must keep its columns 'number' and 'answer'.")
        by_number = {str(number): row for number, row in enumerate(rows, 1)}
        rulings = {}
        for line, number, cell in sheet.select(ROW, "number", "answer").drop_nulls("answer").rows():
            if (row := by_number.pop(str(number).removesuffix(".0"), None)) is None:
                raise InputError(f"{path}, row {line}: its number is missing, changed or repeated.")
            rulings[row] = self._answers.code(cell)
            if self._answers.unknown([cell]):
                raise InputError(
                    f"{path}, row {line}: {cell!r:.60} is none of the answers "
                    f"{listing(self._answers.offered, 20)}, nor ?."
                )
        return rulings


def _refuse_changed_rulings(
    rulings: dict[int, int], table: QuestionTable, answers: Answers, folder: Folder
) -> None:
    for row, before in folder.stored.rulings.items():
        if (now := rulings.get(row, EMPTY)) != answers.code(before):
            raise InputError(
                f"The ruling on {table.ids[row]!r:.60} was {before!r:.60} and is now "
                f"{answers.name(now) or 'missing'!r:.60}. A ruling is final once {folder.path} "
                "has counted it: change it back."
            )
