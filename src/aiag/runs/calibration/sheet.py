"""The sheet of leaves: write it, have a player label it, and read the labels back."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from aiag.actions import JUDGE
from aiag.core.action import Ask
from aiag.core.identity import identity, player_name
from aiag.core.player import as_player, require_actions
from aiag.core.ruling import Vote
from aiag.core.seat import Seat
from aiag.errors import InputError, NoAnswerError
from aiag.players import Person
from aiag.players.panel import Voter
from aiag.records import Record
from aiag.runs.calibration.leaves import Leaf
from aiag.sync import all_of, run_sync

_AT_ONCE = 16
_COLUMNS = ("id", "statement", "label", "labelled_by", "context")


class Label(Record):
    true: bool | None = None
    """None is a row that was left blank."""
    by: str | None = None


def write_sheet(
    file: TextIO, leaves: Sequence[Leaf], labels: Mapping[str, Label] | None = None
) -> None:
    """CSV, with a `label` column for whether each statement is true."""
    from aiag.tables import escape_id, write_csv

    with_context = any(leaf.context for leaf in leaves)

    def row(leaf: Leaf) -> list[object]:
        label = (labels or {}).get(leaf.id, Label())
        word = "" if label.true is None else str(label.true).lower()
        return [escape_id(leaf.id), leaf.text, word, label.by, *[leaf.context] * with_context]

    write_csv(file, _COLUMNS if with_context else _COLUMNS[:-1], map(row, leaves))


def read_labels(
    path: str | PathLike[str], *, encoding: str = "utf-8", sheet: str | None = None
) -> dict[str, Label]:
    """From any table with the columns `id` and `label`, and perhaps `labelled_by`."""
    from aiag.tables import ROW, parse_bools, read_table, unescape_cells

    table = read_table(Path(path), ("id", "label", "labelled_by"), encoding=encoding, sheet=sheet)
    if missing := [name for name in ("id", "label") if name not in table.columns]:
        raise InputError(
            f"{path} has no column {missing[0]!r}: start from the sheet of aiag leaves"
        )
    escaped = [name for name in ("id", "labelled_by") if name in table.columns]
    if lists := [name for name in escaped if table[name].dtype.is_nested()]:
        raise InputError(f"{path}: column {lists[0]!r} holds lists, not text")
    table = table.with_columns(unescape_cells(table[name]) for name in escaped)
    sources = table["labelled_by"] if "labelled_by" in table.columns else [None] * table.height
    labels: dict[str, Label] = {}
    for row, leaf, true, by in zip(
        table[ROW], table["id"], parse_bools(table, "label", path), sources, strict=True
    ):
        if leaf is None and true is not None:
            raise InputError(f"{path}, row {row}: this label has no id")
        known = labels.get(key := str(leaf).lower(), Label()).true
        if None not in (known, true) and known != true:
            raise InputError(f"{path}, row {row}: {leaf} is labelled both true and false")
        if leaf is not None and known is None:
            labels[key] = Label(true=true, by=by and str(by))
    return labels


class Sheet:
    """Leaves while they are being labelled, kept in a file that outlives a kill.

    After a hard kill, the newest labels are short rows at the end of the file. Reading takes them
    in, and resuming moves them into place.
    """

    def __init__(self, rows: Sequence[Leaf], labels: Mapping[str, Label]) -> None:
        self.rows, self.labels = rows, dict(labels)
        self.path: Path | None = None

    def blank(self) -> list[Leaf]:
        return [row for row in self.rows if self.labels.get(row.id, Label()).true is None]

    def text(self, others: Sequence[Leaf] = ()) -> str:
        write_sheet(file := io.StringIO(), [*self.rows, *others], self.labels)
        return file.getvalue()

    def keep_in(self, path: Path, run_leaves: Sequence[Leaf], encoding: str) -> None:
        self.path, self._run_leaves = path, {leaf.id: leaf for leaf in run_leaves}
        self.save(encoding)

    def add(self, leaf: str, label: Label) -> None:
        """As a row at the end, which `read_labels` takes and `save` moves to its place."""
        from aiag.tables import escape_id, write_csv

        self.labels[leaf] = label
        if self.path:
            with self.path.open("a", encoding="utf-8") as file:
                write_csv(file, [escape_id(leaf), "", str(label.true).lower(), label.by or ""], [])

    def save(self, encoding: str = "utf-8") -> None:
        """Takes in all that the file holds, or else leaves it alone."""
        from aiag.tables import ROW, read_table, write_atomically

        assert self.path
        found, advice = {}, "Name a new .csv file with --out, and this one with --labels"
        if self.path.exists() and self.path.stat().st_size:
            table = read_table(self.path, _COLUMNS, encoding=encoding)
            if own := set(table.columns) - {ROW, *_COLUMNS}:
                raise InputError(f"{self.path} would lose its column {min(own)!r}. {advice}")
            found = read_labels(self.path, encoding=encoding)
            if table["id"].null_count() or found.keys() - self._run_leaves.keys():
                raise InputError(f"{self.path} has rows that are not this run's leaves. {advice}")
        for leaf, label in found.items():
            known = self.labels.get(leaf, Label()).true
            if None not in (known, label.true) and known != label.true:
                raise InputError(f"{self.path} has the opposite label for {leaf}")
            if known is None or label.true is not None:
                self.labels[leaf] = label
        listed = {row.id for row in self.rows}
        others = [row for id, row in self._run_leaves.items() if id in found and id not in listed]
        write_atomically(self.path, "\ufeff" + self.text(others))


def label_leaves(
    leaves: Sequence[Leaf], labeller: Any, *, watch: Callable[[str, Label], None] | None = None
) -> Iterator[tuple[str, Label]]:
    """Each leaf's id and label, as they come from a checker, a person, a model or a function.

    What the labeller cannot settle stays blank. A person stops by ending the input.
    They come in batches, but `watch` is called with each label the moment that it is made.
    """
    player = as_player(labeller)
    name, is_person = player_name(identity(player)), isinstance(player, Person)
    labels: dict[str, Label] = {}
    require_actions(player, "labeller", [JUDGE])

    async def vote_on(leaf: Leaf) -> Vote:
        ask = Ask(leaf.id, "labeller", JUDGE, {"claim": leaf.statement}, leaf.context)
        vote = await Voter(name, player, Seat(ask.role, 0, ask)).vote(ask)
        if vote.probability is not None and vote.probability != 1 / 2:
            labels[leaf.id] = Label(true=vote.probability > 1 / 2, by=name)
            if watch:
                watch(leaf.id, labels[leaf.id])
        return vote

    size = 1 if is_person else _AT_ONCE
    for start in range(0, len(leaves), size):
        batch = leaves[start : start + size]
        cast = run_sync(all_of(map(vote_on, batch)))
        yield from ((leaf.id, labels.get(leaf.id, Label())) for leaf in batch)
        if broken := [vote.abstained for vote in cast if vote.broke_down]:
            raise NoAnswerError(f"{name} could not go on labelling: {broken[0]}")
        if is_person and cast[0].abstained:
            return
