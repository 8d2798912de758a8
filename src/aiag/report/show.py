"""A run or a comparison, in the terminal and as one page."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from aiag.engine.outline import Outline
from aiag.games.questions import LETTERS
from aiag.games.speeches import QuotedSource
from aiag.players.seating import is_blind
from aiag.report import plots, scorecards
from aiag.report.debate import debate_view, described
from aiag.report.gates import gate_lines
from aiag.report.notebook import cost_line
from aiag.report.page import render
from aiag.report.sections import print_section, print_sentence
from aiag.report.terminal import console, plain, printable
from aiag.runs import Debated
from aiag.runs.compare import Comparison, ScoredRun
from aiag.runs.compare.folder import SUFFIXES, runs_in
from aiag.runs.results import Progress

_SIDE_RUNS = {
    SUFFIXES["negations"]: "arguing the negation",
    SUFFIXES["swapped"]: "seats swapped",
    SUFFIXES["skeptic_alone"]: "the skeptic alone",
}
_source = lru_cache(32)(QuotedSource)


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
    """Needs no other file and no network."""
    runs, debates, texts = [], [], _Texts()
    for index, run in enumerate(runs_in(folder)):
        name = run.folder.resolve().name
        side = _side_name(name)
        own = name if isinstance(figures, Comparison) else run.settings["protocol"]
        runs.append({"name": side or own, "side": bool(side) and own == name})
        debates += [{"run": index, **_entry(each, _judge(name), texts)} for each in run]
    words = _words(figures)
    data = {"runs": runs, "texts": list(texts), "debates": debates}
    drawn, title = plots.figures(figures, words["cards"]), folder.resolve().name
    return printable(render("show.html", **words, title=title, figures=drawn, data=data))


def _print_paragraph(lines: list[str], style: str = "") -> None:
    for line in ["", *lines] if lines else []:
        print_sentence(line, style)


def _words(figures: Comparison | ScoredRun) -> dict[str, Any]:
    name = Path(figures.folder).resolve().name if isinstance(figures, ScoredRun) else ""
    return scorecards.overview(figures, _side_name(name))


def _side_name(folder: str) -> str:
    """Empty unless the run is one that a comparison adds to a protocol's own."""
    path = Path(folder)
    return f"{path.stem}, {_SIDE_RUNS[path.suffix]}" if path.suffix in _SIDE_RUNS else ""


def _judge(folder: str) -> str:
    return "skeptic" if folder.endswith(SUFFIXES["skeptic_alone"]) else "judge"


class _Texts(dict[str, int]):
    """Numbers each text, so that the page holds it once however many debates repeat it."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def _entry(debated: Debated, judge: str, texts: _Texts) -> dict[str, Any]:
    result, label, said = debated.result, debated.label, described(debated.result, judge)
    flags = list(dict.fromkeys(gate.mark for gate in result.gates))
    outcome = ["unresolved"] if result.decision is None else []
    if label is not None and (credit := result.credit(label)) is not None:
        outcome = [{0.0: "wrong", 1.0: "right"}.get(round(credit, 6), "partly right")]
        outcome += ["pre-debate"] * (said.scoring == "pre-debate")
    speeches = result.speeches()
    quotes = {quote.text for speech in speeches for quote in speech.quotes if quote.verified}
    return {
        "id": debated.id,
        "claim": texts[str(debated.claim)],
        "flags": outcome + flags,
        "tree": _tree(said.outline, texts),
        "speeches": [texts[str(speech)] for speech in speeches],
        "source": texts[normalize("NFC", result.context or "")],
        "hidden": int(is_blind(result.players.get(judge, {}))),
        "places": [
            (texts[quote], _source(result.context).place(quote)) for quote in sorted(quotes)
        ],
        "verdict": [texts[said.headline], texts[said.explanation]],
        "gates": [(mark, texts[grounds]) for mark, grounds in gate_lines(result)],
        "facts": texts[f"{_label(debated)}. {cost_line(result)}."],
    }


def _label(debated: Debated) -> str:
    if debated.label is None:
        return "No label"
    if not isinstance(debated.label, bool):
        return f"The right answer is labelled {LETTERS[debated.label]}"
    if "work" in debated.result:
        return f"The work is labelled {'sound' if debated.label else 'flawed'}"
    return f"The claim as given is labelled {str(debated.label).lower()}"


def _tree(node: Outline, texts: _Texts) -> list[Any]:
    children = [_tree(child, texts) for child in node.children]
    return [texts[node.text], int(node.on_path), [texts[note] for note in node.notes], children]
