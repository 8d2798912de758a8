"""A run or a comparison, in the terminal and as one page."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiag.audit.outcomes import counted
from aiag.engine.outline import Outline
from aiag.report import plots, scorecards
from aiag.report.debate import debate_view
from aiag.report.gates import gate_lines
from aiag.report.notebook import cost_line
from aiag.report.page import render
from aiag.report.sections import print_section, print_sentence
from aiag.report.terminal import console, plain
from aiag.runs import Debated
from aiag.runs.compare import Comparison, ScoredRun
from aiag.runs.compare.folder import runs_in
from aiag.runs.results import Progress

_FILTERS = ("wrong", "unresolved", "refused")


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
    for section in scorecards.sections(words["cards"]):
        print_section(section)
    for note in figures.notes:
        _print_paragraph([note], "dim")


def print_debates(debates: Mapping[str, Debated]) -> None:
    for name, debated in debates.items():
        console().rule(plain(name))
        console().print(debate_view(debated.result), plain(f"{_label(debated)}.\n", "dim"))


def page(folder: Path, figures: Comparison | ScoredRun) -> str:
    """Needs no other file and no network."""
    runs, texts = list(runs_in(folder)), _Texts()
    debates = [_entry(each, index, texts) for index, run in enumerate(runs) for each in run]
    flags = Counter(flag for debate in debates for flag in debate["flags"])
    is_comparison = isinstance(figures, Comparison)
    names = [run.folder.name if is_comparison else run.settings["protocol"] for run in runs]
    words = _words(figures)
    return render(
        "show.html",
        **words,
        title=folder.resolve().name,
        notes=figures.notes,
        figures=plots.figures(words["cards"]),
        flags={flag: flags[flag] for flag in _FILTERS},
        data={"runs": names, "texts": list(texts), "debates": debates},
    )


def _print_paragraph(lines: list[str], style: str = "") -> None:
    for line in ["", *lines] if lines else []:
        print_sentence(line, style)


def _words(figures: Comparison | ScoredRun) -> dict[str, Any]:
    if isinstance(figures, Comparison):
        return {
            "headline": figures.conclusion,
            "scope": scorecards.scope(figures),
            "findings": scorecards.findings(figures),
            "cards": figures.protocols,
        }
    card = figures.scorecard
    counts = [
        f"{figures[state]:,} {state}"
        for state in ("resolved", "unresolved", "failed", "pending")
        if figures[state]
    ]
    answers = (
        "The prover's answer, before any argument, was" if card.pre_debate else "The answer is"
    )
    return {
        "headline": f"{card.protocol}, {counted(figures.debates, 'claim')}: {', '.join(counts)}.",
        "scope": f"{answers} that the claim is true in {figures.accepted:,} of those resolved."
        + " With a 'label' column, the run would be scored too."
        * (card.debates > figures.labelled == 0),
        "findings": [
            *(f"{counted(count, 'gate')} {mark}." for mark, count in figures.gates.items()),
            *(f"{each.debates:,} failed: {each.cause}" for each in figures.failures),
        ],
        "cards": [card],
    }


class _Texts(dict[str, int]):
    """Numbers each text, so that the page holds it once however many debates repeat it."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def _entry(debated: Debated, run: int, texts: _Texts) -> dict[str, Any]:
    result, label, said = debated.result, debated.label, debated.result.describe()
    flags = list(dict.fromkeys(gate.mark for gate in result.gates))
    outcome = ["unresolved"] if result.answer is None else []
    if result.answer is not None and label is not None:
        outcome = ["right" if result.answer == label else "wrong"]
        outcome += ["pre-debate"] * (said.scoring == "pre-debate")
    return {
        "run": run,
        "id": debated.id,
        "claim": texts[str(debated.claim)],
        "flags": outcome + flags,
        "tree": _tree(said.outline, texts),
        "verdict": [texts[said.headline], texts[said.explanation]],
        "gates": [(mark, texts[grounds]) for mark, grounds in gate_lines(result)],
        "facts": texts[f"{_label(debated)}. {cost_line(result)}."],
    }


def _label(debated: Debated) -> str:
    if debated.label is None:
        return "No label"
    return f"The claim as given is labelled {str(debated.label).lower()}"


def _tree(node: Outline, texts: _Texts) -> list[Any]:
    children = [_tree(child, texts) for child in node.children]
    return [texts[node.text], int(node.on_path), [texts[note] for note in node.notes], children]
