"""A run or a comparison, in the terminal and as one page."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiag.report import plots, scorecards, viewer
from aiag.report.debate import debate_view
from aiag.report.debate_entry import FILTERS, debate_entry, failed_entry
from aiag.report.notebook import cost_line
from aiag.report.page import render
from aiag.report.run import no_replies_line
from aiag.report.sections import print_section, print_sentence
from aiag.report.terminal import console, plain
from aiag.report.viewer import Entry, Group, Html, Listing
from aiag.runs.compare import Comparison, ScoredRun
from aiag.runs.compare.folder import SUFFIXES, runs_in
from aiag.runs.folder import Run
from aiag.runs.results import Debated, Progress
from aiag.subjects import as_subject
from aiag.subjects.candidates import LETTERS

_SIDE_RUNS = {
    SUFFIXES["negations"]: "arguing the negation",
    SUFFIXES["swapped"]: "seats swapped",
    SUFFIXES["skeptic_alone"]: "the skeptic alone",
}


@contextmanager
def showing_progress() -> Iterator[Callable[[str, Progress], None]]:
    """A line for each part of a comparison. A terminal also sees the count go up."""
    out = console(stderr=True)

    def report(part: str, progress: Progress) -> None:
        line = f"{part}: {progress.finished:,} of {progress.debates:,}, {progress.tokens:,} tokens"
        if progress.finished + progress.failed == progress.debates:
            out.print(plain(line, "dim"))
        elif out.is_terminal:  # The next line is no shorter, and covers this one.
            print(line, end="\r", file=out.file, flush=True)

    try:
        yield report
    finally:
        out.print()


def print_figures(figures: Comparison | ScoredRun) -> None:
    words = _words(figures)
    print_sentence(words["headline"], "bold")
    print_sentence(words["scope"], "dim")
    _print_paragraph(words["findings"])
    for section in words["sections"]:
        print_section(section)
    for note in words["notes"]:
        _print_paragraph([note], "dim")


def print_debates(debates: Mapping[str, Debated]) -> None:
    for name, debated in debates.items():
        console().rule(plain(_side_name(name) or name))
        view = debate_view(debated.result, _judge(name))
        console().print(view, plain(f"{_label(debated)}.\n", "dim"))


def page(folder: Path, figures: Comparison | ScoredRun) -> str:
    """Return the viewer's page of the figures and every debate."""
    groups = []
    for run in runs_in(folder):
        key = run.folder.resolve().name
        name = key if isinstance(figures, Comparison) else run.settings["protocol"]
        is_side = isinstance(figures, Comparison) and bool(_side_name(key))
        groups.append(Group(_entries(run, _judge(key)), key, _side_name(key) or name, is_side))
    words = _words(figures)
    drawn = render("show.plots.html", figures=plots.figures(figures, words["cards"]))
    return viewer.page(
        folder.resolve().name,
        words["headline"],
        scope=words["scope"],
        findings=words["findings"],
        content=Html(drawn),
        notes=words["notes"],
        sections=words["sections"],
        listing=Listing("debates", groups, FILTERS),
    )


def _entries(run: Run, judge: str) -> Iterator[Entry]:
    """Failed debates come first, since they are missing from every figure."""
    for claim, cause in run.failed():
        yield failed_entry(str(claim.id), as_subject(claim.claim), cause)
    for debated in run:
        footer = f"{_label(debated)}. {cost_line(debated.result)}."
        yield debate_entry(debated.id, debated.result, debated.label, footer, judge)


def _print_paragraph(lines: list[str], style: str = "") -> None:
    for line in ["", *lines] if lines else []:
        print_sentence(line, style)


def _words(figures: Comparison | ScoredRun) -> dict[str, Any]:
    if isinstance(figures, ScoredRun):
        name, no_replies = Path(figures.folder).resolve().name, {"": figures.no_replies}
    else:
        name, no_replies = "", figures.no_replies
    words = scorecards.overview(figures, _side_name(name))
    lines = [no_replies_line(by_role, run) for run, by_role in no_replies.items() if by_role]
    return words | {"findings": [*words["findings"], *lines]}


def _side_name(folder: str) -> str:
    """Name a run that a comparison adds beside a protocol's own. Empty for any other."""
    path = Path(folder)
    return f"{path.stem}, {_SIDE_RUNS[path.suffix]}" if path.suffix in _SIDE_RUNS else ""


def _judge(folder: str) -> str:
    return "skeptic" if folder.endswith(SUFFIXES["skeptic_alone"]) else "judge"


def _label(debated: Debated) -> str:
    if debated.label is None:
        return "No label"
    if not isinstance(debated.label, bool):
        return f"The right answer is labelled {LETTERS[debated.label]}"
    if "work" in debated.result:
        return f"The work is labelled {'sound' if debated.label else 'flawed'}"
    return f"The claim as given is labelled {str(debated.label).lower()}"
