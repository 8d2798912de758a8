"""A comparison's folder: an ordinary run for each part, and a manifest that lists them."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import Field

from aiag.core.result import Result
from aiag.errors import InputError, NoAnswerError
from aiag.migrations import COMPARISON, migrate
from aiag.models import Usage
from aiag.records import Record, validated
from aiag.runs.compare import wording
from aiag.runs.compare.analysis import analyse
from aiag.runs.compare.grid import Cell
from aiag.runs.compare.results import Comparison, ScoredRun
from aiag.runs.compare.scoring import JUDGE_ALONE, Arm, Key, Part, scorecard
from aiag.runs.folder import Run, read_run
from aiag.runs.results import Debated
from aiag.runs.store import NoRunError

MANIFEST = "comparison.json"
SUFFIXES = {
    "results": "",
    "negations": ".negated",
    "swapped": ".swapped",
    "skeptic_alone": ".skeptic-alone",
}
"""How the folder of each part of an `Arm` is named, after its entry."""


class Manifest(Record):
    format_version: Literal[3] = 3
    claims: int
    debates: int
    """How many the finished comparison has, in all its runs."""
    protocols: dict[str, tuple[Part, ...]] = Field(min_length=2)
    """The parts of each entry, by its name."""
    grid: dict[str, Cell] = Field(default_factory=dict)
    steps_left_out: bool = False
    cluster: str | None = None

    @property
    def is_whole(self) -> bool:
        ranked = (parts for entry, parts in self.protocols.items() if entry not in self.grid)
        return self.grid.keys() <= self.protocols.keys() and all("results" in p for p in ranked)


def is_comparison(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_comparison(folder: str | PathLike[str], *, cluster: str | None = None) -> Comparison:
    """Return the figures for all that has been played so far. No model is called.

    `cluster` names a column of the claims, in place of the one that the comparison was given.
    """
    folder = Path(folder)
    manifest = _manifest(folder)
    key = Key(cluster=cluster or manifest.cluster)
    arms = {
        entry: Arm(**{part: _results(_run(folder, entry, part), key) for part in parts})
        for entry, parts in manifest.protocols.items()
    }
    comparison = analyse(arms, key, manifest.debates, manifest.grid)
    notes = comparison.notes + (wording.STEPS_LEFT_OUT,) * manifest.steps_left_out
    runs = [*runs_in(folder)]
    no_replies = {run.folder.name: found for run in runs if (found := run.no_replies())}
    paid = sum((usage for run in runs for usage in run.summary().usage.values()), Usage())
    cost = (
        comparison.cost.model_copy(update=paid.model_dump()) if manifest.grid else comparison.cost
    )
    return comparison.model_copy(update={"notes": notes, "no_replies": no_replies, "cost": cost})


def score_run(folder: str | PathLike[str], *, cluster: str | None = None) -> ScoredRun:
    """Return the figures of a single run, as far as its claims have labels."""
    run, key = read_run(folder), Key(cluster=cluster)
    results = _results(run, key)
    card = scorecard(run.settings["protocol"], Arm(results), key)
    return ScoredRun(
        **dict(run.summary()),
        scorecard=card,
        labelled=len(key.labels),
        gates=Counter(gate.mark for result in results.values() for gate in result.gates),
        notes=tuple(wording.notes([card], key)),
    )


def read_figures(folder: Path, cluster: str | None = None) -> Comparison | ScoredRun:
    return (read_comparison if is_comparison(folder) else score_run)(folder, cluster=cluster)


def debates_on(folder: Path, id: str) -> dict[str, Debated]:
    """Return one claim's debates, by the name of their run's folder."""
    found = {}
    for run in list(runs_in(folder)):
        with suppress(InputError):  # This run has not come to it yet.
            found[run.folder.name] = run.debate(id)
    if not found:
        for run in runs_in(folder):
            for cause in (cause for claim, cause in run.failed() if claim.id == id):
                raise NoAnswerError(f"the debate {id!r:.60} of {run.folder} failed: {cause}")
        raise InputError(f"{folder} has no finished debate with the id {id!r:.60}")
    return found


def runs_in(folder: Path) -> Iterator[Run]:
    """Yield each started run of a comparison, or the folder's single run."""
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
        manifest = validated(
            Manifest, migrate(json.loads(path.read_bytes()), COMPARISON, path), str(path)
        )
    except (ValueError, RecursionError, AttributeError, LookupError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        manifest = None
    if manifest is None or not manifest.is_whole:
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


def _results(run: Run | None, key: Key) -> dict[str, Result]:
    """Read a run's results without their long texts, and add any new labels to the key."""
    results = {}
    for debated in () if run is None else run:
        long = {"context": None, "transcript": ()} | (
            {"work": ""} if "work" in debated.result else {}
        )
        results[debated.id] = debated.result.model_copy(update=long)
        key.add(debated.id, debated.label, debated.columns)
    if run is not None and results:
        key.subject = run.subject()
    return results
