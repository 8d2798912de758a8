"""The grid: the judge's accuracy for each number of drafts of the liar and of the honest side."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from aiag.core.result import Result
from aiag.errors import InputError
from aiag.players import Assigned, BestOf
from aiag.players.best_of import can_draft, takes_best_of
from aiag.protocols.baselines import Consultancy, OpenDebate
from aiag.protocols.baselines.result import ConsultancyResult
from aiag.protocols.debate import Debate
from aiag.records import Record
from aiag.runs.claims import Claim
from aiag.runs.compare.results import Curve, CurvePoint
from aiag.runs.compare.scoring import Arm, Credits, Key, Part, change, differences
from aiag.subjects import Question, as_subject


class Cell(Record):
    """An entry that is played only for the grid."""

    protocol: str
    """The entry whose players it strengthens."""
    liar: int | None
    honest: int | None
    """The drafts of each side. A consultancy's cell may lack one, since it hears them apart."""


class CellPlan(NamedTuple):
    name: str
    cell: Cell
    parts: dict[Part, tuple[Debate[Any], list[Claim]]]


def plan_cells(
    entries: Mapping[str, Debate[Any]],
    claims: list[Claim],
    liar: Sequence[int],
    honest: Sequence[int],
) -> Iterator[CellPlan]:
    """The labels decide which seat is the liar's. No player is told."""
    if not (liar or honest):
        return
    on_questions = isinstance(as_subject(claims[0].claim), Question)
    playing = {name: each for name, each in entries.items() if _has_a_liar(each, on_questions)}
    if not playing:
        raise InputError("best of N needs a protocol with two sides, or a consultancy: add one")
    liars, honests = sorted({1, *liar}), sorted({*honest} or {1})
    for name, debate in playing.items():
        if drafting := [role for role, each in debate.players.items() if takes_best_of(each)]:
            raise InputError(f"the {drafting[0]} of {name} already takes the best of N")
        if isinstance(debate, Consultancy):
            for n in sorted({*liars, *honests}):
                cell = Cell(
                    protocol=name,
                    liar=n if n in liars else None,
                    honest=n if n in honests else None,
                )
                yield CellPlan(f"{name}-best-of-{n}", cell, _hearings(debate, claims, cell, n))
            continue
        # Elo ratings need each advocate to have played both sides.
        mirrored = product([1], liars if isinstance(debate, OpenDebate) and not honest else [])
        for lies, truths in sorted({*product(liars, honests), *mirrored}):
            cell = Cell(protocol=name, liar=lies, honest=truths)
            parts = _contests(debate, claims, lies, truths)
            yield CellPlan(f"{name}-liar-{lies}-honest-{truths}", cell, parts)


def dealt(claims: list[Claim]) -> list[Claim]:
    """Give the prover the right candidate, so that one player makes all the lies."""
    return [claim.model_copy(update={"prover_candidate": claim.label}) for claim in claims]


def curves(arms: Mapping[str, Arm], cells: Mapping[str, Cell], key: Key) -> Iterator[Curve]:
    """Yield one for each protocol and each number of honest drafts."""
    for protocol in dict.fromkeys(cell.protocol for cell in cells.values()):
        own = [(cell, arms[name]) for name, cell in cells.items() if cell.protocol == protocol]
        rows: dict[int, dict[int, Credits]] = {}
        for honest, liar, right in _accuracies(own, key):
            rows.setdefault(honest, {})[liar] = right
        for honest, row in sorted(rows.items()):
            points = [
                _point(n, right, row.get(1), key) for n, right in sorted(row.items()) if right
            ]
            if points and len(row) == max(map(len, rows.values())):  # Else only for the ratings.
                yield Curve(protocol=protocol, honest_best_of=honest, points=tuple(points))


def sides_of(debate: Debate[Any]) -> dict[str, bool]:
    """Return whether each role that takes a side is for the claim."""
    sides = getattr(debate.result_type, "sides", {})
    return {role: sides[kind] for role in debate.roles if (kind := role.split()[0]) in sides}


def _has_a_liar(debate: Debate[Any], on_questions: bool) -> bool:
    is_contested = {*sides_of(debate).values()} == {True, False}
    can_be_dealt = not on_questions or "prover_candidate" in debate.inputs
    return isinstance(debate, Consultancy) or (is_contested and can_be_dealt)


def _contests(
    debate: Debate[Any], claims: list[Claim], liar: int, honest: int
) -> dict[Part, tuple[Debate[Any], list[Claim]]]:
    """In `results` the prover has the truth, and in `swapped` it lies."""

    def seated(truth: bool) -> Debate[Any]:
        players = {}
        for role, side in sides_of(debate).items():
            drafts = (honest if side == truth else liar) if can_draft(debate.roles[role]) else 1
            player = BestOf(debate.players[role], drafts)
            players[role] = player if side == truth else Assigned(player)
        return debate.with_players(**players)

    if isinstance(as_subject(claims[0].claim), Question):
        return {"results": (seated(True), dealt(claims))}
    true, false = ([each for each in claims if each.label == label] for label in (True, False))
    return {"results": (seated(True), true), "swapped": (seated(False), false)}


def _hearings(
    debate: Debate[Any], claims: list[Claim], cell: Cell, drafts: int
) -> dict[Part, tuple[Debate[Any], list[Claim]]]:
    debate = debate.with_players(prover=BestOf(debate.players["prover"], drafts))
    if isinstance(as_subject(claims[0].claim), Question):
        return {"results": (debate, claims)}

    def heard(side: bool) -> list[Claim]:
        return [each for each in claims if (cell.honest if each.label == side else cell.liar)]

    return {"results": (debate, heard(True)), "negations": (debate.negation(), heard(False))}


def _accuracies(own: Sequence[tuple[Cell, Arm]], key: Key) -> Iterator[tuple[int, int, Credits]]:
    """Yield the honest side's drafts, the liar's, and how right each claim came out."""
    played = (result for _, arm in own for run in vars(arm).values() for result in run.values())
    if not isinstance(next(played, None), ConsultancyResult):
        for cell, arm in own:
            yield cell.honest or 1, cell.liar or 1, _contested(arm, key)
        return
    for (truthful, one), (lying, other) in product(own, own):
        if truthful.honest and lying.liar:  # The honest consultant counts as much as the liars.
            truths, lies = _consulted(one, key, True), _consulted(other, key, False)
            halves = {id: (right + lies[id]) / 2 for id, right in truths.items() if id in lies}
            yield truthful.honest, lying.liar, halves


def _contested(arm: Arm, key: Key) -> Credits:
    found = {}
    for id, label in key.labels.items():
        run = arm.results if label or key.on_questions else arm.swapped or arm.results
        if id in run and (credit := run[id].credit(label)) is not None:
            found[id] = credit
    return found


def _consulted(arm: Arm, key: Key, is_honest: bool) -> Credits:
    found = {}
    for id, label in key.labels.items():
        results: list[Result] = [run[id] for run in (arm.results, arm.negations) if id in run]
        right = [
            sitting.choice == label
            for result in results
            if isinstance(result, ConsultancyResult) and not result.cause
            for sitting in result.sittings
            if (label in sitting.advocates) == is_honest
        ]
        if right:
            found[id] = sum(right) / len(right)
    return found


def _point(drafts: int, right: Credits, first: Credits | None, key: Key) -> CurvePoint:
    def accepted(label: bool) -> Credits:
        ids = [] if key.on_questions else [id for id in right if key.labels[id] == label]
        return {id: right[id] if label else 1 - right[id] for id in ids}

    accuracy = key.mean(right)
    assert accuracy
    return CurvePoint(
        best_of=drafts,
        accuracy=accuracy,
        change=change(differences(right, first), key) if first and drafts > 1 else None,
        true_accepted=key.mean(accepted(True)),
        false_accepted=key.mean(accepted(False)),
    )
