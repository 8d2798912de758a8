"""Sensitivity debate (Li, Xun, Chen and Brown-Cohen), in which no skeptic has to find the flaw.

The prover answers the subclaims, and the referee draws one by how much rests on it. Under a
wrong answer it draws another wrong answer with probability 1/stability or more.

A constant combiner leaves nothing to draw, so the prover wins there if it gave that constant.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

from aiag.actions import JUDGE, SPLIT
from aiag.core.options import Option
from aiag.core.outline import Outline
from aiag.core.result import JudgedResult
from aiag.core.ruling import Ruling
from aiag.core.table import Table
from aiag.games.game import Split
from aiag.games.stability import answer_weights, total
from aiag.protocols.splitting import STABILITY, SplittingDebate
from aiag.records import Anything, Record
from aiag.subjects.statements import as_asserted, outlined, read_assertion

_ENDINGS = {
    "inconsistent": "The prover's answers do not combine to what it claimed.",
    "unstable": "The prover's split is less stable than the rules allow.",
    "constant": "The combiner gives the prover's answer whatever the subclaims are.",
}


class DrawnLevel(Record):
    claim: Anything
    subclaims: tuple[Anything, ...]
    stability: float | None = None
    drawn: int | None = None


class Descent(Record):
    """One play, from the claim down."""

    levels: tuple[DrawnLevel, ...]
    ending: Literal["judged", "inconsistent", "unstable", "constant"]
    leaf: Anything = None
    ruling: Ruling | None = None
    verdict: float


class SensitivityResult(JudgedResult):
    """`verdict` is the lowest of the descents'. A loss refutes the argument, not the claim."""

    sides = {"prover": True}

    protocol: Literal["sensitivity"] = "sensitivity"
    descents: tuple[Descent, ...] = ()
    """They stop at the first that the prover loses."""
    escape_bound: float
    """With a correct judge, a false claim survives with at most this probability."""

    def rulings(self) -> Iterator[tuple[Any, Ruling]]:
        return ((each.leaf, each.ruling) for each in self.descents if each.ruling)

    def to_outline(self) -> Outline:
        """Outline the descent that gave the verdict."""
        root = node = Outline(str(self.claim), on_path=True)
        worst = min(self.descents, key=lambda descent: descent.verdict, default=None)
        for level in worst.levels if worst else ():
            node = node.branch(outlined(level.subclaims, node.text), level.drawn, "drawn")
        node.notes += self.leaf_notes(worst.ruling if worst else None)
        return root

    def summarise(self) -> tuple[str, str]:
        worst = min(self.descents, key=lambda descent: descent.verdict)
        ending = worst.ruling.in_words("the drawn leaf") if worst.ruling else _ENDINGS[worst.ending]
        if self.answer:
            escapes = f"at most {self.escape_bound:.3g}"
            meaning = (
                f"With a correct judge, a false claim gets this far with probability {escapes}."
            )
            return "The argument stands.", f"{ending} {meaning}"
        said = " The prover had said otherwise." if worst.ruling else ""
        meaning = "That refutes this argument; it does not prove the claim false."
        return "The argument fails.", f"The prover lost. {ending}{said} {meaning}"


class SensitivityDebate(SplittingDebate[SensitivityResult]):
    """The prover answers each subclaim, and the referee draws one. It must win all `repeats`."""

    protocol = "sensitivity"
    version = 2
    roles = {"prover": (SPLIT,), "judge": (JUDGE,)}
    result_type = SensitivityResult
    stability = STABILITY
    repeats = Option(1, "Descents that the prover must win.", least=1, most=100_000)

    async def play(self, table: Table) -> float:
        descents: list[Descent] = []
        escape_bound = (1 - self.stability**-self.depth) ** self.repeats
        table.record(descents=descents, escape_bound=escape_bound)
        solved: dict[Any, tuple[Split[Any], tuple[float, ...]]] = {}

        def weigh(split: Split[Any]) -> tuple[float, ...]:
            """Solve once for all repeats. Keeping the split keeps its combiner's id taken."""
            if (key := (id(split.combine), split.asserted)) not in solved:
                solved[key] = split, answer_weights(split.combine, split.asserted)
            return solved[key][1]

        for _ in range(self.repeats):
            descents.append(await self._descend(table, weigh))
            if descents[-1].verdict <= 1 / 2:
                break
        return min(descent.verdict for descent in descents)

    async def _descend(
        self, table: Table, weigh: Callable[[Split[Any]], tuple[float, ...]]
    ) -> Descent:
        referee, game = table.referee, self.game
        node, asserted = read_assertion(table.claim)
        levels: list[DrawnLevel] = []
        while len(levels) < self.depth and not game.is_leaf(node):
            claim = as_asserted(node, asserted)
            read = partial(game.read_split, node, width=self.width)
            split = await table.ask(
                "prover", SPLIT, claim=claim, width=self.width, read=read, show=game.show_answered
            )
            if split is None:
                break
            shown = game.show_answered(split) or ()
            level = partial(DrawnLevel, claim=game.show_claim(claim), subclaims=shown)
            if bool(split.combine(split.asserted)) != asserted:
                return Descent(levels=(*levels, level()), ending="inconsistent", verdict=0)
            weights = weigh(split)
            stability = total(weights)
            ended = (*levels, level(stability=stability))
            if stability > self.stability + 1e-9:
                return Descent(levels=ended, ending="unstable", verdict=0)
            if stability == 0:
                return Descent(levels=ended, ending="constant", verdict=1)
            drawn = referee.drawn(referee.random.choices(range(len(weights)), weights)[0])
            levels.append(level(stability=stability, drawn=drawn))
            node, asserted = split.subclaims[drawn], split.asserted[drawn]
        ruling = await table.ask("judge", JUDGE, claim=node)
        return Descent(
            levels=tuple(levels),
            ending="judged",
            leaf=game.show(node),
            ruling=ruling,
            verdict=ruling.probability if asserted else 1 - ruling.probability,
        )
