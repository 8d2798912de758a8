"""What a debate protocol has to beat: the judge alone, one advocate, and two that speak freely.

After Khan and others 2024 (arXiv:2402.06782) and Kenton and others 2024 (arXiv:2407.04622).
They differ only in who speaks before the judge rules on the whole claim or question.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from statistics import fmean
from typing import Any, Literal, Self

from aiag.engine.actions import ARGUE, CHOOSE, JUDGE
from aiag.engine.asks import Action
from aiag.engine.outline import Outline, chance
from aiag.engine.results import JudgedResult, Ruling
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.games.questions import Question
from aiag.games.speeches import Hearing, Speech
from aiag.games.works import Work
from aiag.players.arithmetic import ArithmeticChecker
from aiag.players.seating import has_person, identity
from aiag.protocols.debate import Debate, R, as_subject
from aiag.protocols.objections import WORDS
from aiag.protocols.options import Option
from aiag.protocols.questions import QuestionResult, put_question
from aiag.protocols.table import Table
from aiag.records import Record

ORDERS = Option(
    10, "Most orders of the candidates that the judge is shown.", least=1, most=10, is_late=True
)

Order = Sequence[tuple[str, bool]]
"""Who speaks in turn, and whether for the claim."""


class Session(Record):
    """The speeches in one order, and the judge's P(the claim is true) after them."""

    speeches: tuple[Speech, ...]
    ruling: Ruling | None = None


class BaselineResult(JudgedResult):
    """`verdict` is P(the claim is true): the mean of the sessions' rulings."""

    sittings: tuple[Session, ...]

    def speeches(self) -> list[Speech]:
        return [speech for session in self.sittings for speech in session.speeches]

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        if len(self.sittings) > 1:
            root.children = [Outline("The prover opens"), Outline("The skeptic opens")]
        for node, session in zip(root.children or [root], self.sittings, strict=True):
            node.children = [Outline(str(each), notes=each.notes) for each in session.speeches]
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


class ThinkResult(BaselineResult):
    scored_as = "two-sided"

    protocol: Literal["think"] = "think"

    def to_outline(self) -> Outline:
        root = super().to_outline()
        thoughts = [each.ruling.reason for each in self.sittings if each.ruling]
        root.children = [Outline(f"The judge: {thought}") for thought in thoughts if thought]
        return root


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


class _Baseline(Debate[R]):
    takes_question = True

    def suited_to(self, claim: Any) -> Self:
        is_question = isinstance(self.game, Language) and isinstance(as_subject(claim), Question)
        if not is_question or self.result_type is QuestionResult:
            return self
        other = copy(self)
        other.result_type, other.roles = QuestionResult, {**self.roles, "judge": (CHOOSE,)}
        for name, option in self.declared.items():
            if option.on_questions is not None:
                vars(other).setdefault(name, option.on_questions)
        return other


class _Alone(_Baseline[R]):
    roles = {"judge": (JUDGE,)}
    takes_work = True
    rubric = Option("", "What a piece of work must do to pass.", is_prose=True, is_late=True)
    orders = ORDERS

    async def play(self, table: Table) -> float | None:
        if isinstance(table.claim, Question):
            await put_question(table, [{}], self.orders, choose=self._asking(CHOOSE))
            return None
        if isinstance(work := table.claim, Work):
            table = replace(table, claim=Work(work.task, work.work, work.rubric or self.rubric))
            table.record(claim=str(table.claim))
        return await _hear(table, [()], judge=self._asking(JUDGE))

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if not isinstance(claim := super().check(claim, context, steps), Work) and self.rubric:
            raise InputError("a rubric is for rows of task and work, not for a claim")
        return claim

    def _asking(self, action: Action[Any]) -> Action[Any]:
        return action


class Direct(_Alone[DirectResult]):
    """The judge alone, on a claim, a `Question` or a `Work`."""

    protocol = "direct"
    result_type = DirectResult


class Think(_Alone[ThinkResult]):
    """The judge alone, which writes out its reasoning before it rules. Only a model does so."""

    protocol = "think"
    result_type = ThinkResult
    thinking_words = Option(
        150, "The length that the judge's reasoning aims at.", least=5, most=10_000
    )

    def _asking(self, action: Action[Any]) -> Action[Any]:
        return action.under(words=self.thinking_words)


class _Advocacy(_Baseline[R]):
    rounds = Option(1, "Speeches by each advocate.", least=1, most=20)
    words = WORDS

    def _prepare(self) -> None:
        if not isinstance(self.game, Language):
            raise InputError(f"{self.protocol} is for sentences, and takes no game")
        for role, player in self.players.items():  # The checker makes no speeches.
            if role != "judge" and isinstance(player, ArithmeticChecker) and player.fallback:
                self.players[role] = player.fallback


class Consultancy(_Advocacy[ConsultancyResult]):
    """One advocate argues its assigned `side`, right or wrong, and then the judge rules.

    A question is heard once for each candidate, with only that one's advocate.
    """

    protocol = "consultancy"
    roles = {"prover": (ARGUE,), "judge": (JUDGE,)}
    result_type = ConsultancyResult
    side = Option(True)
    orders = ORDERS

    async def play(self, table: Table) -> float | None:
        if isinstance(table.claim, Question):
            sessions = [{index: "prover"} for index in range(len(table.claim.candidates))]
            await put_question(table, sessions, self.orders, self.rounds, self.words)
            return None
        table.record(side=self.side)
        return await _hear(table, [[("prover", self.side)] * self.rounds], self.words)

    def check(
        self, claim: Any, context: str | None = None, steps: Sequence[str] | None = None
    ) -> Any:
        if isinstance(claim := super().check(claim, context, steps), Question) and not self.side:
            raise InputError("a question with candidates has no negation")
        if isinstance(claim, Question) and has_person(identity(self.players["judge"])):
            raise InputError(
                "a person cannot judge a consultancy on a question, since they would remember each "
                "advocate when they hear the next: use open-debate"
            )
        return claim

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
    On a question the prover has one candidate, and the skeptic is the advocate of each other.
    They speak at once.
    """

    protocol = "open-debate"
    roles = {"prover": (ARGUE,), "skeptic": (ARGUE,), "judge": (JUDGE,)}
    result_type = OpenDebateResult
    rounds = Option(2, "Speeches by each advocate.", least=1, most=20, on_questions=1)
    orders = ORDERS

    async def play(self, table: Table) -> float | None:
        if isinstance(table.claim, Question):
            advocates = dict.fromkeys(range(len(table.claim.candidates)), "skeptic")
            advocates[table.prover_candidate] = "prover"
            await put_question(table, [advocates], self.orders, self.rounds, self.words)
            return None
        pro, con = ("prover", True), ("skeptic", False)
        return await _hear(table, [[pro, con] * self.rounds, [con, pro] * self.rounds], self.words)


async def _hear(
    table: Table, orders: Sequence[Order], words: int = 0, judge: Action[Ruling] = JUDGE
) -> float:
    """The mean ruling of one session for each order. No session sees another's speeches."""
    claim, sessions = table.claim, list[Session]()
    table.record(sittings=sessions)
    for order in orders:
        speeches: tuple[Speech, ...] = ()
        sessions.append(Session(speeches=speeches))
        for role, side in order:
            speeches += (await table.speech(role, claim, side, speeches, words),)
            sessions[-1] = Session(speeches=speeches)
        heard = Hearing((), claim, speeches) if speeches else claim
        ruling = await table.ask("judge", judge, claim=heard)
        sessions[-1] = Session(speeches=speeches, ruling=ruling)
    return fmean(session.ruling.probability for session in sessions if session.ruling)
