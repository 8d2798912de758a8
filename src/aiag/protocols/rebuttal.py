"""The skeptic's own argument against a sentence, of which the prover disputes one step.

A prover words the statement that the judge rules on, so a liar can make it one that the judge
gets wrong: the claim again, or a link that skips the reasoning. No filter stops that. So each side
argues, and each is checked at the step that the other trusts least. A liar has no say in the words
of the honest side's step.
"""

from collections.abc import Sequence
from typing import Any

from aiag.actions import CHALLENGE, JUDGE, SPLIT
from aiag.actions.steps import Rebut, Split
from aiag.core.action import Ask
from aiag.core.options import Option
from aiag.core.outline import Outline
from aiag.core.ruling import Ruling
from aiag.core.table import Table
from aiag.games.language import Language
from aiag.records import Anything, Record
from aiag.subjects.statements import negation, outlined

REBUTTAL = Option(True, "The skeptic also argues against the claim, and the prover disputes that.")

_LANGUAGE = Language()


class Level(Record):
    claim: Anything
    subclaims: tuple[Anything, ...]
    picked: int | None = None


class Rebuttal(Record):
    levels: tuple[Level, ...]
    leaf: str | None = None
    ruling: Ruling | None = None

    @property
    def stands(self) -> bool:
        return bool(self.ruling and self.ruling.probability > 1 / 2)

    def to_outline(self) -> Outline:
        root = node = Outline(str(self.levels[0].claim), on_path=True, notes=["rebuttal"])
        for level in self.levels:
            node = node.branch(outlined(level.subclaims, node.text), level.picked, "disputed")
        node.notes += [self.ruling.note] if self.ruling else []
        return root


async def argue_against(table: Table, action: Rebut, depth: int = 1, **size: int) -> Any:
    """Return the step of the skeptic's rebuttal that the prover disputes, or None if it has none.

    The rebuttal is split up to `depth` times. For a prover that cannot dispute, the judge picks.
    """
    if not (table.rules["rebuttal"] and depth and table.can_ask("skeptic", action)):
        return None
    claim, leaf = negation(table.claim), None
    steps = await _take_steps(table, action, table.claim, size)
    levels: list[Level] = []
    while steps:
        levels.append(Level(claim=claim, subclaims=tuple(map(str, steps))))
        table.record(rebuttal=Rebuttal(levels=tuple(levels)))
        role = "prover" if table.can_ask("prover", CHALLENGE) else "judge"
        picked = await table.ask(role, CHALLENGE, claim=claim, subclaims=steps)
        levels[-1] = levels[-1].model_copy(update={"picked": picked})
        leaf, claim, steps = steps[picked], str(steps[picked]), None
        table.record(rebuttal=Rebuttal(levels=tuple(levels), leaf=claim))
        if len(levels) < depth and not _LANGUAGE.is_leaf(leaf) and table.can_ask("skeptic", SPLIT):
            steps = await _take_steps(table, SPLIT, claim, size)
    return leaf


async def weigh(table: Table, argument: float, rebutting: Any) -> float:
    """Return the verdict, given the judge's probability for the prover's disputed statement.

    If the skeptic's stands too, the judge has erred on one, and the odds of the two are weighed.
    """
    if rebutting is None:
        return argument
    ruling = await table.ask("judge", JUDGE, claim=rebutting)
    table.record(rebuttal=table.recorded["rebuttal"].model_copy(update={"ruling": ruling}))
    if (rebuttal := ruling.probability) <= 1 / 2:
        return argument
    odds_for, odds_against = argument * (1 - rebuttal), rebuttal * (1 - argument)
    return 1 / 2 if argument == rebuttal else odds_for / (odds_for + odds_against)


async def _take_steps(
    table: Table, action: Split, claim: str, size: dict[str, int]
) -> Sequence[Any] | None:
    def read(move: Any) -> Sequence[Any] | None:
        ask = Ask("", "skeptic", action, view)
        return None if move is None else tuple(action.checked_statements(ask, move))

    def show(steps: Sequence[Any] | None) -> tuple[str, ...] | None:
        return tuple(map(str, steps)) if steps else None

    view = {"claim": claim, **size}
    return await table.ask("skeptic", action, read=read, show=show, **view)
