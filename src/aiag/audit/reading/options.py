"""How to read the input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The choices that an input may leave open.

    columns: the file's name for a role, such as {"item": "question_id"}. It may be a dotted path
        into JSON, or a template of several: "{question.id}/{turn}".
    ignore: columns to leave out.
    truth: a second table, with each item's right answer.
    verdicts: the cells say what each agent answered, although no truth is known.
    threshold: the score from which an answer is right. Logs default to full marks.
    scale: the lowest and highest real score. Others are error codes, and so unscored.
    lower_is_better: columns or scorers in which a low score, or 0 or false, is the good one.
    decimal_mark: "." or ",", where the numbers leave it open, as 1,200 does.
    scorers, filter: which to use where a log has several.
    graders: audit a log's scorers, not its models. A scorer in `scorers` is then the truth.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    truth: str | Path | None = None
    verdicts: bool = False
    threshold: float | None = None
    scale: tuple[float, float] | None = None
    lower_is_better: Sequence[str] = ()
    decimal_mark: Literal[".", ","] | None = None
    scorers: Sequence[str] = ()
    filter: str | None = None
    graders: bool = False
    encoding: str = "utf-8"
    sheet: str | None = None
