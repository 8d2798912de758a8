"""The sheet of leaves: write it, have a player label it, and read the labels back."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from aiag.engine.actions import JUDGE
from aiag.engine.asks import Ask
from aiag.engine.results import Vote
from aiag.errors import InputError, NoAnswerError
from aiag.players import Person
from aiag.players.panel import Voter
from aiag.players.player import take_seat
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity, player_name
from aiag.records import Record
from aiag.runs.calibration.leaves import Leaf
from aiag.sync import all_of, run_sync

_AT_ONCE = 16


class Label(Record):
    true: bool | None = None
    """None is a row that was left blank."""
    by: str | None = None


def write_sheet(
    file: TextIO, leaves: Sequence[Leaf], labels: Mapping[str, Label] | None = None
) -> None:
    """CSV, with a `label` column for whether each statement is true."""
    from aiag.tables import write_csv

    with_context = any(leaf.context for leaf in leaves)

    def row(leaf: Leaf) -> list[object]:
        label = (labels or {}).get(leaf.id, Label())
        word = "" if label.true is None else str(label.true).lower()
        return [leaf.id, leaf.text, word, label.by, *[leaf.context] * with_context]

    header = ["id", "statement", "label", "labelled_by", *["context"] * with_context]
    write_csv(file, header, map(row, leaves))


def read_labels(
    path: str | PathLike[str], *, encoding: str = "utf-8", sheet: str | None = None
) -> dict[str, Label]:
    """From any table with the columns `id` and `label`, and perhaps `labelled_by`."""
    from aiag.tables import ROW, parse_bools, read_table

    table = read_table(Path(path), ("id", "label", "labelled_by"), encoding=encoding, sheet=sheet)
    if missing := [name for name in ("id", "label") if name not in table.columns]:
        raise InputError(
            f"{path} has no column {missing[0]!r}: start from the sheet of aiag leaves"
        )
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


def label_leaves(leaves: Sequence[Leaf], labeller: Any) -> Iterator[tuple[str, Label]]:
    """Each leaf's id and label, as they come from a checker, a person, a model or a function.

    What the labeller cannot settle stays blank. A person stops by ending the input.
    """
    player = as_player(labeller)
    name, is_person = player_name(identity(player)), isinstance(player, Person)

    take_seat(player, Seat("labeller", 0), (JUDGE,))

    async def vote_on(leaf: Leaf) -> Vote:
        ask = Ask(leaf.id, "labeller", JUDGE, {"claim": leaf.statement}, leaf.context)
        return await Voter(name, player, Seat(ask.role, 0)).vote(ask)

    size = 1 if is_person else _AT_ONCE
    for start in range(0, len(leaves), size):
        batch = leaves[start : start + size]
        cast = run_sync(all_of(map(vote_on, batch)))
        for leaf, vote in zip(batch, cast, strict=True):
            if vote.probability is None or vote.probability == 1 / 2:
                yield leaf.id, Label()
            else:
                yield leaf.id, Label(true=vote.probability > 1 / 2, by=name)
        if broken := [vote.abstained for vote in cast if vote.broke_down]:
            raise NoAnswerError(f"{name} could not go on labelling: {broken[0]}")
        if is_person and cast[0].abstained:
            return
