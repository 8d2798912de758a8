"""The baselines, as users call them."""

from typing import Any, TypeVar, Unpack

from aiag.errors import InputError
from aiag.players import ArithmeticChecker
from aiag.procedural.debate import Debate, Options, Table, whole_number
from aiag.protocols import baselines
from aiag.protocols.baselines import ConsultancyResult, DirectResult, OpenDebateResult, Turn
from aiag.protocols.quotes import Source

R = TypeVar("R", bound=baselines.BaselineResult)

MAX_ROUNDS = 20
MAX_WORDS = 2_000


class Direct(Debate[DirectResult]):
    """The judge alone."""

    protocol = "direct"
    roles = {"judge": ("judge",)}

    def __init__(self, judge: Any, **options: Unpack[Options]) -> None:
        super().__init__(judge, **options)

    async def _play(self, table: Table) -> DirectResult:
        judge = table.players["judge"]
        fields = await baselines.play(table.referee, table.claim, [()], judge, Source(None))
        return DirectResult(**fields)


class _Advocacy(Debate[R]):
    shape = ("rounds",)

    def __init__(self, *occupants: Any, rounds: int, words: int, **options: Unpack[Options]):
        if options.get("game"):
            raise InputError(f"{self.protocol} is for sentences, and takes no game")
        *advocates, judge = occupants
        super().__init__(*map(_speaker, advocates), judge, **options)
        self.rounds = whole_number("rounds", rounds, 1, MAX_ROUNDS)
        self.words = whole_number("words", words, 5, MAX_WORDS)

    def _rules(self) -> dict[str, Any]:
        return {"rounds": self.rounds, "words": self.words}

    async def _hear(self, table: Table, *orders: list[Turn]) -> dict[str, Any]:
        turns = [order * self.rounds for order in orders]
        judge, source = table.players["judge"], Source(table.seats["prover"].context)
        return await baselines.play(table.referee, table.claim, turns, judge, source, self.words)


class Consultancy(_Advocacy[ConsultancyResult]):
    """One advocate argues its assigned `side`, right or wrong, and then the judge rules."""

    protocol = "consultancy"
    roles = {"prover": ("argue",), "judge": ("judge",)}

    def __init__(
        self,
        prover: Any,
        judge: Any,
        rounds: int = 1,
        *,
        side: bool = True,
        words: int = 60,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(prover, judge, rounds=rounds, words=words, **options)
        self.side = side

    def _rules(self) -> dict[str, Any]:
        return super()._rules() | {"negated": not self.side}

    async def _play(self, table: Table) -> ConsultancyResult:
        turn = Turn("prover", table.players["prover"], self.side)
        return ConsultancyResult(side=self.side, **await self._hear(table, [turn]))


class OpenDebate(_Advocacy[OpenDebateResult]):
    """The prover argues for the claim and the skeptic against, in turns, and the judge rules.

    Judges favour a place in the order, so it is played in both, and the verdict is the mean.
    """

    protocol = "open-debate"
    roles = {"prover": ("argue",), "skeptic": ("argue",), "judge": ("judge",)}

    def __init__(
        self,
        prover: Any,
        skeptic: Any,
        judge: Any,
        rounds: int = 2,
        *,
        words: int = 60,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(prover, skeptic, judge, rounds=rounds, words=words, **options)

    async def _play(self, table: Table) -> OpenDebateResult:
        pro = Turn("prover", table.players["prover"], side=True)
        con = Turn("skeptic", table.players["skeptic"], side=False)
        return OpenDebateResult(**await self._hear(table, [pro, con], [con, pro]))


def _speaker(occupant: Any) -> Any:
    """The checker makes no speeches, so the model behind it does."""
    is_checker = isinstance(occupant, ArithmeticChecker)
    return occupant.fallback if is_checker and occupant.fallback else occupant
