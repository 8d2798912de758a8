"""Tables of figures that read the same in a terminal and on a page."""

import io
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

from aiag.records import Record
from aiag.report.terminal import console, plain
from aiag.wording import percent, points

_PIPE_WIDTH = 160  # In a log or a file, keep each row on one line.

Ends = tuple[float, float | None] | None


@dataclass(frozen=True)
class Section:
    """The first `names` columns hold text, the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    remark: str = ""
    names: int = 1

    def first(self, count: int) -> "Section":
        if len(self.rows) <= count:
            return self
        remark = f"The first {count} of {len(self.rows):,}; --json has all. {self.remark}"
        return replace(self, rows=self.rows[:count], remark=remark.strip())


class Mark(NamedTuple):
    """A row of a forest plot, which has a dashed line at `reference`."""

    name: str
    value: float
    interval: tuple[float, float]
    text: str
    reference: float
    tone: str = ""


def _output() -> Console:
    """Return a console that escapes any character which its encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    return console()


def print_section(section: Section) -> None:
    out = _output()
    if not out.is_terminal:
        out.width = _PIPE_WIDTH
    out.print()
    out.print(plain(section.title, "bold"))
    table = Table(
        box=box.SIMPLE_HEAD if any(section.header) else None,
        show_header=any(section.header),
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        padding=(0, 1) if any(section.header) else (0, 2),
        header_style="dim",
    )
    for index, name in enumerate(section.header):
        is_text = index < section.names
        table.add_column(name, justify="left" if is_text else "right", overflow="fold")
    for row in section.rows:
        table.add_row(*(plain(cell.replace("\n", "\\n")) for cell in row))
    if section.rows:
        out.print(table)
    if section.remark:
        out.print(plain(section.remark, "dim"))


def print_sentence(text: str, style: str = "") -> None:
    """Print one line, unwrapped in a pipe so that a log can be searched for it."""
    out = _output()
    out.print(plain(text.replace("\n", "\\n"), style), soft_wrap=not out.is_terminal)


def rate(share: float | None, interval: tuple[float, float] | None = None) -> str:
    if share is None or interval is None or math.isnan(share):
        return percent(share)
    low, high = (percent(end).removesuffix("%") for end in interval)
    return f"{percent(share)} ({low}–{high})"


def rates(record: Record, *names: str) -> list[str]:
    """Format those fields as rates, each with its interval if it has one."""
    return [rate(record[name], getattr(record, f"{name}_interval", None)) for name in names]


def number(value: float | None, interval: Ends = None, digits: int = 2) -> str:
    if value is None:
        return "n/a"
    if interval is None:
        return f"{value:.{digits}f}"
    low, high = ("∞" if end is None else f"{end:.{digits}f}" for end in interval)
    return f"{value:.{digits}f} ({low}{' to ' if interval[0] < 0 else '–'}{high})"


def change(difference: float, interval: tuple[float, float]) -> str:
    return f"{points(difference)} ({points(interval[0])} to {points(interval[1])})"
