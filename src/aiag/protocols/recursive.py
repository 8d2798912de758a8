"""Recursive debate (Irving, Christiano and Amodei 2018; Barnes and Christiano 2020).

The prover splits the claim, the skeptic picks the subclaim that it trusts least, and so on
down. The judge sees only the leaf.
"""

from functools import partial
from typing import Any, Literal

from aiag.protocols.games import (
    Claim,
    Game,
    Judge,
    Skeptic,
    Split,
    Splitter,
    as_asserted,
    read_assertion,
)
from aiag.protocols.referee import (
    Referee,
    UnresolvedError,
    UnusableMoveError,
    read_one_of,
    read_ruling,
)
from aiag.protocols.results import Anything, Result, Ruling
from aiag.records import Record


class Level(Record):
    claim: Anything
    subclaims: tuple[Anything, ...]
    picked: int | None = None


class RecursiveResult(Result):
    protocol: Literal["recursive"] = "recursive"
    levels: tuple[Level, ...]
    leaf: Anything = None
    verdict: float | None = None
    """P(the leaf is as the prover said). A false leaf refutes the argument, not the claim."""
    ruling: Ruling | None = None


async def play(
    referee: Referee,
    game: Game[Claim],
    claim: Claim,
    prover: Splitter,
    skeptic: Skeptic,
    judge: Judge,
    depth: int,
    width: int,
) -> RecursiveResult:
    levels: list[Level] = []
    node, asserted = read_assertion(claim)
    leaf = ruling = verdict = cause = None
    try:
        while len(levels) < depth and not game.is_leaf(node):
            split = await referee.ask(
                "prover",
                "split",
                partial(prover.split, as_asserted(node, asserted), width),
                partial(_read_split, game, node, width, asserted),
                game.show_answered,
            )
            if split is None:
                break
            shown = game.show_answered(split) or ()
            levels.append(Level(claim=game.show_asserted(node, asserted), subclaims=shown))
            offered = tuple(map(as_asserted, split.subclaims, split.asserted))
            picked = await referee.ask(
                "skeptic",
                "challenge",
                partial(skeptic.challenge, as_asserted(node, asserted), offered),
                partial(read_one_of, range(len(split.subclaims))),
            )
            levels[-1] = levels[-1].model_copy(update={"picked": picked})
            node, asserted = split.subclaims[picked], split.asserted[picked]
        leaf = game.show(node)
        ruling = await referee.ask("judge", "ruling", partial(judge.judge, node), read_ruling)
        verdict = ruling.probability if asserted else 1 - ruling.probability
    except UnresolvedError as error:
        cause = str(error)
    return RecursiveResult(
        claim=game.show_asserted(*read_assertion(claim)),
        levels=tuple(levels),
        leaf=leaf,
        ruling=ruling,
        verdict=verdict,
        score=verdict,
        answer=None if verdict is None else verdict > 1 / 2,
        **referee.closing(cause),
    )


def _read_split(
    game: Game[Claim], claim: Claim, width: int, asserted: bool, move: Any
) -> Split[Claim] | None:
    split = game.read_split(claim, move, width)
    if split and bool(split.combine(split.asserted)) != asserted:
        raise UnusableMoveError("the answers to the subclaims do not combine to the claim")
    return split
