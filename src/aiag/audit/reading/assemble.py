"""From a row for each cell to the arrays of an outcome table."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aiag.audit.outcomes import RIGHT, UNSCORED, WRONG, Caution, Codes, Outcomes, counted, listing
from aiag.audit.reading.values import comparable
from aiag.errors import InputError
from aiag.tables import ROW

SOURCE, NUMBERED = "_source", "_numbered"
MAX_CELLS = 200_000_000
_STRANGE = (
    "These answers are never the truth, and count as wrong: {}. If they stand for no answer, "
    "empty those cells."
)


class Assembler:
    """Works on integer codes throughout: text is looked at once for each distinct value."""

    def __init__(self, rows: pl.DataFrame, sources: list[str], notes: list[str]) -> None:
        self.rows, self.sources, self.notes = rows, sources, notes
        self.item, self.items = encode(rows["item"])
        self.agent, self.agents = encode(rows["agent"])

    def outcomes(self) -> Outcomes:
        state, answer = self._scored()
        owner = self._row_of_each_cell(state, answer)
        extras: dict[str, Any] = {} if answer is None else {"answers": _gather(answer, owner)}
        if self._has("reason") and len(owner) > 1:
            reason, texts = encode(self.rows["reason"])
            extras |= {"reasons": _gather(reason, owner), "reason_texts": texts.to_list()}
        if self._has("group"):
            group, names = encode(self.rows["group"])
            per_item = self._one_each("group", group, "item")
            extras |= {"groups": per_item, "group_names": names.to_list()}
        if self._has("family"):
            family, names = encode(self.rows["family"])
            codes = self._one_each("family", family, "agent").tolist()
            pairs = zip(self.agents, codes, strict=True)
            extras["families"] = {agent: names[code] for agent, code in pairs if code >= 0}
        if self._has("cost"):
            means = self.rows.group_by("agent").agg(pl.col("cost").mean()).drop_nulls()
            extras["costs"] = dict(sorted(means.rows()))
        notes = dict.fromkeys(self.notes)
        return Outcomes(
            items=self.items,
            agents=tuple(self.agents),
            cells=_gather(state, owner),
            items_are_row_numbers=NUMBERED in self.rows.columns,
            sources=tuple(self.sources),
            notes=tuple(note for note in notes if not isinstance(note, Caution)),
            warnings=tuple(str(note) for note in notes if isinstance(note, Caution)),
            **extras,
        )

    def _has(self, role: str) -> bool:
        return role in self.rows.columns and self.rows[role].null_count() < self.rows.height

    def _where(self, row: int) -> str:
        return f"{self.sources[self.rows[SOURCE][row]]}, row {self.rows[ROW][row]}"

    def _scored(self) -> tuple[NDArray[np.int8], Codes | None]:
        state = np.full(self.rows.height, UNSCORED, np.int8)
        answer = None
        if self._has("answer"):
            answer, truth = self._answers_and_truths()
            known = (answer >= 0) & (truth >= 0)
            state[known] = np.where(answer == truth, np.int8(RIGHT), np.int8(WRONG))[known]
        if self._has("correct"):
            given = (~self.rows["correct"]).cast(pl.Int8).fill_null(UNSCORED).to_numpy()
            decided = given != UNSCORED
            if answer is not None:
                overruled = (state != UNSCORED) & (state != given)
                for what, rows in ("has no answer", answer < 0), ("says otherwise", overruled):
                    if (decided & rows).any():
                        count = counted((decided & rows).sum(), "row")
                        self.notes.append(f"'correct' decided {count} where 'answer' {what}.")
            state[decided] = given[decided]
        return state, answer

    def _answers_and_truths(self) -> tuple[Codes, Codes]:
        answer, answers = encode(self.rows["answer"])
        truth, truths = np.full_like(answer, -1), answers.clear()
        if self._has("truth"):
            truth, truths = encode(self.rows["truth"])
        meaning, meanings = encode(comparable(pl.concat([truths, answers]), truths))
        of_truths, of_answers = np.split(meaning, [len(truths)])
        answer, truth = _gather(of_answers, answer), _gather(of_truths, truth)
        # Shuffled choices give one item another truth in each draw, so only compare without draws.
        per_item = self._one_each("truth", truth, "item", check=not self._has("draw"))
        if len(truths) and not self._has("correct"):
            if unknown := int((per_item < 0).sum()):
                self.notes.append(f"Without a truth, and so unscored: {counted(unknown, 'item')}.")
            strange = np.setdiff1d(of_answers, [-1, *of_truths])
            if len(strange) and len(truths) <= 26:
                self.notes.append(Caution(_STRANGE.format(listing(meanings.gather(strange), 5))))
        return answer, np.where(truth >= 0, truth, per_item[self.item])

    def _one_each(self, role: str, codes: Codes, per: str, *, check: bool = True) -> Codes:
        """The one value that each item, or each agent, has for a role."""
        key, names = (self.item, self.items) if per == "item" else (self.agent, self.agents)
        given = codes >= 0
        values = np.full(len(names), -1, np.int32)
        values[key[given]] = codes[given]
        clash = given & (values[key] != codes)
        if check and clash.any():
            first = int(clash.argmax())
            second = int(((key == key[first]) & (codes == values[key[first]])).argmax())
            raise InputError(
                f"The {per} {self.rows[per][first]!r} has the {role} {self.rows[role][first]!r} "
                f"in {self._where(first)}, but {self.rows[role][second]!r} in "
                f"{self._where(second)}."
            )
        return values

    def _row_of_each_cell(self, state: NDArray[np.int8], answer: Codes | None) -> Codes:
        draw = self._draws() if self._has("draw") else np.zeros(1, np.int32)
        shape = (int(draw.max()) + 1, len(self.items), len(self.agents))
        if shape[0] * shape[1] * shape[2] > MAX_CELLS:
            raise InputError(
                "{:,} draws of {:,} items by {:,} agents".format(*shape)
                + f" is over the limit of {MAX_CELLS:,} cells. Are these the right columns?"
            )
        cell = (draw * shape[1] + self.item) * shape[2] + self.agent
        owner = np.full(shape, -1, np.int32)
        owner.ravel()[cell] = np.arange(len(cell), dtype=np.int32)
        if repeats := len(cell) - int((owner >= 0).sum()):
            kept = owner.ravel()[cell]
            clash = state[kept] != state
            if answer is not None:
                clash |= answer[kept] != answer
            if clash.any():
                row = int(clash.argmax())
                raise InputError(
                    f"{self.rows['agent'][row]!r} has two different outcomes for the item "
                    f"{self.rows['item'][row]!r}: {self._where(row)}, and "
                    f"{self._where(int(kept[row]))}. Remove one or, if they are repeated draws, "
                    "number them in a column 'draw'."
                )
            self.notes.append(f"Counted once: {counted(repeats, 'repeated outcome')}.")
        return owner

    def _draws(self) -> Codes:
        """Each row's place among the draws of its item and agent, with 2 before 10."""
        draw, labels = encode(self.rows["draw"])
        padded = labels.str.replace_all(r"\d+", "0" * 20 + "${0}")
        padded = padded.str.replace_all(r"0*(\d{20})", "${1}")
        order = np.append(padded.rank("dense").to_numpy(), np.uint32(0))[draw]
        places = pl.DataFrame({"order": order, "item": self.item, "agent": self.agent}).select(
            pl.col("order").rank("dense").over("item", "agent").cast(pl.Int32) - 1
        )
        return places.to_series().to_numpy()


def encode(column: pl.Series) -> tuple[Codes, pl.Series]:
    """A code for each cell, -1 where it is empty, and the distinct values in their first order."""
    column = column.cast(pl.Categorical)
    physical = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    first = np.full(int(physical.max(initial=-1)) + 2, len(physical), np.int32)
    first[physical[::-1]] = np.arange(len(physical), dtype=np.int32)[::-1]
    first[-1] = len(physical)
    rows = np.sort(first[first < len(physical)])
    lookup = np.full(len(first), -1, np.int32)
    lookup[physical[rows]] = np.arange(len(rows))
    return lookup[physical], column.gather(rows).cast(pl.String)


def _gather(values: NDArray[Any], owner: Codes) -> NDArray[Any]:
    """The value at each index; -1, which is also unscored, where the index is -1."""
    return np.append(values, values.dtype.type(-1)).take(owner)
