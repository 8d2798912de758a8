"""Play several protocols on the same labelled claims."""

from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from aiag.engine.actions import JUDGE
from aiag.engine.asks import Ask
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.players.player import can_consult
from aiag.players.seat import Seat
from aiag.players.seating import identity, named
from aiag.procedural import Debate, Direct
from aiag.records import validated
from aiag.runs.claims import Claim, Claims, located
from aiag.runs.compare.analysis import JUDGE_ALONE
from aiag.runs.compare.folder import MANIFEST, SUFFIXES, Manifest, Part, read_comparison, started
from aiag.runs.compare.results import Comparison
from aiag.runs.dry_run import CostEstimate, estimate_runs
from aiag.runs.limits import ANY_MODEL, Limits, Prices, tokens
from aiag.runs.results import Progress
from aiag.runs.runner import LimitOptions, arun, read_options, served
from aiag.runs.staging import previewed
from aiag.runs.store import FILE
from aiag.sync import run_sync
from aiag.tables import write_atomically

Runs = dict[str, tuple[Debate[Any], int]]
"""Each run's debate and seed, by the name of its folder."""


class CompareOptions(LimitOptions, total=False):
    """A budget is for the whole folder, earlier comparisons included."""

    negations: bool
    """Also argue each claim's negation, which the agent score difference needs. On unless False."""
    seed: int | None
    progress: Callable[[str, Progress], None] | None
    """Called with the name of the part in play, at its start and after each debate."""


def compare(
    debates: Iterable[Debate[Any]],
    claims: Claims,
    out: str | PathLike[str],
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Set each debate against its judge alone, on labelled `claims`, stored in the folder `out`.

    The same call resumes. A spent budget or a failed debate gives an `unfinished` comparison.
    """
    return run_sync(acompare(debates, claims, out, **options))


async def acompare(
    debates: Iterable[Debate[Any]],
    claims: Claims,
    out: str | PathLike[str],
    **options: Unpack[CompareOptions],
) -> Comparison:
    """The awaitable form of `compare`."""
    limits, given = read_options(options, CompareOptions, "a comparison")
    folder, cause = Path(out), None
    runs, labelled, manifest = _plan(debates, claims, folder, given)
    async with served(runs, given) as (runs, concurrency):
        limits.check_prices([debate.identity() for debate, _ in runs.values()])
        for name, (debate, seed) in runs.items():  # A refusal comes before anything is changed.
            with previewed(debate, seed, labelled, folder / name):
                pass
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / MANIFEST, manifest.to_json(indent=2))
        for name, (debate, seed) in runs.items():
            left = _what_is_left(limits, debate, folder / name)
            left["concurrency"] = concurrency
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
    debates: Iterable[Debate[Any]],
    claims: Claims,
    out: str | PathLike[str] | None = None,
    *,
    negations: bool = True,
    seed: int | None = None,
    prices: Prices | None = None,
) -> CostEstimate:
    """Check what `compare` would check, and count its calls. No model is asked."""
    folder = None if out is None else Path(out)
    runs, labelled, _ = _plan(debates, claims, folder, {"negations": negations, "seed": seed})
    parts = [(*run, folder and folder / name) for name, run in runs.items()]
    return estimate_runs(parts, labelled, validated(Limits, {"prices": prices or {}}))


def _plan(
    debates: Iterable[Debate[Any]], claims: Claims, folder: Path | None, given: dict[str, Any]
) -> tuple[Runs, list[Claim], Manifest]:
    entrants = _entrants(debates)
    if folder and (folder.is_file() or (folder / FILE).exists()):
        raise InputError(f"{folder} holds a single run: give the comparison a folder of its own")
    seed = entrants[0].seed if given.get("seed") is None else given["seed"]
    arms = {each.protocol: _parts(each, given.get("negations", True)) for each in entrants}
    runs = {
        # With the judge's seed, one model in both seats would make the very same draw twice.
        f"{protocol}{SUFFIXES[part]}": (debate, seed + (part == "skeptic_alone"))
        for protocol, parts in arms.items()
        for part, debate in parts.items()
    }
    labelled, had_steps = _labelled(claims, entrants)
    protocols = {protocol: tuple(parts) for protocol, parts in arms.items()}
    return (
        runs,
        labelled,
        Manifest(claims=len(labelled), protocols=protocols, steps_left_out=had_steps),
    )


def _entrants(debates: Iterable[Debate[Any]]) -> list[Debate[Any]]:
    """The judge alone, then the others."""
    debates = [debates] if isinstance(debates, Debate) else list(debates)
    if not all(isinstance(debate, Debate) and "judge" in debate.players for debate in debates):
        raise InputError("compare takes debates, such as [RecursiveDebate(lm, lm, lm)]")
    others = [debate for debate in debates if debate.protocol != JUDGE_ALONE]
    if not others:
        raise InputError("name a protocol to set against the judge alone")
    if len({debate.protocol for debate in debates}) < len(debates):
        raise InputError("a protocol can enter a comparison only once")
    if any(debate.identity().get("negated") for debate in debates):
        raise InputError("give each debate as it is: the comparison argues the negations itself")
    first = others[0]
    for debate in debates:
        if identity(debate.players["judge"]) != identity(first.players["judge"]):
            raise InputError(
                f"{debate.protocol} and {first.protocol} have different judges, "
                "so no one judge alone is a baseline for both"
            )
    return [_alone(first, "judge"), *others]


def _alone(debate: Debate[Any], role: str) -> Direct:
    player = debate.players[role]
    return Direct(player, seed=debate.seed, attempts=debate.attempts, game=debate.game)


def _parts(debate: Debate[Any], negations: bool) -> dict[Part, Debate[Any]]:
    parts: dict[Part, Debate[Any]] = {"results": debate}
    is_one_sided = debate.result_type.scored_as == "one-sided"
    if negations and is_one_sided and isinstance(debate.game, Language):
        parts["negations"] = debate.negation()
    if can_consult(debate.players.get("skeptic"), Ask("", "skeptic", JUDGE), Seat("skeptic", 0)):
        parts["skeptic_alone"] = _alone(debate, "skeptic")
    return parts


def _labelled(claims: Claims, debates: Iterable[Debate[Any]]) -> tuple[list[Claim], bool]:
    """The claims without their steps, and whether any had some. Fails before anything is spent."""
    labelled, had_steps = [], False
    for where, claim in located(claims):
        if claim.label is None:
            raise InputError(f"{where}: a comparison needs a 'label', true or false, on each claim")
        try:
            for debate in debates:
                debate.check(claim.claim, claim.context)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        had_steps |= claim.steps is not None
        labelled.append(claim.model_copy(update={"steps": None}))
    return labelled, had_steps


def _what_is_left(limits: Limits, debate: Debate[Any], folder: Path) -> dict[str, Any]:
    """One run's limits. It counts its own spending, so take off only that of the others."""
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
        seats = set(named(debate.identity(), "model"))
        own = {model: price for model, price in limits.prices.items() if model in seats}
        # Every hosted model is known to have a price, so the stand-in for `*` is never charged.
        left["prices"] = own | {ANY_MODEL: limits.prices.get(ANY_MODEL, (0, 0))}
    return left
