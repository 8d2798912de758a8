"""A skeptic that reads the whole argument once, and tells the judge what is wrong with a step."""

from collections.abc import Sequence
from typing import Any

from aiag.engine.actions import ARGUE, JUDGE, OBJECT
from aiag.engine.outline import Outline
from aiag.engine.referee import read_one_of, reader
from aiag.engine.results import JudgedResult, Ruling
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.games.speeches import Speech, hearing_of
from aiag.protocols.debate import Debate
from aiag.protocols.options import Option
from aiag.protocols.table import Table

OBJECTIONS = Option(
    False, "The skeptic reads the argument once, and objects to a step or concedes.", is_late=True
)
_LIMIT = "Most words in a speech, quotes included."
WORDS = Option(60, _LIMIT, least=5, most=2_000, on_questions=90)
STEP_WORDS = Option(60, _LIMIT, least=5, most=2_000, is_late=True)


class ContestedResult(JudgedResult):
    sides = {"prover": True, "skeptic": False}

    exchange: tuple[Speech, ...] = ()
    """With `objections`: the skeptic's objection to the disputed step, and the prover's reply."""

    def speeches(self) -> Sequence[Speech]:
        return self.exchange

    def hang_ruling(self, step: Outline, ruling: Ruling | None) -> None:
        step.children += [Outline(str(speech), notes=speech.notes) for speech in self.exchange]
        step.notes += self.leaf_notes(ruling)


def prepare_objections(debate: Debate[Any]) -> None:
    if not isinstance(debate.game, Language):
        raise InputError("objections are for sentences, and take no game")
    debate.roles = {**debate.roles, "skeptic": (OBJECT,)}


async def hear_objection(
    table: Table, claim: Any, steps: Sequence[Any], words: int
) -> tuple[int, Speech] | None:
    """The index of the disputed step and what was said against it, or None for a concession."""

    def read(move: Any) -> tuple[int, Speech] | None:
        if (move := reader(OBJECT.schema)(move)) is None:
            return None
        return read_one_of(range(len(steps)), move[0]), table.source.speech(False, words, move[1])

    def show(move: tuple[int, Speech] | None) -> tuple[int, str] | None:
        return move and (move[0], str(move[1]))

    view = {"claim": claim, "subclaims": steps, "words": words}
    return await table.ask("skeptic", OBJECT, read=read, show=show, **view)


async def rule_on(table: Table, step: Any, objection: Speech | None, words: int) -> Ruling:
    """After an objection, the prover replies once, if it plays and can make a speech."""
    if objection:
        table.record(exchange=(exchange := (objection,)))
        if "prover" in table.seats and table.plays("prover", ARGUE):
            reply = await table.speech("prover", str(step), True, exchange, words)
            table.record(exchange=(objection, reply))
        step = hearing_of(step, table.found["exchange"])
    return await table.ask("judge", JUDGE, claim=step)
