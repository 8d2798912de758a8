"""Counts, lists and rates, written the same way in every message and report."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def counted(count: int, noun: str) -> str:
    """Return "1 item" or "1,200 items"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: "Sequence[str] | pl.Series", most: int = 8) -> str:
    """Quote the first `most` names, and count the rest."""
    shown = ", ".join(f"{name!r:.200}" for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def percent(share: float | None) -> str:
    """Format a share with one decimal, or with more where a small risk would round to zero."""
    if share is None or math.isnan(share):
        return "n/a"
    if share <= 0 or share >= 1:
        return f"{share:.0%}"
    if share < 1e-6:
        return "<0.0001%"
    return f"{100 * share:.2g}%" if share < 0.01 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def points(difference: float) -> str:
    """Format a difference of two shares in percentage points, with its sign."""
    return f"{100 * difference:+.1f}"
