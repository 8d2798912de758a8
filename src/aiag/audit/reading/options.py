"""How to read the input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The choices that an input may leave open.

    columns: the file's name for a role, such as {"item": "question_id"}.
    ignore: columns of a wide table that are no agents.
    truth: a second table, with each item's right answer.
    threshold: the score from which an answer is right. Logs default to full marks.
    scorers, filter: which to use where a log has several.
    graders: audit a log's scorers, not its models. A scorer in `scorers` is then the truth.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    truth: str | Path | None = None
    threshold: float | None = None
    scorers: Sequence[str] = ()
    filter: str | None = None
    graders: bool = False
    encoding: str = "utf-8"
    sheet: str | None = None
