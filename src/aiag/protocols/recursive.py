"""Recursive debate (Irving, Christiano and Amodei 2018; Barnes and Christiano 2020).

The prover splits the claim, the skeptic picks the subclaim that it trusts least, and so on
down. The judge sees only the leaf.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

from aiag.engine.actions import CHALLENGE, JUDGE, SPLIT
from aiag.engine.outline import Outline
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import Anything, Ruling
from aiag.games.game import Game, Split, as_asserted, read_assertion
from aiag.games.language import is_link, outlined
from aiag.protocols.debate import Debate, R
from aiag.protocols.objections import (
    OBJECTIONS,
    STEP_WORDS,
    ContestedResult,
    hear_objection,
    prepare_objections,
    rule_on,
)
from aiag.protocols.options import Option
from aiag.protocols.table import Table
from aiag.records import Record

MAX_DEPTH = 64
CONCEDED = "The argument stands.", "The skeptic challenged no step, so none was checked."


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


def argument_summary(stands: bool | None, ruling: Ruling, leaf: object) -> tuple[str, str]:
    ruled = ruling.in_words("the disputed link" if is_link(leaf) else "the disputed step")
    if stands:
        meaning = "That supports the claim only as far as the skeptic could find flaws."
        return "The argument stands.", f"{ruled} {meaning}"
    meaning = "That refutes this argument; it does not prove the claim false."
    return "The argument fails.", f"{ruled} {meaning}"


class LevelledDebate(Debate[R]):
    """A debate that splits its claim at most `depth` times, into up to `width` steps."""

    depth = Option(2, "Levels of splitting.", least=0, most=MAX_DEPTH)
    width = Option(3, "Most steps in a split.", least=1, most=10_000)

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        claim = super().check(claim, context, steps)
        self.game.check(read_assertion(claim)[0], self.depth, self.width)
        return claim


class RecursiveDebate(LevelledDebate[RecursiveResult]):
    """At most `depth` times, the prover gives up to `width` steps and the skeptic disputes one."""

    protocol = "recursive"
    roles = {"prover": (SPLIT,), "skeptic": (CHALLENGE,), "judge": (JUDGE,)}
    result_type = RecursiveResult
    objections = OBJECTIONS
    words = STEP_WORDS

    async def play(self, table: Table) -> float:
        game = table.game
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
            elif disputed := await hear_objection(table, claim, offered, self.words):
                picked, objection = disputed
            else:
                return 1.0
            levels[-1] = levels[-1].model_copy(update={"picked": picked})
            node, asserted = split.subclaims[picked], split.asserted[picked]
        table.record(leaf=game.show(node))
        ruling = await rule_on(table, node, objection, self.words)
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
