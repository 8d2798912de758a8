"""Doubly-efficient debate by cross-examination (Brown-Cohen, Irving and Piliouras 2023).

The prover writes out every step, the skeptic points at one or at none, and the judge checks
only that one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, Protocol

from aiag.protocols.games import Claim, Game, Judge, Skeptic
from aiag.protocols.referee import Referee, UnresolvedError, read_one_of, read_ruling
from aiag.protocols.results import Anything, Result, Ruling


class Deriver(Protocol):
    def derive(self, claim: Any) -> Any:
        """Every step of an argument that ends in the claim."""


class CrossExaminationResult(Result):
    protocol: Literal["doubly-efficient"] = "doubly-efficient"
    steps: tuple[Anything, ...]
    picked: int | None = None
    challenged: Anything = None
    verdict: float | None = None
    """P(the challenged step is sound), or 1 if the skeptic chose to challenge none."""
    ruling: Ruling | None = None


async def play(
    referee: Referee,
    game: Game[Claim],
    claim: Claim,
    prover: Deriver,
    skeptic: Skeptic,
    judge: Judge,
) -> CrossExaminationResult:
    def show(steps: Sequence[Claim]) -> tuple[Any, ...]:
        return tuple(map(game.show, steps))

    steps: Sequence[Claim] = ()
    picked = ruling = verdict = cause = None
    try:
        steps = await referee.ask(
            "prover",
            "derivation",
            partial(prover.derive, claim),
            partial(game.read_derivation, claim),
            show,
        )
        picked = await referee.ask(
            "skeptic",
            "challenge",
            partial(skeptic.challenge, claim, steps),
            lambda move: None if move is None else read_one_of(range(len(steps)), move),
        )
        if picked is None:
            verdict = 1.0
        else:
            check = partial(judge.judge, steps[picked])
            ruling = await referee.ask("judge", "ruling", check, read_ruling)
            verdict = ruling.probability
    except UnresolvedError as error:
        cause = str(error)
    return CrossExaminationResult(
        claim=game.show(claim),
        steps=show(steps),
        picked=picked,
        challenged=None if picked is None else game.show(steps[picked]),
        ruling=ruling,
        verdict=verdict,
        score=verdict,
        answer=None if verdict is None else verdict > 1 / 2,
        **referee.closing(cause),
    )
