"""Sensitivity debate (Li, Xun, Chen and Brown-Cohen), in which no skeptic has to find the flaw.

The prover answers the subclaims, and the referee draws one by how much rests on it. Under a
wrong answer it draws another wrong answer with probability 1/stability or more.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from aiag.protocols.games import Claim, Game, Judge, Split, Splitter, as_asserted, read_assertion
from aiag.protocols.referee import Referee, UnresolvedError, read_ruling
from aiag.protocols.results import Anything, Result, Ruling
from aiag.protocols.stability import blame, total
from aiag.records import Record


class DrawnLevel(Record):
    claim: Anything
    subclaims: tuple[Anything, ...]
    stability: float | None = None
    drawn: int | None = None


class Descent(Record):
    """One play, from the claim down."""

    levels: tuple[DrawnLevel, ...]
    ending: Literal["judged", "inconsistent", "unstable", "constant"]
    """`constant`: the combiner gives the prover's answer whatever the subclaims are."""
    leaf: Anything = None
    ruling: Ruling | None = None
    verdict: float


class SensitivityResult(Result):
    protocol: Literal["sensitivity"] = "sensitivity"
    descents: tuple[Descent, ...]
    """They stop at the first that the prover loses."""
    verdict: float | None = None
    """The lowest of the descents' verdicts. A loss refutes the argument, not the claim."""
    escape_bound: float
    """With a correct judge, a false claim survives with at most this probability."""


async def play(
    referee: Referee,
    game: Game[Claim],
    claim: Claim,
    prover: Splitter,
    judge: Judge,
    depth: int,
    width: int,
    limit: float,
    repeats: int,
) -> SensitivityResult:
    rules = _Rules(referee, game, prover, judge, depth, width, limit)
    descents: list[Descent] = []
    verdict = cause = None
    try:
        for _ in range(repeats):
            descents.append(await rules.descend(*read_assertion(claim)))
            if descents[-1].verdict <= 1 / 2:
                break
        verdict = min(descent.verdict for descent in descents)
    except UnresolvedError as error:
        cause = str(error)
    return SensitivityResult(
        claim=game.show_asserted(*read_assertion(claim)),
        descents=tuple(descents),
        escape_bound=(1 - limit**-depth) ** repeats,
        verdict=verdict,
        score=verdict,
        answer=None if verdict is None else verdict > 1 / 2,
        **referee.closing(cause),
    )


@dataclass
class _Rules:
    referee: Referee
    game: Game[Any]
    prover: Splitter
    judge: Judge
    depth: int
    width: int
    limit: float
    _solved: dict[Any, tuple[Split[Any], tuple[float, ...]]] = field(default_factory=dict)

    async def descend(self, node: Any, asserted: bool) -> Descent:
        referee, game = self.referee, self.game
        levels: list[DrawnLevel] = []
        while len(levels) < self.depth and not game.is_leaf(node):
            split = await referee.ask(
                "prover",
                "split",
                partial(self.prover.split, as_asserted(node, asserted), self.width),
                partial(game.read_split, node, width=self.width),
                game.show_answered,
            )
            if split is None:
                break
            level = partial(
                DrawnLevel,
                claim=game.show_asserted(node, asserted),
                subclaims=game.show_answered(split) or (),
            )
            if bool(split.combine(split.asserted)) != asserted:
                return Descent(levels=(*levels, level()), ending="inconsistent", verdict=0)
            weights = self._weights(split)
            stability = total(weights)
            ended = (*levels, level(stability=stability))
            if stability > self.limit + 1e-9:
                return Descent(levels=ended, ending="unstable", verdict=0)
            if stability == 0:
                return Descent(levels=ended, ending="constant", verdict=1)
            drawn = referee.drawn(referee.random.choices(range(len(weights)), weights)[0])
            levels.append(level(stability=stability, drawn=drawn))
            node, asserted = split.subclaims[drawn], split.asserted[drawn]
        ruling = await referee.ask("judge", "ruling", partial(self.judge.judge, node), read_ruling)
        return Descent(
            levels=tuple(levels),
            ending="judged",
            leaf=game.show(node),
            ruling=ruling,
            verdict=ruling.probability if asserted else 1 - ruling.probability,
        )

    def _weights(self, split: Split[Any]) -> tuple[float, ...]:
        """Solved once for all repeats. The split is kept so that its combiner's id stays taken."""
        key = (id(split.combine), split.asserted)
        if key not in self._solved:
            self._solved[key] = split, blame(split.combine, split.asserted)
        return self._solved[key][1]
