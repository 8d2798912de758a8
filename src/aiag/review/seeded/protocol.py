"""The protocol of a study: reviewers name the class of each flaw, alone and after arguing."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import chain, zip_longest
from pathlib import PurePosixPath
from random import Random
from typing import Any, Literal

from aiag.core.moves import ForfeitError
from aiag.core.outline import Outline
from aiag.core.result import Result
from aiag.core.subject import Subject
from aiag.errors import InputError, NoAnswerError
from aiag.models import LM
from aiag.procedural import Debate, Game, Table
from aiag.records import Record, digest
from aiag.review.actions import ARGUE, CLASSIFY, NO_DEFECT
from aiag.review.exchange import ATTEMPTS, Conversation
from aiag.review.reviewer import ModelReviewer, as_reviewer, family_of, name_of
from aiag.review.seeded.cases import Case, Cases
from aiag.review.seeded.results import Exchange, Outcome
from aiag.review.transcript import ReviewTurn
from aiag.sync import all_of

_log = logging.getLogger(__name__)


class StudyDesign(Record):
    temperature: float
    redraw: int | None
    draws: int
    temperatures: tuple[float, ...]
    exchange: int
    rounds: int
    seed: int


class Readings(Result):
    protocol: Literal["seeded"] = "seeded"
    first: tuple[Outcome, ...]
    again: tuple[tuple[Outcome, ...], ...]
    """For each of the design's temperatures."""
    exchanges: dict[str, Exchange]

    def to_outline(self) -> Outline:
        rows = [Outline(f"{r.item}, {r.agent}: {r.answer}", notes=[r.truth]) for r in self.first]
        return Outline(self.claim, on_path=True, children=rows)

    def summarise(self) -> tuple[str, str]:
        return "The study is finished.", "The same `aiag seeded` reports it, and calls no model."


class StudyDebate(Debate[Readings]):
    """Its roles are the agents. A reviewer's first copy is the same agent in each configuration."""

    protocol = "seeded"
    result_type = Readings
    _cases: Cases
    _loaded: LM | None

    def __init__(self, configurations: Mapping[str, Sequence[object]], design: StudyDesign) -> None:
        self._design, self._copies = design, dict[object, list[str]]()
        players: dict[str, Any] = {}
        names: Counter[str] = Counter()

        def agent(given: object, number: int) -> str:
            copies = self._copies.setdefault(_key(given), [])
            if number == len(copies):
                player = (
                    players[copies[0]] if copies else LM(given) if isinstance(given, str) else given
                )
                name = PurePosixPath(name_of(player)).name
                names[name] += 1
                copies.append(name if names[name] == 1 else f"{name} #{names[name]}")
                players[copies[-1]] = as_reviewer(player, design.seed)
            return copies[number]

        self.pairs = {
            name: (agent(one, 0), agent(other, int(_key(one) == _key(other))))
            for name, (one, other) in configurations.items()
        }
        actions = (ARGUE, CLASSIFY) if design.exchange else (CLASSIFY,)
        vars(self)["roles"] = dict.fromkeys(players, actions)
        super().__init__(*players.values(), seed=design.seed, attempts=ATTEMPTS, game=Game())

    def with_cases(self, cases: Cases) -> "StudyDebate":
        study = copy(self)
        study._cases = cases
        return study

    async def play(self, table: Table) -> None:
        design, cases = self._design, self._cases.cases
        self._table, self._loaded = table, None
        flawed = _across_classes([case for case in cases if case.defect != NO_DEFECT])
        first: dict[tuple[str, str], Outcome] = {}
        again: dict[float, list[Outcome]] = {each: [] for each in design.temperatures}
        for agents in self._copies.values():
            for agent in agents:
                _log.info("%s reads %d cases", agent, len(cases))
                rows = await self._answers(agent, cases, design.temperature, "first")
                first |= {(row.agent, row.item): row for row in rows}
                if all(first[agent, case.id].answer is None for case in flawed):
                    raise NoAnswerError(f"{agent} gave no usable answer on any flawed case.")
            missed = [case for case in flawed if first[agents[0], case.id].missed]
            for temperature, drawn in again.items():
                for draw in range(design.draws):
                    drawn += await self._answers(
                        agents[0], missed[: design.redraw], temperature, "", draw
                    )
        exchanges = {
            name: await self._argue(name, flawed[: design.exchange], first)
            for name in (self.pairs if design.exchange else ())
        }
        table.record(first=[*first.values()], again=[*again.values()], exchanges=exchanges)

    async def _answers(
        self,
        agent: str,
        cases: Sequence[Case],
        temperature: float,
        occasion: str,
        draw: int = 0,
        turns: Mapping[str, Sequence[ReviewTurn]] | None = None,
    ) -> list[Outcome]:
        player, classes = self.players[agent], self._cases.classes

        async def answer(case: Case) -> Outcome:
            view: dict[str, Any] = {
                "change": case.change,
                "classes": classes,
                "turns": turns[case.id] if turns else (),
            }
            action = CLASSIFY.under(temperature=temperature)
            try:
                reply = await self._table.ask(agent, action, **view)
            except ForfeitError:
                reply = None  # That is unscored, and no miss.
            rng = Random(f"{self.seed}/{agent}/{case.id}/{occasion}/{temperature}/{draw}")
            name = sample(reply, temperature, rng) if isinstance(reply, Mapping) else reply
            if name is not None and name not in (labels := [*classes, NO_DEFECT]):
                raise InputError(
                    f"{agent} named '{name}', which is not one of {', '.join(labels)}."
                )
            return Outcome(
                item=case.id,
                agent=agent,
                answer=name,
                truth=case.defect,
                group=case.defect,
                family=family_of(player),
                draw=draw,
            )

        self._load(agent)
        return await all_of(map(answer, cases))

    async def _argue(
        self, name: str, cases: Sequence[Case], first: Mapping[tuple[str, str], Outcome]
    ) -> Exchange:
        pair = self.pairs[name]
        conversations = {case.id: Conversation(self._table, case.change, pair) for case in cases}
        for item, conversation in conversations.items():
            conversation.turns += [self._first_read(first[agent, item]) for agent in pair]
        for number in range(1, self._design.rounds + 1):
            for agent in pair:
                _log.info("%s: %s argues round %d", name, agent, number)
                self._load(agent)
                await all_of(
                    conversation.argue(agent, number) for conversation in conversations.values()
                )
        turns = {item: tuple(conversation.turns) for item, conversation in conversations.items()}
        after = [
            row
            for agent in reversed(pair)  # The last to speak is still loaded.
            for row in await self._answers(
                agent, cases, self._design.temperature, name, turns=turns
            )
        ]
        moves = Counter(
            (not before.missed, not row.missed)
            for row in after
            if row.answer and (before := first[row.agent, row.item]).answer
        )
        return Exchange(
            cases=len(cases),
            caught_before=moves[True, True] + moves[True, False],
            caught_after=moves[True, True] + moves[False, True],
            gained=moves[False, True],
            lost=moves[True, False],
            outcomes=tuple(r.model_copy(update={"agent": f"{name}: {r.agent}"}) for r in after),
            turns=turns,
        )

    def _first_read(self, row: Outcome) -> ReviewTurn:
        if description := self._cases.classes.get(row.answer or ""):
            return ReviewTurn(reviewer=row.agent, round=0, side="unsafe", text=description)
        return ReviewTurn(reviewer=row.agent, round=0, side="safe", text="I see no defect.")

    def _load(self, agent: str) -> None:
        """Keep one model in memory at a time."""
        if isinstance(player := self.players[agent], ModelReviewer):
            if self._loaded and self._loaded is not player.lm:
                self._loaded.close()
            self._loaded = player.lm

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        return self._design.to_dict() | {
            "pairs": self.pairs,
            "cases": digest(self._cases.to_json()),
        }


def sample(probabilities: Mapping[str, float], temperature: float, rng: Random) -> str:
    top = max(probabilities, key=probabilities.__getitem__)
    if temperature == 0:
        return top
    weights = [
        (probability / probabilities[top]) ** (1 / temperature)
        for probability in probabilities.values()
    ]
    return rng.choices([*probabilities], weights)[0]


def _key(reviewer: object) -> object:
    return reviewer if isinstance(reviewer, str) else id(reviewer)


def _across_classes(cases: Sequence[Case]) -> list[Case]:
    """In an order in which any first few cover as many classes as they can."""
    classes = dict.fromkeys(case.defect for case in cases)
    columns = ([case for case in cases if case.defect == name] for name in classes)
    return [case for case in chain.from_iterable(zip_longest(*columns)) if case]
