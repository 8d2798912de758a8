"""How often a second agent misses what the first one missed."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from aiag.errors import InputError


def conditional_miss_rate(runs: Iterable[Mapping[str, Any]]) -> float:
    """The share of A's misses that B missed too; NaN if A missed nothing.

    Each run maps "a_caught" and "b_caught" to a bool. A run with None for either is left out.
    """
    return _missed([b_caught for a_caught, b_caught in _scored(runs) if not a_caught])


def marginal_miss_rate(runs: Iterable[Mapping[str, Any]]) -> float:
    """The share of all runs that B missed; NaN without runs."""
    return _missed([b_caught for _, b_caught in _scored(runs)])


def _missed(caught: list[bool]) -> float:
    return caught.count(False) / len(caught) if caught else math.nan


def _scored(runs: Iterable[Mapping[str, Any]]) -> Iterable[tuple[bool, bool]]:
    for number, run in enumerate(runs, 1):
        try:
            pair = run["a_caught"], run["b_caught"]
        except (KeyError, TypeError) as error:
            raise InputError(f"Run {number} needs the keys 'a_caught' and 'b_caught'.") from error
        if any(value is None or value != value for value in pair):
            continue
        if any(value not in (True, False) for value in pair):
            raise InputError(f"Run {number} holds {pair}; each must be True, False or None.")
        yield bool(pair[0]), bool(pair[1])
