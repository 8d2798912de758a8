"""Recursive debate (Irving, Christiano and Amodei 2018; Barnes and Christiano 2020).

The prover splits the claim, the skeptic picks the subclaim that it trusts least, and so on
down. The judge sees only the leaf.
"""

from functools import partial
from typing import Any, Literal

from aiag.actions import CHALLENGE, JUDGE, SPLIT
from aiag.core.moves import UnusableMoveError
from aiag.core.outline import Outline
from aiag.core.ruling import Ruling
from aiag.core.table import Table
from aiag.games.game import Game, Split
from aiag.protocols.objections import (
    OBJECTIONS,
    WORDS,
    ContestedResult,
    hear_objection,
    prepare_objections,
    rule_on,
)
from aiag.protocols.splitting import CONCEDED, SplittingDebate, argument_summary, as_asked
from aiag.records import Anything, Record
from aiag.subjects.statements import as_asserted, outlined, read_assertion


class Level(Record):
    claim: Anything
    subclaims: tuple[Anything, ...]
    picked: int | None = None


class RecursiveResult(ContestedResult):
    """`verdict` is P(the leaf is as the prover said). It is about the argument, not the claim."""

    protocol: Literal["recursive"] = "recursive"
    levels: tuple[Level, ...] = ()
    leaf: Anything = None
    ruling: Ruling | None = None

    def as_asked(self, statement: Any) -> Any:
        last = self.levels[-1] if self.levels else None
        return as_asked(statement, last.claim, last.subclaims) if last else statement

    def to_outline(self) -> Outline:
        root = node = Outline(str(self.claim), on_path=True)
        for level in self.levels:
            node = node.branch(outlined(level.subclaims, node.text), level.picked, "disputed")
        self.hang_ruling(node, self.ruling)
        return root

    def summarise(self) -> tuple[str, str]:
        if self.ruling is None:
            return CONCEDED
        if self.levels:
            return argument_summary(self.answer, self.ruling, self.leaf)
        headline = f"The claim is judged {'true' if self.answer else 'false'}."
        return headline, f"It went to the judge unsplit. {self.ruling.in_words('it')}"


class RecursiveDebate(SplittingDebate[RecursiveResult]):
    """At most `depth` times, the prover gives up to `width` steps and the skeptic disputes one."""

    protocol = "recursive"
    roles = {"prover": (SPLIT,), "skeptic": (CHALLENGE,), "judge": (JUDGE,)}
    result_type = RecursiveResult
    objections = OBJECTIONS
    words = WORDS

    async def play(self, table: Table) -> float:
        game = self.game
        node, asserted = read_assertion(table.claim)
        levels: list[Level] = []
        table.record(levels=levels)
        objection = None
        while len(levels) < self.depth and not game.is_leaf(node):
            claim = as_asserted(node, asserted)
            read = partial(_read_split, game, node, self.width, asserted)
            split = await table.ask(
                "prover", SPLIT, claim=claim, width=self.width, read=read, show=game.show_answered
            )
            if split is None:
                break
            shown = game.show_answered(split) or ()
            levels.append(Level(claim=game.show_claim(claim), subclaims=shown))
            offered = tuple(map(as_asserted, split.subclaims, split.asserted))
            if not self.objections:
                picked = await table.ask("skeptic", CHALLENGE, claim=claim, subclaims=offered)
            elif disputed := await hear_objection(table, claim, offered):
                picked, objection = disputed
            else:
                return 1.0
            levels[-1] = levels[-1].model_copy(update={"picked": picked})
            node, asserted = split.subclaims[picked], split.asserted[picked]
        table.record(leaf=game.show(node))
        ruling = await rule_on(table, node, objection)
        table.record(ruling=ruling)
        return ruling.probability if asserted else 1 - ruling.probability

    def _prepare(self) -> None:
        if self.objections:
            prepare_objections(self)


def _read_split(
    game: Game[Any], claim: Any, width: int, asserted: bool, move: Any
) -> Split[Any] | None:
    split = game.read_split(claim, move, width)
    if split and bool(split.combine(split.asserted)) != asserted:
        raise UnusableMoveError("the answers to the subclaims do not combine to the claim")
    return split
