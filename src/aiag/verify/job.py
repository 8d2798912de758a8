"""What the user asked for, read and checked before anything is drawn or paid for."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from aiag.core.identity import identity, player_name
from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.tables import check_outputs
from aiag.verify.answers import Answers
from aiag.verify.folder import FILE, UNJUDGED_FILE, Terms
from aiag.verify.results import RESULT_FILE
from aiag.verify.seats import AnswerRow
from aiag.verify.table import QuestionTable
from aiag.wording import listing

MAX_RULINGS = 100_000
SHEET = "sheet"
COLUMN = "column:"


class Settings(Record):
    tolerance: float = 0.05
    max_rulings: int = 3000
    seed: int | None = None
    out: Path | None = None
    unjudged: Path | None = None
    id: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def check(self) -> None:
        if not 0 < self.tolerance < 1:
            raise InputError(
                f"The tolerance must lie between 0 and 1 (0.05 is 5%), not {self.tolerance:g}."
            )
        if not 1 <= self.max_rulings <= MAX_RULINGS:
            raise InputError(f"--max-rulings must be from 1 to {MAX_RULINGS:,}.")
        if self.seed is not None and self.seed < 0:
            raise InputError("The seed must not be negative.")


class Job:
    """`players` has every role that is filled.

    `columns` has those that a column fills, and `debates` those that are asked row by row.
    """

    def __init__(self, table: Any, ask: str, options: Mapping[str, Any]) -> None:
        self.ask = ask
        own = {name: each for name, each in options.items() if name in Settings.model_fields}
        self.settings = settings = validated(Settings, own)
        settings.check()
        self.players = _players(options)
        self.columns = {
            role: player.removeprefix(COLUMN).strip()
            for role, player in self.players.items()
            if isinstance(player, str) and player.startswith(COLUMN)
        }
        self.has_sheet = self.players["judge"] == SHEET
        if self.has_sheet and not settings.out:
            raise InputError("A sheet is kept in a folder: name one with --out DIR.")

        out = settings.out
        self.unjudged = settings.unjudged or (out and out / UNJUDGED_FILE)
        inputs = [Path(table)] if isinstance(table, str | PathLike) else []
        check_outputs([self.unjudged, out and out / RESULT_FILE, out and out / FILE], inputs)

        columns = [*self.columns.values()]
        self.table = QuestionTable(
            table, ask, columns, settings.id, settings.encoding, settings.sheet
        )
        self.answers = self._answers(options.get("answers"))
        self._check_question()
        self.debates = {
            role: AnswerRow(role, player, self.answers.offered)
            for role, player in self.players.items()
            if role not in self.columns and player != SHEET
        }

    def terms(self) -> Terms:
        names = {
            role: player_name(identity(each.players[role])) for role, each in self.debates.items()
        }
        committed = [column for role, column in self.columns.items() if role != "judge"]
        return Terms(
            question=self.ask,
            tolerance=self.settings.tolerance,
            players=self.players | names,
            table=self.table.digest(committed) if self.settings.out else "",
            answers=self.answers.offered,
        )

    def _answers(self, listed: Any) -> Answers:
        if isinstance(listed, str):
            raise InputError('answers must be a list, such as ["yes", "no"].')
        if listed:
            if len(listed) < 2:
                raise InputError("A question has two or more answers: give --answer for each.")
            return Answers([*map(str, listed)], is_complete=True)
        if column := self.columns.get("prover") or self.columns.get("judge"):
            return Answers.found_in(self.table.column(column))
        raise InputError("No column holds the possible answers: give --answer for each.")

    def _check_question(self) -> None:
        for role in ("prover", "skeptic"):
            if role in self.columns and self.table.shows(self.columns[role]):
                raise InputError(
                    f"The question names {{{self.columns[role]}}}, which holds the {role}'s "
                    "answers. The judge must answer without seeing them."
                )
        if self.columns.keys() == self.players.keys():  # No one reads the question.
            return
        if not self.table.asks_about_rows:
            raise InputError("The question names no column. Put one in braces, as in {text}.")
        if len(self.answers.offered) < 2:
            found = listing(self.answers.offered) or "no label"
            raise InputError(
                f"The table holds only {found}: give --answer for each possible answer."
            )


def _players(options: Mapping[str, Any]) -> dict[str, Any]:
    if ("claimed" in options) == ("prover" in options):
        raise InputError(
            "Give either --claimed, the column of labels, or a --prover to write them."
        )
    if "judge" not in options:
        raise InputError("Name a --judge.")
    prover = f"{COLUMN}{options['claimed']}" if "claimed" in options else options["prover"]
    players = {"prover": prover} | {r: options[r] for r in ("skeptic", "judge") if r in options}
    if SHEET in (prover, players.get("skeptic")):
        raise InputError("Only the judge can be a sheet. Give other answers as column:NAME.")
    return players
