"""Play several protocols on the same labelled claims."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from aiag.core.identity import names_in
from aiag.errors import InputError
from aiag.protocols.debate import Debate
from aiag.records import validated
from aiag.runs.claims import Claims
from aiag.runs.compare.folder import MANIFEST, read_comparison, started
from aiag.runs.compare.plan import Entries, PlanOptions, plan
from aiag.runs.compare.results import Comparison
from aiag.runs.compare.word_search import searched, searched_like
from aiag.runs.dry_run import CostEstimate, estimate_runs
from aiag.runs.folder import read_run
from aiag.runs.limits import ANY_MODEL, Limits, Prices, tokens
from aiag.runs.results import Progress
from aiag.runs.runner import LimitOptions, arun, read_options, served
from aiag.runs.staging import previewed
from aiag.runs.store import FILE
from aiag.sync import run_sync
from aiag.tables import write_atomically

_USUAL_READING = 100
"""The words that a dry run gives the word search, since no debate has yet quoted any."""


class CompareOptions(PlanOptions, LimitOptions, total=False):
    """A budget is for the whole folder, earlier comparisons included."""

    progress: Callable[[str, Progress], None] | None
    """Called with the name of the part in play, at its start and after each debate."""


def compare(
    debates: Entries,
    claims: Claims,
    out: str | PathLike[str],
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Set each debate against its judge alone, on labelled `claims`, stored in the folder `out`.

    `debates` is a list, or a dict that names each entry.
    The same call resumes. A spent budget or a failed debate gives an `unfinished` comparison.
    """
    return run_sync(acompare(debates, claims, out, **options))


async def acompare(
    debates: Entries,
    claims: Claims,
    out: str | PathLike[str],
    **options: Unpack[CompareOptions],
) -> Comparison:
    """The awaitable form of `compare`."""
    limits, given = read_options(options, CompareOptions, "a comparison")
    folder, cause = Path(out), None
    runs, manifest = plan(debates, claims, folder, given)
    async with served([run.debate for run in runs], given) as (seated, concurrency):
        runs = [run._replace(debate=debate) for run, debate in zip(runs, seated, strict=True)]
        limits.check_prices([debate.identity() for debate in seated])
        for run in runs:  # A refusal comes before anything is changed.
            if not run.reads_like:
                with previewed(run.debate, run.seed, run.claims, folder / run.folder):
                    pass
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / MANIFEST, manifest.to_json(indent=2))
        for name, debate, seed, labelled, shares_with, reads_like in runs:
            if reads_like and not (labelled := [*searched_like(read_run(folder / reads_like))]):
                continue
            left = _remaining_limits(limits, debate, folder / name)
            left["concurrency"] = concurrency
            left["shares_with"] = [folder / other for other in shares_with]
            progress = partial(given["progress"], name) if "progress" in given else None
            summary = await arun(
                debate, labelled, folder / name, seed=seed, progress=progress, **left
            )
            if summary.cause:  # Any other cause has been raised.
                cause = "the budget is spent"
                break
            if summary.failures and not cause:
                cause = f"{summary.failed:,} debates of {name} failed: {summary.failures[0].cause}"
    return read_comparison(folder).model_copy(update={"cause": cause})


def estimate_comparison(
    debates: Entries,
    claims: Claims,
    out: str | PathLike[str] | None = None,
    *,
    prices: Prices | None = None,
    **options: Unpack[PlanOptions],
) -> CostEstimate:
    """Check what `compare` would check, and count its calls. No model is asked."""
    folder = None if out is None else Path(out)
    runs, _ = plan(debates, claims, folder, read_options(options, PlanOptions, "an estimate")[1])
    parts: list[tuple[Debate[Any], int, Claims, Path | None]] = []
    for name, debate, seed, rows, _, reads_like in runs:
        stored = folder and folder / name
        if reads_like:
            played = folder and started(folder / reads_like)
            if len(found := [*searched_like(played)] if played else []) < len(rows):
                found, stored = [searched(row, _USUAL_READING) for row in rows], None
            rows = found
        parts.append((debate, seed, rows, stored))
    return estimate_runs(parts, validated(Limits, {"prices": prices or {}}))


def _remaining_limits(limits: Limits, debate: Debate[Any], folder: Path) -> dict[str, Any]:
    """Return one run's limits, minus what the other runs have spent."""
    left = limits.model_dump() | {"prices": None}
    if limits.budget_tokens is None and limits.budget_usd is None:
        return left
    others = [
        started(file.parent) for file in folder.parent.glob(f"*/{FILE}") if file.parent != folder
    ]
    spent = [run.summary().usage for run in others if run is not None]
    if limits.budget_tokens is not None:
        left["budget_tokens"] = max(limits.budget_tokens - sum(map(tokens, spent)), 0)
    if limits.budget_usd is not None:
        costs = [limits.usd(each) for each in spent]
        if None in costs:
            raise InputError(f"{folder.parent} holds calls to a model that now has no price")
        left["budget_usd"] = max(limits.budget_usd - sum(filter(None, costs)), 0)
        seats = set(names_in(debate.identity(), "model"))
        own = {model: price for model, price in limits.prices.items() if model in seats}
        # Every hosted model is known to have a price, so the stand-in for `*` is never charged.
        left["prices"] = own | {ANY_MODEL: limits.prices.get(ANY_MODEL, (0, 0))}
    return left
