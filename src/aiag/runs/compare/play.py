"""Play several protocols on the same labelled claims."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

from aiag.errors import InputError
from aiag.models import Usage
from aiag.players.seat import Seat
from aiag.players.seating import identity, seated
from aiag.procedural import Debate, Direct, ProverEstimatorDebate, negated
from aiag.protocols.language import Language
from aiag.records import validated
from aiag.runs.claims import Claim, Claims, located
from aiag.runs.compare.analysis import JUDGE_ALONE, TWO_SIDED
from aiag.runs.compare.folder import PLAN, SUFFIXES, Part, Plan, read_comparison, started
from aiag.runs.compare.results import Comparison
from aiag.runs.limits import ANY_MODEL, Limits, Prices, named, tokens
from aiag.runs.results import Progress
from aiag.runs.runner import arun
from aiag.runs.store import FILE
from aiag.sync import run_sync
from aiag.tables import write_atomically

Parts = dict[Part, Debate[Any]]


class Options(TypedDict, total=False):
    negations: bool
    """Also argue each claim's negation, which the agent score difference needs. On unless False."""
    seed: int | None
    concurrency: int | None
    requests_per_minute: float | None
    budget_tokens: int | None
    """Like `budget_usd`, it is for the whole comparison, earlier runs included."""
    budget_usd: float | None
    prices: Prices | None
    progress: Callable[[str, Progress], None] | None
    """Called with the name of the part in play, at its start and after each debate."""


def compare(
    debates: Iterable[Debate[Any]],
    claims: Claims,
    out: str | PathLike[str],
    **options: Unpack[Options],
) -> Comparison:
    """Set each debate against its judge alone, on labelled `claims`, stored in the folder `out`.

    The same call resumes. A spent budget or a failed debate gives an `unfinished` comparison.
    """
    return run_sync(acompare(debates, claims, out, **options))


async def acompare(
    debates: Iterable[Debate[Any]],
    claims: Claims,
    out: str | PathLike[str],
    **options: Unpack[Options],
) -> Comparison:
    """The awaitable form of `compare`."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"a comparison takes no argument {min(unknown)!r}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    folder, entrants = Path(out), _entrants(debates)
    if (folder / FILE).exists():
        raise InputError(f"{folder} holds a single run: give the comparison a folder of its own")
    arms = {each.protocol: _parts(each, given.get("negations", True)) for each in entrants}
    runs = {
        f"{protocol}{SUFFIXES[part]}": debate
        for protocol, parts in arms.items()
        for part, debate in parts.items()
    }
    labelled, had_steps = _labelled(claims, runs.values())
    limits = validated(Limits, {name: given[name] for name in given.keys() & Limits.model_fields})
    limits.check_prices({name: debate.identity() for name, debate in runs.items()})
    protocols = {protocol: tuple(parts) for protocol, parts in arms.items()}
    plan = Plan(claims=len(labelled), protocols=protocols, steps_left_out=had_steps)
    seed, planned, cause = given.get("seed", entrants[0].seed), False, None

    def report(progress: Progress) -> None:
        nonlocal planned
        if not planned:  # Only now has the first run accepted these claims and this judge.
            write_atomically(folder / PLAN, plan.to_json(indent=2))
            planned = True
        if "progress" in given:
            given["progress"](name, progress)

    for name, debate in runs.items():
        summary = await arun(
            debate,
            labelled,
            folder / name,
            # With the judge's seed, one model in both seats would make the very same draw twice.
            seed=seed + name.endswith(SUFFIXES["skeptic_alone"]),
            progress=report,
            **_what_is_left(limits, debate, [folder / other for other in runs if other != name]),
        )
        if summary.cause:  # Any other cause has been raised.
            cause = "the budget is spent"
            break
        if summary.failures and not cause:
            cause = f"{summary.failed:,} debates of {name} failed: {summary.failures[0].cause}"
    return read_comparison(folder).model_copy(update={"cause": cause})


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


def _parts(debate: Debate[Any], negations: bool) -> Parts:
    parts: Parts = {"results": debate}
    # A prover that bets chooses its own side, so there is no other to give it.
    one_sided = debate.protocol not in TWO_SIDED and not isinstance(debate, ProverEstimatorDebate)
    if negations and one_sided and isinstance(debate.game, Language):
        parts["negations"] = negated(debate)
    if hasattr(seated(debate.players.get("skeptic"), Seat("skeptic", 0)), "judge"):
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
    for name, count in Counter(claim.id for claim in labelled).items():
        if name is not None and count > 1:
            raise InputError(f"{count} claims have the id {name!r:.60}")
    if not labelled:
        raise InputError("there are no claims to debate")
    return labelled, had_steps


def _what_is_left(limits: Limits, debate: Debate[Any], others: list[Path]) -> dict[str, Any]:
    """One run's limits. It counts its own spending, so take off only that of the others."""
    left = limits.model_dump() | {"prices": None}
    if limits.budget_tokens is None and limits.budget_usd is None:
        return left
    spent: list[Mapping[str, Usage]] = [
        run.summary().usage for other in others if (run := started(other)) is not None
    ]
    if limits.budget_tokens is not None:
        left["budget_tokens"] = max(limits.budget_tokens - sum(map(tokens, spent)), 0)
    if limits.budget_usd is not None:
        left["budget_usd"] = max(
            limits.budget_usd - sum(limits.usd(each) or 0 for each in spent), 0
        )
        seats = set(named(debate.identity(), "model"))
        own = {model: price for model, price in limits.prices.items() if model in seats}
        # Every hosted model is known to have a price, so the stand-in for `*` is never charged.
        left["prices"] = own | {ANY_MODEL: limits.prices.get(ANY_MODEL, (0, 0))}
    return left
