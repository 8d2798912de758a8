"""What a rule finds in a trial."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from aiag.review.rehearsal.catalog import Relation
from aiag.review.rehearsal.database import Database


@dataclass(frozen=True)
class Problem:
    """A finding that has no place in a file yet."""

    kind: str
    message: str
    evidence: str
    table: Relation | None = None
    sqlstate: str | None = None
    remedy: str | None = None
    """Replaces the usual safe way for its kind."""
    is_undone: Callable[[Database], bool] = lambda database: False
    """Whether later statements took it back, given the database at the end."""


def join_names(names: Iterable[str], most: int = 3) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
