"""A critique in the terminal, and on GitHub."""

import re
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table

from aiag.core.outline import Outline
from aiag.protocols.critique.result import CritiqueResult, Flaw
from aiag.report.debate import debate_view, tree
from aiag.report.github import annotation
from aiag.report.terminal import plain
from aiag.subjects.passages import lines_of, place_in_patch
from aiag.subjects.transcripts import messages_in

AROUND = 2
_LINE_CHARACTERS = 300
_NOT_RUN = 3
_CHANGED = re.compile(r"\+(?!\+\+ )|-(?!-- )")


def critique_view(result: CritiqueResult) -> Group:
    parts: list[RenderableType] = []
    for flaw in result.disputes:
        exchange = Outline(flaw.place, flaw == result.flaw, [flaw.outcome], flaw.exchange())
        parts += ["", _in_place(result.work, flaw), tree(exchange)]
    for note in [*dict.fromkeys(result.not_run)][:_NOT_RUN]:
        parts.append(plain(f"Not run: {' '.join(note.split())}", "yellow"))
    return debate_view(result, shown=Group(*parts[bool(result.disputes) :]))


def annotations(result: CritiqueResult, file: str) -> Iterator[str]:
    """In a patch, the flaw is put on the file that it changes."""
    if flaw := result.flaw:
        span, lines = range(flaw.first_line or 1, (flaw.last_line or 1) + 1), lines_of(result.work)
        line = next((at for at in span if _CHANGED.match(lines[at - 1])), span[0])
        place = place_in_patch(result.work, line) or (file, span[0])
        checked = [each.record for each in flaw.evidence if each.outcome != "not run"]
        yield annotation("error", "flaw", "\n".join([flaw.objection, *checked]), *place)
    elif result.cause:
        yield annotation("error", "undecided", result.cause, file, 1)


def _in_place(work: str, flaw: Flaw) -> Table:
    """A chat message or a piece of a long line is shown as the judge read it."""
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    if flaw.first_line is None or flaw.last_line is None:
        return table
    lines = lines_of(work.rstrip())
    disputed = range(flaw.first_line, flaw.last_line + 1)
    if messages_in(work) or any(len(lines[at - 1]) > _LINE_CHARACTERS for at in disputed):
        table.add_row(plain(f"▶ {flaw.first_line} │", "bold"), plain(flaw.lines, "bold"))
        return table
    for at in range(max(disputed.start - AROUND, 1), min(disputed.stop + AROUND, len(lines) + 1)):
        style, mark = ("bold", "▶ ") if at in disputed else ("dim", "")
        table.add_row(plain(f"{mark}{at} │", style), plain(lines[at - 1][:_LINE_CHARACTERS], style))
    return table
