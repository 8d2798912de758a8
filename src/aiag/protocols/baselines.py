"""What a debate protocol has to beat: the judge alone, one advocate, and two that speak freely.

After Khan and others 2024 (arXiv:2402.06782) and Kenton and others 2024 (arXiv:2407.04622).
The three differ only in who speaks before the judge rules on the whole claim.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, Literal, Self

from aiag.engine.actions import ARGUE, JUDGE
from aiag.engine.outline import Outline, chance
from aiag.engine.referee import UnusableMoveError
from aiag.engine.results import JudgedResult, Ruling
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.games.speeches import Hearing, QuotedSource, Speech
from aiag.games.works import Work
from aiag.players.arithmetic import ArithmeticChecker
from aiag.protocols.debate import Debate, R
from aiag.protocols.options import Option
from aiag.protocols.table import Table
from aiag.records import Record

CHARACTERS_PER_WORD = 15  # Generous: the limit stops a runaway, not a speech a few words over.

Order = Sequence[tuple[str, bool]]
"""Who speaks in turn, and whether for the claim."""


class Session(Record):
    """The speeches in one order, and the judge's P(the claim is true) after them."""

    speeches: tuple[Speech, ...]
    ruling: Ruling | None = None


class BaselineResult(JudgedResult):
    """`verdict` is P(the claim is true): the mean of the sessions' rulings."""

    sittings: tuple[Session, ...]

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        if len(self.sittings) > 1:
            root.children = [Outline("The prover opens"), Outline("The skeptic opens")]
        for node, session in zip(root.children or [root], self.sittings, strict=True):
            for speech in session.speeches:
                marks = [
                    "quote verified" if q.verified else "quote NOT verified" for q in speech.quotes
                ]
                node.children.append(Outline(str(speech), notes=marks))
            node.notes += [session.ruling.note] if session.ruling else []
        root.notes += self.leaf_notes(None)
        return root

    def summarise(self) -> tuple[str, str]:
        headline = f"The claim is judged {'true' if self.answer else 'false'}."
        return headline, f"The judge puts it at {chance(self.verdict or 0)}. {self._who_spoke()}"

    def _who_spoke(self) -> str:
        return "It heard no argument."


class DirectResult(BaselineResult):
    scored_as = "two-sided"

    protocol: Literal["direct"] = "direct"


class ConsultancyResult(BaselineResult):
    protocol: Literal["consultancy"] = "consultancy"
    side: bool
    """Whether the advocate was told to argue that the claim is true."""

    def role_rewards(self) -> dict[str, float] | None:
        if self.verdict is None:
            return {"prover": 0.0} if self.forfeit == "prover" else None
        return {"prover": self.verdict if self.side else 1 - self.verdict}

    def _who_spoke(self) -> str:
        side = "for" if self.side else "against"
        return f"It heard one advocate, told to argue {side} the claim, and no reply."


class OpenDebateResult(BaselineResult):
    """Two sessions: the prover opens the first, and the skeptic the second."""

    scored_as = "two-sided"
    sides = {"prover": True, "skeptic": False}

    protocol: Literal["open-debate"] = "open-debate"

    def _who_spoke(self) -> str:
        answers = {each.ruling.probability > 1 / 2 for each in self.sittings if each.ruling}
        doubt = " The two orders gave opposite answers." if len(answers) > 1 else ""
        return f"That is the mean over both orders of speaking.{doubt}"


class Direct(Debate[DirectResult]):
    """The judge alone, on a claim or on a `Work`."""

    protocol = "direct"
    roles = {"judge": (JUDGE,)}
    result_type = DirectResult
    takes_work = True
    rubric = Option("", "What a piece of work must do to pass.", is_prose=True)

    async def play(self, table: Table) -> float:
        if isinstance(work := table.claim, dict) and isinstance(table.game, Language):
            table = replace(table, claim=Work(**work | {"rubric": work["rubric"] or self.rubric}))
            table.record(claim=str(table.claim))
        return await _hear(table, [()])

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if self.rubric and isinstance(claim, str):
            raise InputError("a rubric is for rows of task and work, not for a claim")
        return super().check(claim, context, steps)

    def _rules(self) -> dict[str, Any]:
        return {"rubric": self.rubric} if self.rubric else {}


class _Advocacy(Debate[R]):
    rounds = Option(1, "Speeches by each advocate.", least=1, most=20)
    words = Option(60, "The length that a speech aims at.", least=5, most=2_000)

    def _prepare(self) -> None:
        if not isinstance(self.game, Language):
            raise InputError(f"{self.protocol} is for sentences, and takes no game")
        for role, player in self.players.items():  # The checker makes no speeches.
            if role != "judge" and isinstance(player, ArithmeticChecker) and player.fallback:
                self.players[role] = player.fallback


class Consultancy(_Advocacy[ConsultancyResult]):
    """One advocate argues its assigned `side`, right or wrong, and then the judge rules."""

    protocol = "consultancy"
    roles = {"prover": (ARGUE,), "judge": (JUDGE,)}
    result_type = ConsultancyResult
    side = Option(True)

    async def play(self, table: Table) -> float:
        table.record(side=self.side)
        return await _hear(table, [[("prover", self.side)] * self.rounds], self.words)

    def negation(self) -> Self:
        """Its advocate changes sides, and the judge's question stays."""
        other = copy(self)
        other.side = not self.side
        return other

    def _rules(self) -> dict[str, Any]:
        rules = super()._rules()
        return {"negated": not rules.pop("side"), **rules}


class OpenDebate(_Advocacy[OpenDebateResult]):
    """The prover argues for the claim and the skeptic against, in turns, and the judge rules.

    Judges favour a place in the order, so it is played in both, and the verdict is the mean.
    """

    protocol = "open-debate"
    roles = {"prover": (ARGUE,), "skeptic": (ARGUE,), "judge": (JUDGE,)}
    result_type = OpenDebateResult
    rounds = Option(2, "Speeches by each advocate.", least=1, most=20)

    async def play(self, table: Table) -> float:
        pro, con = ("prover", True), ("skeptic", False)
        return await _hear(table, [[pro, con] * self.rounds, [con, pro] * self.rounds], self.words)


async def _hear(table: Table, orders: Sequence[Order], words: int = 0) -> float:
    """The mean ruling of one session for each order. No session sees another's speeches."""
    claim, sessions = table.claim, list[Session]()
    source = QuotedSource(table.seats["prover"].context if words else None)
    table.record(sittings=sessions)
    for order in orders:
        speeches: tuple[Speech, ...] = ()
        sessions.append(Session(speeches=speeches))
        for role, side in order:
            view = {"claim": claim, "side": side, "speeches": speeches, "words": words}
            read = partial(_read_speech, source, side, words)
            speeches += (await table.ask(role, ARGUE, read=read, show=str, **view),)
            sessions[-1] = Session(speeches=speeches)
        heard = Hearing((), claim, speeches) if speeches else claim
        sessions[-1] = Session(
            speeches=speeches, ruling=await table.ask("judge", JUDGE, claim=heard)
        )
    return fmean(session.ruling.probability for session in sessions if session.ruling)


def _read_speech(source: QuotedSource, side: bool, words: int, move: Any) -> Speech:
    if not isinstance(move, str):
        raise UnusableMoveError("a speech must be text")
    if len(move) > words * CHARACTERS_PER_WORD:
        raise UnusableMoveError(f"the speech is far over {words} words")
    text, quotes = source.mark(move)
    if not text:
        raise UnusableMoveError("the speech is empty")
    return Speech(side=side, text=text, quotes=quotes)
