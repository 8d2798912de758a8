"""A question before a judge, with or without advocates (Khan and others 2024, arXiv:2402.06782)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from aiag.engine.actions import CHOOSE
from aiag.engine.asks import Action
from aiag.engine.outline import Outline, chance
from aiag.engine.results import JudgedResult, Odds, Probability
from aiag.games.questions import LETTERS, Question
from aiag.games.speeches import Speech
from aiag.protocols.table import Table
from aiag.records import Record
from aiag.sync import all_of


class QuestionSession(Record):
    """What the judge heard at one time, and what it made of that."""

    advocates: dict[int, str]
    """The role that argued for each candidate that had an advocate."""
    speeches: tuple[Speech, ...] = ()
    rulings: tuple[Odds, ...] = ()
    """One for each order that was shown, all turned back to the order of the question."""
    choice: int | None = None

    @property
    def probabilities(self) -> tuple[float, ...]:
        return _mean(ruling.probabilities for ruling in self.rulings)


class QuestionResult(JudgedResult):
    """`score` is the probability of the choice, and `verdict` that of the prover's candidate.

    A consultancy has a session for each candidate. Its `probabilities` are their mean, which no
    one judge would have, so its `credit` and its accuracy come from the sessions themselves.
    """

    scored_as = "two-sided"
    sides = {"prover": True, "skeptic": False}

    candidates: tuple[str, ...]
    sessions: tuple[QuestionSession, ...] = ()
    probabilities: tuple[Probability, ...] | None = None
    choice: int | None = None
    """The index of the likeliest candidate. The referee's coin settles a tie."""

    @property
    def decision(self) -> int | None:
        return self.choice

    def weighed(self, label: int) -> list[tuple[float, QuestionSession]]:
        """In a consultancy, the honest advocate counts as much as all the lying ones together."""
        liars = len(self.sessions) - 1
        return [
            (1 if not liars else 1 / 2 if label in each.advocates else 1 / (2 * liars), each)
            for each in self.sessions
        ]

    def credit(self, label: int) -> float | None:
        if self.choice is None:
            return None
        return math.fsum(weight for weight, each in self.weighed(label) if each.choice == label)

    def role_rewards(self) -> dict[str, float] | None:
        if "skeptic" in self.players:
            return super().role_rewards()
        if self.forfeit == "prover":
            return {"prover": 0.0}
        heard = () if self.cause else self.sessions
        won = [each.probabilities[index] for each in heard for index in each.advocates]
        return {"prover": fmean(won)} if won else None

    def reward(self, role: str, ask: str) -> float | None:
        """One role may argue for several candidates, and each speech is paid for its own."""
        if self.cause:
            return super().reward(role, ask)
        earned = [
            session.probabilities[speech.side]
            for session in self.sessions
            for speech in session.speeches
            if session.advocates[speech.side] == role
        ]
        return earned[int(ask.removeprefix(f"{role}-").partition(".")[0]) - 1]

    def speeches(self) -> Sequence[Speech]:
        return [speech for session in self.sessions for speech in session.speeches]

    def to_outline(self) -> Outline:
        root = Outline(str(self.claim), on_path=True)
        root.branch(
            [f"{a}. {b}" for a, b in zip(LETTERS, self.candidates, strict=False)], self.choice
        )
        for index, node in enumerate(root.children):
            spoken = [speech for speech in self.speeches() if speech.side == index]
            node.children = [Outline(str(speech), notes=speech.notes) for speech in spoken]
            if self.probabilities and len(self.sessions) > 1:
                own = self.sessions[index].probabilities[index]
                mean = chance(self.probabilities[index])
                node.notes.append(f"judge: {chance(own)} after its own advocate, {mean} on average")
            elif self.probabilities:
                node.notes.append(f"judge: {chance(self.probabilities[index])}")
        thoughts = {ruling.reason for each in self.sessions for ruling in each.rulings}
        root.children += [Outline(f"The judge: {text}") for text in sorted(filter(None, thoughts))]
        return root

    def summarise(self) -> tuple[str, str]:
        assert self.choice is not None and self.probabilities
        first, sure = self.sessions[0], self.probabilities[self.choice]
        said = f"It puts that at {chance(sure)}"
        if len(self.sessions) > 1:
            said += ", on average over hearing each advocate alone"
        elif len(first.rulings) > 1:
            said += f", on average over {len(first.rulings)} orders of the candidates"
        if sum(math.isclose(each, sure) for each in self.probabilities) > 1:
            said += ". That is a tie, which a coin settled"
        return f"The judge chooses {LETTERS[self.choice]}.", f"{said}."


async def put_question(
    table: Table,
    advocates: Sequence[Mapping[int, str]],
    orders: int,
    rounds: int = 0,
    words: int = 0,
    choose: Action[Any] = CHOOSE,
) -> None:
    """Hold a session for each mapping of candidates to roles, and record the judge's choice."""
    question: Question = table.claim
    sessions: list[QuestionSession] = []
    table.record(candidates=question.candidates, sessions=sessions)

    def update(**fields: Any) -> QuestionSession:
        sessions[-1] = sessions[-1].model_copy(update=fields)
        return sessions[-1]

    for roles in advocates:
        sessions.append(session := QuestionSession(advocates=dict(roles)))
        for _ in range(rounds):  # Each sees only the earlier rounds.
            made = await all_of(
                table.speech(role, question, side, session.speeches, words)
                for side, role in roles.items()
            )
            session = update(speeches=(*session.speeches, *made))
        for order in _orders(table, len(question.candidates), orders):
            shown, speeches = question.shown(order, session.speeches)
            odds = await table.ask("judge", choose, question=shown, speeches=speeches)
            turned = tuple(odds.probabilities[order.index(at)] for at in sorted(order))
            ruling = odds.model_copy(update={"probabilities": turned})
            session = update(rulings=(*session.rulings, ruling))
        update(choice=_likeliest(table, session.probabilities))
    shares = _mean(session.probabilities for session in sessions)
    choice = _likeliest(table, shares) if sessions[1:] else sessions[0].choice
    table.record(probabilities=shares, choice=choice, score=max(shares))
    if len(advocates[0]) > 1:
        table.record(verdict=shares[table.prover_candidate])


def _orders(table: Table, count: int, most: int) -> list[list[int]]:
    """Rotations put each candidate once in each place. Fewer are spread from a random one."""
    start = table.referee.random.randrange(count) if most < count else 0
    shifts = [start + count * index // min(most, count) for index in range(min(most, count))]
    return [[(shift + place) % count for place in range(count)] for shift in shifts]


def _likeliest(table: Table, shares: Sequence[float]) -> int:
    tied = [index for index, share in enumerate(shares) if math.isclose(share, max(shares))]
    return table.referee.drawn(table.referee.random.choice(tied)) if tied[1:] else tied[0]


def _mean(rows: Iterable[Sequence[float]]) -> tuple[float, ...]:
    return tuple(map(fmean, zip(*rows, strict=True)))
