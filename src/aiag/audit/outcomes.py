"""Who was right and who was wrong, on which item."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aiag.errors import InputError
from aiag.wording import listing

RIGHT, WRONG, UNSCORED = 0, 1, -1
PASS, FAIL = "pass", "fail"  # What every spelling of a yes-or-no answer becomes.
MAX_AGENTS = 500

_BY_AGENT = ("cells", "answers", "orders", "reasons", "absent")

Cells = NDArray[np.int8]
Codes = NDArray[np.int32]


class Caution(str):
    """A note on the input that casts doubt on the figures, so reports put it first."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """An outcome table, as `read_outcomes` gives it.

    `cells` is indexed by draw, item and agent. So are `answers`, `orders` and `reasons`, whose
    codes index the names or texts beside them, with -1 for none. `truths` and `groups` hold such
    a code for each item. An item that is `unlabelled` has answers, but nothing to score them by.
    """

    items: pl.Series
    agents: tuple[str, ...]
    cells: Cells
    answers: Codes | None = None
    reasons: Codes | None = None
    reason_texts: Sequence[str] = ()
    groups: Codes | None = None
    group_names: Sequence[str] = ()
    families: Mapping[str, str] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    items_are_row_numbers: bool = False
    sources: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    answer_names: Sequence[str] = ()
    truths: Codes | None = None
    unlabelled: NDArray[np.bool_] | None = None
    absent: NDArray[np.bool_] | None = None  # The cells for which the input has no row.
    orders: Codes | None = None
    order_names: Sequence[str] = ()

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return np.ones(len(self.items), bool) if self.unlabelled is None else ~self.unlabelled

    def items_with_truth(self, truth: str) -> NDArray[np.bool_] | None:
        """Mark the items whose truth is `PASS`, or `FAIL`. None for other kinds of truth."""
        if self.truths is None:
            return None
        names = [self.answer_names[code] for code in np.unique(self.truths) if code >= 0]
        if not {*names} <= {PASS, FAIL}:
            return None
        return np.isin(
            self.truths, [i for i, name in enumerate(self.answer_names) if name == truth]
        )

    def columns(self, names: Sequence[str] | None, *, repeats: bool = False) -> list[int]:
        """Return the columns of these names, families or patterns ("GPT-4/*"), or of all."""
        names = [names] if isinstance(names, str) else names
        found = [i for name in names or () for i in self._matching(name)]
        chosen = (found if repeats else list(dict.fromkeys(found))) or [*range(len(self.agents))]
        if len(chosen) > MAX_AGENTS:
            raise InputError(f"The limit is {MAX_AGENTS} agents, not {len(chosen)}. Use --agents.")
        return chosen

    def of(self, names: Sequence[str] | None) -> "Outcomes":
        """Return the table of only those agents."""
        columns = self.columns(names)
        arrays = {name: getattr(self, name) for name in _BY_AGENT}
        kept: dict[str, Any] = {
            name: array.take(columns, axis=2) for name, array in arrays.items() if array is not None
        }
        return replace(self, agents=tuple(self.agents[column] for column in columns), **kept)

    def fill_draws(self, array: NDArray[Any]) -> NDArray[Any]:
        """Fill the draws that an agent lacks with its first one."""
        if self.absent is None or len(array) == 1:
            return array
        drawn = ~np.asarray(self.absent.all(axis=2, keepdims=True))
        return np.where(self.absent & drawn, array[0], array)[drawn.any(axis=(1, 2))]

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """Whether each item was put to the panel, in each draw of `fill_draws`."""
        if self.absent is None:
            return np.ones(self.cells.shape[:2], bool)
        drawn = ~np.asarray(self.absent.all(axis=2))
        drawn[0] = True  # An item that only other agents saw has no decision either.
        return drawn[drawn.any(axis=1)]

    def _matching(self, name: str) -> list[int]:
        if name in self.agents:
            return [self.agents.index(name)]
        found = [i for i, agent in enumerate(self.agents) if matches(agent, name)] or [
            i for i, agent in enumerate(self.agents) if self.families.get(agent) == name
        ]
        if not found:
            close = get_close_matches(name, self.agents)
            hint = f"Did you mean {listing(close)}?" if close else f"It has {listing(self.agents)}."
            raise InputError(f"The input has no agent {name!r}. {hint}")
        return found

    def shared_items(
        self, cells: Cells | None = None, columns: Sequence[int] = ()
    ) -> NDArray[np.bool_]:
        """Mark the rows of `cells` that every agent scored. If there is none, raise the cause.

        By default these are the first draws of all agents; else `columns` says whose they are.
        """
        scored = (self.cells[0] if cells is None else cells) != UNSCORED
        names = [self.agents[column] for column in columns] or self.agents
        shared: NDArray[np.bool_] = np.asarray(scored.all(axis=1))
        if shared.any():
            return shared
        if not self.labelled.any():
            raise InputError(
                "The input has answers, but nothing says which are right. Add a column 'truth' or "
                "'correct', or give --truth FILE. If they are the key, give --column truth=answer."
            )
        silent = [name for name, any_ in zip(names, scored.any(axis=0), strict=True) if not any_]
        if silent:
            raise InputError(f"No item is scored for {listing(silent)}. Choose with --agents.")
        last = int(np.argmin(np.logical_and.accumulate(scored, axis=1).any(axis=0)))
        examples = [self.items[int(scored[:, column].argmax())] for column in (last, 0)]
        raise InputError(
            f"{names[last]!r} has no scored item in common with {listing(names[:last])}: its items "
            f"start with {examples[0]!r}, the others' with {examples[1]!r}. Check that the "
            "item ids match, or choose agents with --agents."
        )


def matches(agent: str, name: str) -> bool:
    return agent == name or fnmatchcase(_spelling(agent), _spelling(name))


def _spelling(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
