"""A critique in the terminal, on GitHub and as a page."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table

from aiag.core.outline import Outline
from aiag.protocols.critique.result import CritiqueResult, Flaw
from aiag.report import viewer
from aiag.report.debate import debate_view, tree
from aiag.report.debate_entry import debate_entry
from aiag.report.github import annotation
from aiag.report.notebook import cost_line
from aiag.report.page import render
from aiag.report.terminal import plain, printable
from aiag.works.document import Passage, read_document
from aiag.works.outcomes import shortened

_LINES_AROUND = 2


@dataclass
class Row:
    """A line of a work, or one speaker's text in a transcript."""

    passage: Passage
    text: str
    is_flawed: bool = False
    flaws: list[tuple[int, Flaw]] = field(default_factory=list)
    """The objections that end here, each with its number."""

    @property
    def number(self) -> str:
        """A line of a patch has the number that it has in the patched file."""
        return str(self.passage.file_line or self.passage.message or self.passage.first_line)

    def is_in(self, flaw: Flaw) -> bool:
        if flaw.message:
            return flaw.message <= (self.passage.message or 0) <= (flaw.last_message or 0)
        return (flaw.first_line or 0) <= self.passage.first_line <= (flaw.last_line or 0)


def critique_view(result: CritiqueResult) -> Group:
    rows = _rows(result)
    parts: list[RenderableType] = []
    for flaw in result.disputes:
        exchange = Outline(f"At {flaw.place}", flaw.is_upheld, [flaw.outcome], flaw.exchange())
        parts += ["", _in_place(rows, flaw), tree(exchange)]
    parts += [plain(each, "green") for each in result.passed]
    parts += [plain(shortened(" ".join(each.split()), 500), "yellow") for each in result.notes]
    return debate_view(result, shown=Group(*parts[bool(result.disputes) :]))


def annotations(result: CritiqueResult, file: str, repo: Path | None) -> Iterator[str]:
    """In a patch, each flaw is put on the file that it changes."""
    for flaw in result.flaws:
        changed = flaw.file and str((repo or Path()) / flaw.file)
        checked = [each.record for each in flaw.evidence if each.outcome != "not run"]
        message = "\n".join([flaw.objection, *checked])
        line = (flaw.file_line if changed else flaw.first_line) or 1
        yield annotation("error", "flaw", message, changed or file, line)
    if result.cause:
        yield annotation("error", "undecided", result.cause, file, 1)


def page(results: Mapping[str, CritiqueResult]) -> str:
    """Return the viewer's page: one work in full, or several by name in its list."""
    entries = []
    for name, result in results.items():
        entry = debate_entry(name, result, None, cost_line(result), "judge")
        entries.append(replace(entry, tags=[result.verdict], filters=[result.verdict]))
    if len(results) == 1:
        content = viewer.Html(work_html(result, "flaw"))
        return viewer.page(f"check · {name}", f"{entry.title:.140}", content=content)
    counts = Counter(each.verdict for each in results.values())
    found = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    listing = viewer.Listing("works", [viewer.Group(entries)], {each: each for each in counts})
    return viewer.page("check", f"{len(results):,} works: {found}.", listing=listing)


def work_html(result: CritiqueResult, anchor: str = "") -> str:
    """The work with its flaws in place. With an `anchor`, which starts each id, it has links."""
    rows = _rows(result)
    placed = {number for row in rows for number, _ in row.flaws}
    flaws = [*enumerate(result.disputes, 1)]
    return printable(
        render(
            "work.html",
            result=result,
            said=result.describe(),
            kind=read_document(result.work).kind,
            rows=rows,
            flaws=flaws,
            unplaced=[(number, flaw) for number, flaw in flaws if number not in placed],
            anchor=anchor,
        )
    )


def _rows(result: CritiqueResult) -> list[Row]:
    rows: list[Row] = []
    for each in read_document(result.work).passages:
        if not each.starts_line:
            rows[-1].text += each.text
        elif each.speaker and not each.opens:
            rows[-1].text += f"\n{each.text}"
        else:
            rows.append(Row(each, each.text))
    for number, flaw in enumerate(result.disputes, 1):
        named = [row for row in rows if row.is_in(flaw)]
        for row in named:
            row.is_flawed |= flaw.is_upheld
        for row in named[-1:]:
            row.flaws.append((number, flaw))
    return rows


def _in_place(rows: Sequence[Row], flaw: Flaw) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    named = [at for at, row in enumerate(rows) if row.is_in(flaw)]
    around = 0 if flaw.message else _LINES_AROUND
    for row in rows[max(named[0] - around, 0) : named[-1] + around + 1] if named else ():
        style, mark = ("bold", "▶ ") if row.is_in(flaw) else ("dim", "")
        speaker = f"{row.passage.speaker}: " if row.passage.speaker else ""
        number = "" if flaw.file and not row.passage.file_line else row.number
        text = row.text if len(row.text) < 600 else shortened(row.text, 600)
        table.add_row(plain(f"{mark}{number} │", style), plain(speaker + text, style))
    return table
