"""Compare the catch rates of two panels on the same items, group by group."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import rate_fields
from aiag.audit.outcomes import RIGHT, UNSCORED, Cells, Outcomes
from aiag.audit.results import CatchComparison, Catches
from aiag.audit.vote import FEWEST_ITEMS, decisions, difference
from aiag.errors import InputError

MAX_GROUPS = 1000

Rule = Literal["any", "majority"]


def compare_panels(
    outcomes: Outcomes, first: Sequence[str], second: Sequence[str], rule: Rule = "any"
) -> CatchComparison:
    """A configuration catches an item when any of its members is right, or most of them are.

    An agent that is named twice takes part with its first two draws.
    """
    if rule not in ("any", "majority") or not (first and second):
        raise InputError("A comparison takes two lists of agents, and the rule any or majority.")
    sides = [outcomes.columns(names, repeats=True) for names in (first, second)]
    cells = [_cells(outcomes, columns) for columns in sides]
    names = [tuple(outcomes.agents[column] for column in columns) for columns in sides]
    outcomes.shared_items(np.hstack(cells), [*sides[0], *sides[1]])
    caught = [_any_right(each) if rule == "any" else decisions(each) for each in cells]
    shared = np.minimum(*caught) != UNSCORED
    one, other = (each[shared] == RIGHT for each in caught)
    groups = [_catches(name, one[rows], other[rows]) for name, rows in by_group(outcomes, shared)]
    return CatchComparison(
        first=names[0],
        second=names[1],
        rule=rule,
        left_out=int((~shared).sum()),
        overall=_catches("all", one, other),
        groups=tuple(sorted(groups, key=lambda group: group.first + group.second)),
    )


def _any_right(cells: Cells) -> Cells:
    """On the items that a vote would decide, whether any member was right."""
    decided = decisions(cells)
    return np.where((decided != UNSCORED) & (cells == RIGHT).any(axis=1), RIGHT, decided)


def by_group(
    outcomes: Outcomes, shared: NDArray[np.bool_]
) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each group's name, and its rows among the shared items."""
    if outcomes.groups is None or len(outcomes.group_names) > MAX_GROUPS:
        return
    codes = outcomes.groups[shared].astype(np.int16)
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        code = codes[rows[0]]
        yield outcomes.group_names[code] if code >= 0 else "(no group)", rows


def _cells(outcomes: Outcomes, columns: list[int]) -> Cells:
    draws = [columns[:place].count(column) for place, column in enumerate(columns)]
    for draw, column in zip(draws, columns, strict=True):
        if draw and (outcomes.cells[draw : draw + 1, :, column] == UNSCORED).all():
            raise InputError(
                f"{outcomes.agents[column]!r} is named {draw + 1} times in one configuration, "
                "but does not have that many draws."
            )
    return outcomes.cells[draws, :, columns].T


def _catches(name: str, first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Catches:
    gain, interval = difference(second, first)
    return Catches(
        name=name,
        items=len(first),
        difference=gain,
        difference_interval=interval,
        **rate_fields("first", first.sum(), len(first)),
        **rate_fields("second", second.sum(), len(second)),
        too_little_data=len(first) < FEWEST_ITEMS,
    )
