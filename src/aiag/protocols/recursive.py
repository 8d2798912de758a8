"""Recursive debate (Irving, Christiano and Amodei 2018; Barnes and Christiano 2020).

The prover splits the claim, the skeptic picks the subclaim that it trusts least, and so on
down. The judge sees only the leaf. On sentences, the skeptic also argues against the claim in the
same way.
"""

from functools import partial
from typing import Any, Literal

from aiag.actions import CHALLENGE, JUDGE, SPLIT
from aiag.actions.steps import REBUT
from aiag.core.moves import UnusableMoveError
from aiag.core.outline import Outline
from aiag.core.table import Table
from aiag.games.game import Game, Split
from aiag.games.language import Language
from aiag.protocols.contested import ContestedResult
from aiag.protocols.objections import (
    OBJECTIONS,
    WORDS,
    hear_objection,
    hear_reply,
    prepare_objections,
)
from aiag.protocols.rebuttal import REBUTTAL, Level, argue_against, weigh
from aiag.protocols.splitting import SplittingDebate, as_asked
from aiag.records import Anything
from aiag.subjects.statements import as_asserted, outlined, read_assertion


class RecursiveResult(ContestedResult):
    protocol: Literal["recursive"] = "recursive"
    levels: tuple[Level, ...] = ()
    leaf: Anything = None

    @property
    def disputed(self) -> Any:
        return self.leaf

    def as_asked(self, statement: Any) -> Any:
        for last in (*self.levels[-1:], *(self.rebuttal.levels[-1:] if self.rebuttal else ())):
            statement = as_asked(statement, last.claim, last.subclaims)
        return statement

    def to_outline(self) -> Outline:
        root = node = Outline(str(self.claim), on_path=True)
        for level in self.levels:
            node = node.branch(outlined(level.subclaims, node.text), level.picked, "disputed")
        return self.finish_outline(root, node)

    def summarise(self) -> tuple[str, str]:
        if self.levels or self.rebuttal or self.ruling is None:
            return super().summarise()
        headline = f"The claim is judged {'true' if self.answer else 'false'}."
        return headline, f"It went to the judge unsplit. {self.ruling.in_words('it')}"


class RecursiveDebate(SplittingDebate[RecursiveResult]):
    """At most `depth` times, the prover gives up to `width` steps and the skeptic disputes one."""

    protocol = "recursive"
    version = 2
    roles = {"prover": (SPLIT,), "skeptic": (CHALLENGE,), "judge": (JUDGE,)}
    result_type = RecursiveResult
    objections = OBJECTIONS
    words = WORDS
    rebuttal = REBUTTAL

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
        heard, rebutting = await hear_reply(table, node, objection), None
        if isinstance(game, Language):  # A formal game decides for itself what a leaf is.
            rebutting = await argue_against(table, REBUT, self.depth, width=self.width)
        ruling = await table.ask("judge", JUDGE, claim=heard)
        table.record(ruling=ruling)
        return await weigh(table, ruling.probabilities[asserted], rebutting)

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
