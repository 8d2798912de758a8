"""The rules of the baselines. Each takes every kind of subject."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

from aiag.actions import ARGUE, JUDGE
from aiag.actions.speech import reading_terms, take_speech
from aiag.core.action import Action
from aiag.core.identity import has_person, identity
from aiag.core.options import Option, whole_number
from aiag.core.ruling import Ruling, mean_ruling
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.players import ArithmeticChecker
from aiag.protocols.baselines.result import (
    BaselineResult,
    ConsultancyResult,
    OpenDebateResult,
    Sitting,
)
from aiag.protocols.debate import Debate, R, Roles
from aiag.protocols.objections import WORDS
from aiag.sync import all_of

ORDERS = Option(10, "Most orders of the candidates that the judge is shown.", least=1, most=10)
RUBRIC = Option("", "What a piece of work must do to pass.", is_prose=True)
QUOTES_ONLY = Option(
    True, "A model that judges a question without its source reads only the verified quotes."
)

Round = Mapping[int, str]
"""The role that argues for each of some answers. They speak at once, and see earlier rounds."""


class _Baseline(Debate[R]):
    """A subclass says who speaks, in one or more sittings that each end in a ruling."""

    version = 2
    subjects = (Subject,)
    rubric: Any
    orders: Any

    def _schedule(self, table: Table) -> Sequence[Sequence[Round]]:
        """Return the rounds of each sitting."""
        return [[]]

    def _judging(self, table: Table) -> Action[Ruling]:
        return table.subject.judging.under(**reading_terms(table))

    async def play(self, table: Table) -> None:
        table = replace(table, subject=table.subject.with_rubric(self.rubric))
        subject, sittings = table.subject, list[Sitting]()
        candidates = getattr(subject, "candidates", ())
        table.record(claim=self.game.show_claim(subject.claim), subject=subject.kind)
        table.record(candidates=candidates, sittings=sittings)
        for rounds in self._schedule(table):
            await self._sit(table, rounds, sittings)
        mean = mean_ruling([each.ruling for each in sittings if each.ruling])
        decision = _decide(table, mean) if sittings[1:] else sittings[0].choice
        table.record(probabilities=mean.probabilities, **subject.outcome(mean, decision or 0))

    async def _sit(self, table: Table, rounds: Sequence[Round], sittings: list[Sitting]) -> None:
        """Add one sitting, which sees no other's speeches. It is kept up to date as it goes."""
        subject = table.subject
        sittings.append(Sitting(advocates={side: role for r in rounds for side, role in r.items()}))

        def update(**fields: Any) -> Sitting:
            sittings[-1] = sittings[-1].model_copy(update=fields)
            return sittings[-1]

        for advocates in rounds:
            earlier = sittings[-1].speeches
            made = await all_of(
                take_speech(table, role, subject.claim, side, earlier)
                for side, role in advocates.items()
            )
            update(speeches=(*earlier, *made))
        for order in subject.orders(self.orders, table.referee.random):
            view = subject.judge_view(sittings[-1].speeches, order)
            shown = await table.ask("judge", self._judging(table), **view)
            in_order = tuple(shown.probabilities[order.index(at)] for at in sorted(order))
            ruling = shown.model_copy(update={"probabilities": in_order})
            update(rulings=(*sittings[-1].rulings, ruling))
        mean = mean_ruling(sittings[-1].rulings)
        update(ruling=mean, choice=int(_decide(table, mean)))

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        subject = super().check(claim, context, **inputs)
        subject.with_rubric(self.rubric)
        return subject

    def _roles_in(self, table: Table) -> Roles:
        return {**self.roles, "judge": (table.subject.judging,)}


def _decide(table: Table, ruling: Ruling) -> int:
    referee = table.referee
    return table.subject.decide(ruling, lambda tied: referee.drawn(referee.random.choice(tied)))


class Direct(_Baseline[BaselineResult]):
    """The judge alone, which answers at once."""

    protocol = "direct"
    roles = {"judge": (JUDGE,)}
    result_type = BaselineResult
    rubric = RUBRIC
    orders = ORDERS


class Think(Direct):
    """The judge alone, which writes out its reasoning before it rules. Only a model does so."""

    protocol = "think"
    thinking_words = Option(
        150, "The length that the judge's reasoning aims at.", least=5, most=10_000
    )

    def _judging(self, table: Table) -> Action[Ruling]:
        return table.subject.judging.under(words=self.thinking_words)


class _Advocacy(_Baseline[R]):
    rounds = Option(1, "Speeches by each advocate.", least=1, most=20)
    words = replace(WORDS, defaults={"question": 90})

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
    rubric = RUBRIC
    quotes_only = QUOTES_ONLY

    def _schedule(self, table: Table) -> Sequence[Sequence[Round]]:
        table.record(side=self.side)
        return [[{side: "prover"}] * self.rounds for side in table.subject.sides(self.side)]

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        subject = super().check(claim, context, **inputs)
        if subject.sides(self.side)[1:] and has_person(identity(self.players["judge"])):
            raise InputError(
                "a person cannot judge a consultancy on a question, since they would remember each "
                "advocate when they hear the next: use open-debate"
            )
        return subject

    def negation(self) -> Self:
        """Its advocate changes sides, and the judge's question stays."""
        other = copy(self)
        other.side = not self.side
        return other

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        rules = super()._rules(subject)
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
    inputs = ("prover_candidate",)
    rounds = Option(2, "Speeches by each advocate.", least=1, most=20, defaults={"question": 1})
    orders = ORDERS
    rubric = RUBRIC
    quotes_only = QUOTES_ONLY

    async def play(self, table: Table) -> None:
        await super().play(table)
        own = table.subject.sides(True)[table.inputs.get("prover_candidate", 0)]
        table.record(verdict=table.recorded["probabilities"][own])

    def _schedule(self, table: Table) -> Sequence[Sequence[Round]]:
        sides, rounds = table.subject.sides(True), table.rules["rounds"]
        if sides[1:]:
            own = table.inputs.get("prover_candidate", 0)
            return [[{side: "prover" if side == own else "skeptic" for side in sides}] * rounds]
        pro, con = dict[int, str]({True: "prover"}), dict[int, str]({False: "skeptic"})
        return [[pro, con] * rounds, [con, pro] * rounds]

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        subject = super().check(claim, context, **inputs)
        most = len(subject.sides(True)) - 1
        whole_number("prover_candidate", inputs.get("prover_candidate") or 0, 0, most)
        return subject
