"""A comparison's folder: an ordinary run for each part, and a manifest that lists them."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import Field

from aiag.engine.results import Result
from aiag.errors import InputError
from aiag.records import Record, validated
from aiag.runs.compare import wording
from aiag.runs.compare.analysis import JUDGE_ALONE, Arm, analyse
from aiag.runs.compare.results import Comparison, ScoredRun
from aiag.runs.compare.scoring import scorecard
from aiag.runs.folder import Run, read_run
from aiag.runs.results import Debated
from aiag.runs.store import FILE, NoRunError

MANIFEST = "comparison.json"
SUFFIXES = {"results": "", "negations": ".negated", "skeptic_alone": ".skeptic-alone"}
"""How the folder of each part of an `Arm` is named, after its protocol."""

Part = Literal["results", "negations", "skeptic_alone"]


class Manifest(Record):
    format_version: Literal[1] = 1
    claims: int
    protocols: dict[str, tuple[Part, ...]] = Field(min_length=2)
    steps_left_out: bool = False


def is_comparison(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def is_own_file(path: Path) -> bool:
    return path.resolve().name in (MANIFEST, FILE)


def read_comparison(folder: str | PathLike[str]) -> Comparison:
    """The figures for all that has been played so far. Calls no model."""
    folder = Path(folder)
    manifest, labels = _manifest(folder), dict[str, bool]()
    arms = {
        protocol: Arm(**{part: _results(_run(folder, protocol, part), labels) for part in parts})
        for protocol, parts in manifest.protocols.items()
    }
    comparison = analyse(arms, labels, manifest.claims * sum(map(len, manifest.protocols.values())))
    notes = comparison.notes + (wording.STEPS_LEFT_OUT,) * manifest.steps_left_out
    return comparison.model_copy(update={"notes": notes})


def score_run(folder: str | PathLike[str]) -> ScoredRun:
    """The same figures for one run, as far as its claims have labels."""
    run, labels = read_run(folder), dict[str, bool]()
    results = _results(run, labels)
    card = scorecard(run.settings["protocol"], results, labels)
    return ScoredRun(
        **dict(run.summary()),
        scorecard=card,
        labelled=len(labels),
        gates=Counter(gate.mark for result in results.values() for gate in result.gates),
        notes=tuple(wording.notes([card], labels)),
    )


def read_figures(folder: Path) -> Comparison | ScoredRun:
    return read_comparison(folder) if is_comparison(folder) else score_run(folder)


def debates_on(folder: Path, id: str) -> dict[str, Debated]:
    """One claim's debates, by the name of their run's folder."""
    found = {}
    for run in list(runs_in(folder)):
        with suppress(InputError):  # This run has not come to it yet.
            found[run.folder.name] = run.debate(id)
    if not found:
        raise InputError(f"{folder} has no finished debate with the id {id!r:.60}")
    return found


def runs_in(folder: Path) -> Iterator[Run]:
    """Those of a comparison that have started, or the folder's own."""
    if not is_comparison(folder):
        yield read_run(folder)
        return
    for protocol, parts in _manifest(folder).protocols.items():
        yield from (run for part in parts if (run := _run(folder, protocol, part)) is not None)


def _manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} holds no comparison: it has no {MANIFEST}")
    try:
        manifest = validated(Manifest, json.loads(path.read_bytes()), str(path))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        manifest = None
    if manifest is None or not all("results" in parts for parts in manifest.protocols.values()):
        raise InputError(f"{path} is damaged: the same `aiag compare` writes it again")
    if next(iter(manifest.protocols)) != JUDGE_ALONE:
        raise InputError(f"{path} does not start with the judge alone")
    return manifest


def started(folder: Path) -> Run | None:
    with suppress(NoRunError):  # A kill can leave the file empty.
        return read_run(folder)
    return None


def _run(folder: Path, protocol: str, part: str) -> Run | None:
    return started(folder / f"{protocol}{SUFFIXES[part]}")


def _results(run: Run | None, labels: dict[str, bool]) -> dict[str, Result]:
    """Without their long texts. Adds to `labels`, where the run that is read first has the say."""
    results = {}
    for debated in () if run is None else run:
        results[debated.id] = debated.result.model_copy(update={"context": None, "transcript": ()})
        if debated.label is not None:
            labels.setdefault(debated.id, debated.label)
    return results
