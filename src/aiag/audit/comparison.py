"""Two configurations on the same items, group by group."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aiag.audit.intervals import clopper_pearson
from aiag.audit.outcomes import RIGHT, UNSCORED, Outcomes
from aiag.audit.results import Catches, Comparison
from aiag.audit.vote import FEWEST_ITEMS, difference
from aiag.errors import InputError

MAX_GROUPS = 1000

Rule = Literal["any", "majority"]


def compare(
    outcomes: Outcomes, first: Sequence[str], second: Sequence[str], rule: Rule = "any"
) -> Comparison:
    """A configuration catches an item when any of its members is right, or most of them are.

    An agent that is named twice takes part with its first two draws.
    """
    if rule not in ("any", "majority") or not (first and second):
        raise InputError("A comparison takes two lists of agents, and the rule any or majority.")
    sides = [outcomes.columns(names, repeats=True) for names in (first, second)]
    cells = [_cells(outcomes, columns) for columns in sides]
    shared = outcomes.shared_items(np.hstack(cells), [*sides[0], *sides[1]])
    needed = [1 if rule == "any" else len(columns) // 2 + 1 for columns in sides]
    one, other = (
        (each[shared] == RIGHT).sum(axis=1) >= n for each, n in zip(cells, needed, strict=True)
    )
    groups = [_catches(name, one[rows], other[rows]) for name, rows in by_group(outcomes, shared)]
    return Comparison(
        first=tuple(outcomes.agents[column] for column in sides[0]),
        second=tuple(outcomes.agents[column] for column in sides[1]),
        rule=rule,
        left_out=int((~shared).sum()),
        overall=_catches("all", one, other),
        groups=tuple(sorted(groups, key=lambda group: group.first + group.second)),
    )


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


def _cells(outcomes: Outcomes, columns: list[int]) -> NDArray[np.int8]:
    draws = [columns[:place].count(column) for place, column in enumerate(columns)]
    for draw, column in zip(draws, columns, strict=True):
        if draw >= len(outcomes.cells) or (
            draw and (outcomes.cells[draw, :, column] == UNSCORED).all()
        ):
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
        first=first.mean(),
        first_interval=clopper_pearson(int(first.sum()), len(first)),
        second=second.mean(),
        second_interval=clopper_pearson(int(second.sum()), len(second)),
        too_little_data=len(first) < FEWEST_ITEMS,
    )
