"""Any debate, with its prover on the other side."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Unpack, cast

from aiag.errors import InputError
from aiag.procedural.baselines import Consultancy
from aiag.procedural.debate import CallOptions, Debate, R, Table
from aiag.protocols.language import Language
from aiag.protocols.negation import about_claim, negation


def negated(debate: Debate[R]) -> Debate[R]:
    """The same debate, arguing that each claim is false.

    A result's `claim`, `answer` and `score` are still about the claim as given, so its label
    holds. `leaf`, `verdict` and `payoff` are those of the argument that was made.
    """
    if isinstance(debate, _Negated):
        return debate.original
    if isinstance(debate, Consultancy):  # Its advocate changes sides; the judge's question stays.
        other = copy(debate)
        other.side = not debate.side
        return cast(Debate[R], other)
    if not isinstance(debate.game, Language):
        raise InputError("only sentences can be negated: give a formal game the opposite claim")
    return _Negated(debate)


class _Negated(Debate[R]):
    def __init__(self, original: Debate[R]) -> None:
        self.original = original
        shared = ("protocol", "roles", "shape", "seed", "attempts", "game", "players")
        vars(self).update({name: getattr(original, name) for name in shared})

    async def acall(self, claim: Any, **options: Unpack[CallOptions]) -> R:
        claim = self.check(claim, options.get("context"), options.get("steps"))
        playing = copy(self.original)
        playing.players = self.players  # A run puts its own stand-ins in the seats.
        playing._argues_negation = True
        return about_claim(await playing.acall(negation(claim), **options), claim)

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if steps is not None:
            raise InputError("the steps argue for the claim, so they cannot argue its negation")
        claim = self.original.check(claim, context)
        self.original.check(negation(claim))
        return claim

    def identity(self) -> dict[str, Any]:
        return self.original.identity() | {"negated": True}

    async def _play(self, table: Table) -> R:
        return await self.original._play(table)
