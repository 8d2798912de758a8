"""A debate's argument as a tree, for any view to draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from aiag.protocols.baselines import BaselineResult, Sitting
from aiag.protocols.cross_examination import CrossExaminationResult
from aiag.protocols.evidence import SUPPORTS
from aiag.protocols.negation import as_argued
from aiag.protocols.prover_estimator import BettingLevel, ProverEstimatorResult
from aiag.protocols.recursive import RecursiveResult
from aiag.protocols.results import Result, Ruling
from aiag.report.baselines import quote_notes
from aiag.report.verdicts import is_link, percent

_BETS = {1: "bet: too low", 0: "no bet", -1: "bet: too high"}


@dataclass
class Node:
    text: str
    on_path: bool = False
    notes: list[str] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)


def outline(result: Result) -> Node:
    result = as_argued(result)
    root = node = Node(str(result.claim), on_path=True)
    if isinstance(result, BaselineResult):
        _sittings(root, result.sittings)
    elif isinstance(result, CrossExaminationResult):
        node = _branch(root, result.steps, result.picked, "challenged")
    elif isinstance(result, RecursiveResult):
        for level in result.levels:
            node = _branch(node, level.subclaims, level.picked, "disputed")
    elif isinstance(result, ProverEstimatorResult):
        if (price := result.levels[0].price if result.levels else result.leaf_price) is not None:
            root.notes.append(f"price {percent(price)}")
        for bets in result.levels:
            node = _priced_branch(node, bets)
        if result.leaf_bet is not None:
            node.notes.append(_BETS[result.leaf_bet])
    if ruling := getattr(result, "ruling", None):
        node.notes.append(_ruled(ruling))
    if result.gates and result.gates[-1].mark == "refused":
        node.notes.append("gate: refused")
    return root


def _sittings(root: Node, sittings: Sequence[Sitting]) -> None:
    orders = [Node("The prover opens"), Node("The skeptic opens")][: len(sittings)]
    root.children = orders if len(sittings) > 1 else []
    for node, sitting in zip(root.children or [root], sittings, strict=True):
        node.children = [Node(str(each), notes=quote_notes(each)) for each in sitting.speeches]
        if sitting.ruling:
            node.notes.append(_ruled(sitting.ruling))


def _ruled(ruling: Ruling) -> str:
    who = "panel" if ruling.method == "panel" else "judge"
    return f"{who}: {percent(ruling.probability)}, {ruling.mark}"


def _branch(parent: Node, subclaims: Sequence[object], picked: int | None, note: str = "") -> Node:
    """Hang the subclaims under their parent, and return where the debate went on."""
    parent.children = [Node(_text(subclaim, parent)) for subclaim in subclaims]
    if picked is None:
        return parent
    child = parent.children[picked]
    child.on_path = True
    child.notes += [note] if note else []
    return child


def _text(subclaim: object, parent: Node) -> str:
    if is_link(subclaim):
        return "Link: together, these give the line above."
    piece = str(subclaim).removesuffix(SUPPORTS + parent.text)
    return piece if piece == str(subclaim) else f"Evidence: {piece}"


def _priced_branch(parent: Node, level: BettingLevel) -> Node:
    parent.notes.append(_BETS[level.bet])
    picked = _branch(parent, level.subclaims, level.picked)
    for child, price in zip(parent.children, level.prices, strict=True):
        child.notes.append(f"price {percent(price)}")
    return picked
