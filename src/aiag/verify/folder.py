"""The record that keeps a verification to its table, its draws and its rulings."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from aiag.errors import InputError
from aiag.records import Record
from aiag.tables import write_atomically
from aiag.verify.results import RESULT_FILE

FILE = "verification.json"
UNJUDGED_FILE = "unjudged.csv"


class Terms(Record):
    """What is fixed before any row is drawn."""

    question: str
    tolerance: float
    players: dict[str, str]
    table: str
    """A digest of the ids, the question's columns, and the prover's and skeptic's."""
    answers: tuple[str, ...]


class _Stored(Record):
    format_version: Literal[1] = 1
    terms: Terms
    seed: int | None = None
    seed_was_given: bool = False
    commitment: str = ""
    """A digest of the prover's and the skeptic's answers, where no column holds them."""
    rulings: dict[int, str] = {}
    """By the row's place in the table."""
    decided_on: tuple[int, ...] = ()
    """The rows that were read up to the verdict, once there is one."""
    sheets: tuple[tuple[int, ...], ...] = ()
    """The rows on each sheet that was handed out."""


class Folder:
    def __init__(self, path: Path, terms: Terms, seed: int | None) -> None:
        self.path, self._given_seed = path, seed
        self.stored = self._read() or _Stored(terms=terms)
        if self.stored.seed is not None:
            self._refuse_changes(terms)
        self._update(terms=terms)

    def draw_seed(self, commitment: str) -> int:
        """Fix the prover's and the skeptic's answers, and only then the seed."""
        if (seed := self.stored.seed) is None:
            # 53 bits are the most that every reader of JSON keeps exactly.
            seed = secrets.randbits(53) if self._given_seed is None else self._given_seed
            self._update(
                seed=seed, seed_was_given=self._given_seed is not None, commitment=commitment
            )
        if commitment != self.stored.commitment:
            raise InputError(
                f"The answers stored in {self.path} changed after its rows were drawn."
            )
        return seed

    def keep_rulings(self, rulings: Mapping[int, str], decided_on: Sequence[int]) -> None:
        self._update(rulings=self.stored.rulings | dict(rulings), decided_on=tuple(decided_on))

    def keep_sheet(self, rows: tuple[int, ...]) -> None:
        self._update(sheets=(*self.stored.sheets, rows))

    def _read(self) -> _Stored | None:
        file = self.path / FILE
        if not file.exists():
            for name in (RESULT_FILE, UNJUDGED_FILE, "run.sqlite", "sheet-1.csv"):
                if (self.path / name).exists():
                    raise InputError(f"{self.path} holds {name} but no {FILE}. Use another folder.")
            return None
        try:
            return _Stored.model_validate_json(file.read_bytes())
        except ValueError:
            raise InputError(f"{file} is damaged, or from a later version of aiag.") from None

    def _refuse_changes(self, terms: Terms) -> None:
        before: dict[str, Any] = self.stored.terms.to_dict() | {"seed": self.stored.seed}
        if not self.stored.rulings:  # A judge that never ruled may have been mistyped.
            before["players"]["judge"] = terms.players["judge"]
        now = terms.to_dict() | ({} if self._given_seed is None else {"seed": self._given_seed})
        for name in (name for name in now if now[name] != before[name]):
            change = (
                "the table has changed: its rows, their order, their text or their labels"
                if name == "table"
                else f"{name} was {before[name]!r:.200} and is now {now[name]!r:.200}"
            )
            raise InputError(
                f"{self.path} has drawn its rows, and {change}. "
                "Change that back, or start a new verification in another folder."
            )

    def _update(self, **fields: Any) -> None:
        self.stored = self.stored.model_copy(update=fields)
        write_atomically(self.path / FILE, self.stored.to_json())


@contextmanager
def opened(path: Path, terms: Terms, seed: int | None) -> Iterator[Folder]:
    """Open the folder for one process alone, so that two cannot each draw a seed."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, and --out needs a folder.")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / "verification.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another verification is using {path}. Wait for it, or stop it."
        ) from None
    with lock:
        yield Folder(path, terms, seed)
