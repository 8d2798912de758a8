"""From a row for each cell to the arrays of an outcome table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aiag.audit.outcomes import FAIL, PASS, RIGHT, UNSCORED, WRONG, Caution, Cells, Codes, Outcomes
from aiag.audit.reading.values import (
    is_outcome,
    loose_ids,
    normalize,
    normalize_answers,
    normalize_loosely,
)
from aiag.errors import InputError
from aiag.tables import ROW
from aiag.wording import counted, listing

SOURCE, NUMBERED, TEXT = "_source", "_numbered", "_text "
MAX_CELLS = 200_000_000
_FEW_ANSWERS = 26
_STRAY_TRUTHS = (
    "No judge ever gives these truths, so all are wrong on their items: {}. If they stand for no "
    "label, empty those cells."
)
_STRAY_ANSWERS = (
    "These answers are never the truth, and count as wrong: {}. If they stand for no answer, "
    "empty those cells."
)


class Assembler:
    """Builds `Outcomes`. It works on integer codes, so each distinct text is handled once."""

    def __init__(self, rows: pl.DataFrame, sources: list[str], notes: list[str]) -> None:
        self.rows, self.sources, self.notes = rows, sources, notes
        self.item, self.items = encode(rows["item"], normalize)
        self.agent, self.agents = encode(rows["agent"], normalize)
        self.draw = self._draws()
        self.agent, self.agents = self._merge_spellings("agent", self.agent, self.agents, self.item)
        self.item, self.items = self._merge_spellings("item", self.item, self.items, self.agent)
        self.draw = self._draws()
        self.extras: dict[str, Any] = {}

    def outcomes(self) -> Outcomes:
        self._check_texts()
        state, answer = self._score_rows()
        owner = self._row_of_each_cell(state, answer)
        extras = self.extras
        extras["answers"] = None if answer is None else _gather(answer, owner)
        if self._has("order"):
            order, names = encode(self.rows["order"], normalize_loosely)
            extras |= {"orders": _gather(order, owner), "order_names": names.to_list()}
        if self._has("reason") and len(owner) > 1:
            reason, texts = encode(self.rows["reason"])
            extras |= {"reasons": _gather(reason, owner), "reason_texts": texts.to_list()}
        if self._has("group"):
            group, names = self._encode_names("group")
            per_item = self._single_value("group", group, "item")
            extras |= {"groups": per_item, "group_names": names.to_list()}
        if self._has("family"):
            family, names = self._encode_names("family")
            codes = self._single_value("family", family, "agent").tolist()
            pairs = zip(self.agents, codes, strict=True)
            extras["families"] = {agent: names[code] for agent, code in pairs if code >= 0}
        if self._has("cost"):
            means = self.rows.select("cost", agent=self.agent).group_by("agent").mean().drop_nulls()
            extras["costs"] = {self.agents[code]: cost for code, cost in sorted(means.rows())}
        notes = dict.fromkeys(self.notes)
        return Outcomes(
            items=self.items,
            agents=tuple(self.agents),
            cells=_gather(state, owner),
            absent=owner < 0,
            items_are_row_numbers=NUMBERED in self.rows.columns,
            sources=tuple(self.sources),
            notes=tuple(note for note in notes if not isinstance(note, Caution)),
            warnings=tuple(str(note) for note in notes if isinstance(note, Caution)),
            **extras,
        )

    def _has(self, role: str) -> bool:
        return role in self.rows.columns and self.rows[role].null_count() < self.rows.height

    def _column(self, role: str) -> pl.Series:
        return self.rows.get_column(role, default=pl.Series(dtype=pl.String).clear(len(self.rows)))

    def _where(self, row: int) -> str:
        return f"{self.sources[self.rows[SOURCE][row]]}, row {self.rows[ROW][row]}"

    def _encode_names(self, role: str) -> tuple[Codes, pl.Series]:
        return _merged(*encode(self.rows[role], normalize))

    def _merge_spellings(
        self, role: str, codes: Codes, names: pl.Series, other: Codes
    ) -> tuple[Codes, pl.Series]:
        """Spellings such as "Q1" and "q1" are one name, unless they stand side by side."""
        merged, kept = _merged(codes, names)
        if len(kept) == len(names):
            return codes, names
        cells = pl.DataFrame({"codes": codes, "merged": merged, "other": other, "draw": self.draw})
        if cells.drop("merged").n_unique() > cells.drop("codes").n_unique():
            return codes, names
        others = listing(names.filter(~names.is_in(kept.implode())), 3)
        self.notes.append(f"Read as other spellings of an {role}'s name: {others}.")
        return merged, kept

    def _check_texts(self) -> None:
        """Refuse one id on two texts: joining different items makes errors look independent."""
        for name in (name for name in self.rows.columns if name.startswith(TEXT)):
            text = np.where(
                self.draw == 0, encode(self.rows[name], normalize_loosely)[0], np.int32(-1)
            )
            column = name.removeprefix(TEXT)
            advice = (
                f" Equal ids are not the same item. Give --column item={column}, or a template "
                f"such as 'item={{{column}}}/{{id}}'. If they are the same, --ignore {column}."
            )
            self._single_value(name, text, "item", advice)

    def _score_rows(self) -> tuple[Cells, Codes | None]:
        state = np.full(self.rows.height, UNSCORED, np.int8)
        answer = None
        if self._has("answer") or self._has("truth"):
            answer, truth = self._answers_and_truths()
            known = (answer >= 0) & (truth >= 0)
            state[known] = np.where(answer == truth, np.int8(RIGHT), np.int8(WRONG))[known]
            labelled = (truth >= 0) | self._column("correct").is_not_null().to_numpy()
            unlabelled = np.bincount(self.item[labelled], minlength=len(self.items)) == 0
            answer = answer if self._has("answer") else None
            self.extras["unlabelled"] = None if answer is None else unlabelled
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
        (answer, answers), (truth, truths) = (encode(self._column(n)) for n in ("answer", "truth"))
        # One stray label, such as "unsure", must not stop "yes" from matching "TRUE".
        are_verdicts = len(answers) > 1 and is_outcome(answers).all() and is_outcome(truths).any()
        key = answers if are_verdicts or not len(truths) else truths
        meaning, meanings = encode(normalize_answers(pl.concat([truths, answers]), key))
        of_truths, of_answers = np.split(meaning, [len(truths)])
        answer, truth = _gather(of_answers, answer), _gather(of_truths, truth)
        # Shuffled choices give one item another truth in each draw, so only compare without draws.
        per_item = self._single_value("truth", truth, "item", None if self._has("draw") else "")
        self.extras["answer_names"] = meanings.to_list()
        if ((truth >= 0) & (truth != per_item[self.item])).any():
            self.notes.append("Some items have several truths. Each row is scored by its own.")
        elif len(truths):
            self.extras["truths"] = per_item
        if 0 < len(truths) <= _FEW_ANSWERS and not self._has("correct"):
            self._warn_of_stray_values(
                *(meanings.gather(c[c >= 0]) for c in (of_truths, of_answers))
            )
        return answer, np.where(truth >= 0, truth, per_item[self.item])

    def _warn_of_stray_values(self, truths: pl.Series, answers: pl.Series) -> None:
        """A typing slip or a word for "no answer" counts against the judges."""
        for values, others, warning in (
            (answers, truths, _STRAY_ANSWERS),
            (truths, answers, _STRAY_TRUTHS),
        ):
            known = {*others, PASS, FAIL} if {*others} <= {PASS, FAIL} else {*others}
            if len(others) and (
                stray := [each for each in dict.fromkeys(values) if each not in known]
            ):
                self.notes.append(Caution(warning.format(listing(stray, 5))))

    def _single_value(self, role: str, codes: Codes, per: str, advice: str | None = "") -> Codes:
        """Return each item's or agent's one value. Two are an error, unless `advice` is None."""
        key, names = (self.item, self.items) if per == "item" else (self.agent, self.agents)
        given = codes >= 0
        values = np.full(len(names), -1, np.int32)
        values[key[given]] = codes[given]
        clash = given & (values[key] != codes)
        if advice is not None and clash.any():
            first = int(clash.argmax())
            second = int(((key == key[first]) & (codes == values[key[first]])).argmax())
            one, other = (
                f"{self.rows[role][r]!r:.80} in {self._where(r)}" for r in (first, second)
            )
            subject = f"The {per} {self.rows[per][first]!r} has the {role.removeprefix(TEXT)}"
            raise InputError(f"{subject} {one}, but {other}.{advice}")
        return values

    def _row_of_each_cell(self, state: Cells, answer: Codes | None) -> Codes:
        shape = (int(self.draw.max()) + 1, len(self.items), len(self.agents))
        if shape[0] * shape[1] * shape[2] > MAX_CELLS:
            raise InputError(
                "{:,} draws of {:,} items by {:,} agents".format(*shape)
                + f" is over the limit of {MAX_CELLS:,} cells. Are these the right columns?"
            )
        cell = (self.draw * shape[1] + self.item) * shape[2] + self.agent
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
                    "number them in a column 'draw'. If they are of two agents, name these in a "
                    "column 'agent'."
                )
            self.notes.append(f"Counted once: {counted(repeats, 'repeated outcome')}.")
        return owner

    def _draws(self) -> Codes:
        """Each row's place among the draws of its item and agent, with 2 before 10."""
        if not (roles := [role for role in ("draw", "order") if self._has(role)]):
            return np.zeros(self.rows.height, np.int32)
        label = pl.concat_str(roles, separator=" ", ignore_nulls=True)
        draw, labels = encode(self.rows.select(label).to_series(), normalize_loosely)
        padded = labels.str.replace_all(r"\d+", "0" * 20 + "${0}")
        padded = padded.str.replace_all(r"0*(\d{20})", "${1}")
        order = np.append(padded.rank("dense").to_numpy(), np.uint32(0))[draw]
        places = pl.DataFrame({"order": order, "item": self.item, "agent": self.agent}).select(
            pl.col("order").rank("dense").over("item", "agent").cast(pl.Int32) - 1
        )
        return places.to_series().to_numpy()


def encode(
    column: pl.Series, form: Callable[[pl.Series], pl.Series] | None = None
) -> tuple[Codes, pl.Series]:
    """A code for each cell, -1 where it is empty, and the distinct values in their first order."""
    if form:
        codes, names = encode(column)
        if (formed := form(names)).equals(names):
            return codes, names
        recoded, names = encode(formed)
        return _gather(recoded, codes), names
    column = column.cast(pl.Categorical)
    physical = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    first = np.full(int(physical.max(initial=-1)) + 2, len(physical), np.int32)
    first[physical[::-1]] = np.arange(len(physical), dtype=np.int32)[::-1]
    first[-1] = len(physical)
    rows = np.sort(first[first < len(physical)])
    lookup = np.full(len(first), -1, np.int32)
    lookup[physical[rows]] = np.arange(len(rows))
    return lookup[physical], column.gather(rows).cast(pl.String)


def _merged(codes: Codes, names: pl.Series) -> tuple[Codes, pl.Series]:
    """One code for names that are loosely the same, under the first spelling."""
    recoded, _ = encode(loose_ids(names))
    return _gather(recoded, codes), names.gather(np.unique(recoded, return_index=True)[1])


def _gather(values: NDArray[Any], owner: Codes) -> NDArray[Any]:
    """The value at each index; -1, which is also unscored, where the index is -1."""
    return np.append(values, values.dtype.type(-1)).take(owner)
