"""The option `objections`: the skeptic tells the judge what is wrong, and the prover replies."""

from collections.abc import Sequence
from typing import Any

from aiag.actions import ARGUE, OBJECT
from aiag.actions.speech import read_played, take_speech
from aiag.core.action import Ask
from aiag.core.options import Option
from aiag.core.subject import Speech
from aiag.core.table import Table
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.protocols.debate import Debate
from aiag.subjects.statements import Hearing

OBJECTIONS = Option(
    False, "The skeptic reads the argument once, and objects to a step or concedes."
)
WORDS = Option(60, "Most words in a speech, quotes included.", least=5, most=2_000)


def prepare_objections(debate: Debate[Any]) -> None:
    if not isinstance(debate.game, Language):
        raise InputError("objections are for sentences, and take no game")
    debate.roles = {**debate.roles, "skeptic": (OBJECT,)}


async def hear_objection(
    table: Table, claim: Any, steps: Sequence[Any]
) -> tuple[int, Speech] | None:
    """Return the disputed step's index and the speech against it, or None for a concession."""
    view = {"claim": claim, "subclaims": steps, "words": table.rules["words"]}

    async def read(move: Any) -> tuple[int, Speech] | None:
        objection = OBJECT.read(Ask("", "skeptic", OBJECT, view), move)
        return objection and (objection[0], await read_played(table, False, objection[1]))

    def show(move: tuple[int, Speech] | None) -> tuple[int, str] | None:
        return move and (move[0], str(move[1]))

    return await table.ask("skeptic", OBJECT, read=read, show=show, **view)


async def hear_reply(table: Table, step: Any, objection: Speech | None) -> Any:
    """Return the step as the judge hears it. The prover replies once to an objection, if it can."""
    if not objection:
        return step
    exchange: tuple[Speech, ...] = (objection,)
    table.record(exchange=exchange)
    if table.can_ask("prover", ARGUE):
        exchange += (await take_speech(table, "prover", str(step), True, exchange),)
        table.record(exchange=exchange)
    return Hearing.of(step, exchange)
