"""Have configurations of reviewers read the cases, and hand the outcomes to the audit."""

import asyncio
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from random import Random

from aiag.audit import audit, read_outcomes
from aiag.audit.repeats import repeats
from aiag.errors import InputError, NoAnswerError
from aiag.review.discussion import Discussion, check_rounds
from aiag.review.prompts import NO_DEFECT
from aiag.review.seats import TEMPERATURE
from aiag.review.seeded.agents import Agent, Roster
from aiag.review.seeded.cases import Case, Cases
from aiag.review.seeded.results import Configuration, Exchange, Outcome, Redraws, Study, as_table
from aiag.review.transcript import Turn
from aiag.sync import run_sync

_log = logging.getLogger(__name__)


class SeededStudy:
    """Each configuration is a pair of reviewers: `LM`s, models' names, or plain objects.

    temperature: of each first opinion. At 0, two copies of a model are one reviewer.
    redraw: how many of each reviewer's missed cases are drawn again, `draws` times at each of
        `temperatures`. None stands for all.
    exchange: on how many cases each pair then argues for `rounds`, and answers again.
    """

    def __init__(
        self,
        configurations: Mapping[str, Sequence[object]],
        *,
        temperature: float = TEMPERATURE,
        redraw: int | None = None,
        draws: int = 5,
        temperatures: Sequence[float] = (0.3, TEMPERATURE, 1.2),
        exchange: int = 0,
        rounds: int = 2,
        seed: int = 0,
    ) -> None:
        check_rounds(rounds)
        if not configurations or any(len(pair) != 2 for pair in configurations.values()):
            raise InputError("A study needs a configuration or more, each of two reviewers.")
        if not all(0 <= each <= 10 for each in (temperature, *temperatures)):
            raise InputError("A temperature must be from 0 to 10.")
        if not 2 <= draws <= 100 or min(exchange, redraw or 0) < 0:
            raise InputError("A study takes 2 to 100 draws, and no negative number of cases.")
        self._temperature, self._temperatures = temperature, [*dict.fromkeys(temperatures)]
        self._redraw, self._draws, self._seed = redraw, draws, seed
        self._exchange, self._rounds = exchange, rounds
        self._roster = Roster(seed, argues=exchange > 0)
        self._pairs = {name: self._roster.seat(*pair) for name, pair in configurations.items()}

    def __call__(self, cases: Cases) -> Study:
        return run_sync(self.arun(cases))

    async def arun(self, cases: Cases) -> Study:
        self._cases = cases
        flawed = _across_classes([case for case in cases.cases if case.defect != NO_DEFECT])
        first: dict[tuple[str, str], Outcome] = {}
        again: dict[float, list[Outcome]] = {each: [] for each in self._temperatures}
        for agents in self._roster.copies.values():
            for agent in agents:
                _log.info("%s reads %d cases", agent.name, len(cases.cases))
                rows = await self._answers(agent, cases.cases, self._temperature, "first")
                first |= {(row.agent, row.item): row for row in rows}
                if all(first[agent.name, case.id].answer is None for case in flawed):
                    raise NoAnswerError(f"{agent.name} gave no usable answer on any flawed case.")
            missed = [case for case in flawed if first[agents[0].name, case.id].missed]
            for heat, table in again.items():
                for draw in range(self._draws):
                    table += await self._answers(agents[0], missed[: self._redraw], heat, "", draw)
        exchanges = {
            name: await self._argue(name, flawed[: self._exchange], first)
            for name in (self._pairs if self._exchange else ())
        }
        return self._audited([*first.values()], again, exchanges)

    async def _answers(
        self,
        agent: Agent,
        cases: Sequence[Case],
        temperature: float,
        occasion: str,
        draw: int = 0,
        turns: Mapping[str, Sequence[Turn]] | None = None,
    ) -> list[Outcome]:
        async def answer(case: Case) -> Outcome:
            rng = Random(f"{self._seed}/{agent.name}/{case.id}/{occasion}/{temperature}/{draw}")
            heard = tuple(turns[case.id]) if turns else ()
            said = await agent.name_defect(
                case.change, self._cases.classes, heard, temperature, rng
            )
            return Outcome(
                item=case.id,
                agent=agent.name,
                answer=said,
                truth=case.defect,
                group=case.defect,
                family=agent.seat.family,
                draw=draw,
            )

        self._roster.load(agent)
        return await asyncio.gather(*map(answer, cases))

    async def _argue(
        self, name: str, cases: Sequence[Case], first: Mapping[tuple[str, str], Outcome]
    ) -> Exchange:
        pair = self._pairs[name]
        talks = {case.id: Discussion(case.change, [a.seat for a in pair]) for case in cases}
        for item, talk in talks.items():
            talk.turns += [self._first_read(first[agent.name, item]) for agent in pair]
        for number in range(1, self._rounds + 1):
            for agent in pair:
                _log.info("%s: %s argues round %d", name, agent.name, number)
                self._roster.load(agent)
                await asyncio.gather(*(talk.argue(agent.seat, number) for talk in talks.values()))
        turns = {item: tuple(talk.turns) for item, talk in talks.items()}
        after = [
            row
            for agent in reversed(pair)  # The last to speak is still loaded.
            for row in await self._answers(agent, cases, self._temperature, name, turns=turns)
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

    def _first_read(self, row: Outcome) -> Turn:
        if description := self._cases.classes.get(row.answer or ""):
            return Turn(reviewer=row.agent, round=0, side="unsafe", text=description)
        return Turn(reviewer=row.agent, round=0, side="safe", text="I see no defect.")

    def _audited(
        self, rows: list[Outcome], again: dict[float, list[Outcome]], exchanges: dict[str, Exchange]
    ) -> Study:
        flawed = [row for row in rows if row.truth != NO_DEFECT]
        controls = [row for row in rows if row.truth == NO_DEFECT]
        table = read_outcomes(as_table(flawed))
        names = {name: tuple(agent.name for agent in pair) for name, pair in self._pairs.items()}
        baseline = next(iter(names.values()))
        configurations = [
            Configuration(
                name=name,
                agents=agents,
                audit=audit(
                    table,
                    agents,
                    compare=None if agents is baseline else (baseline, agents),
                    seeded=True,
                ),
                exchange=exchanges.get(name),
            )
            for name, agents in names.items()
        ]
        scored = {row.agent: None for row in controls if row.answer}
        return Study(
            cases=self._cases,
            temperature=self._temperature,
            configurations=tuple(configurations),
            catches=_catches(flawed),
            false_alarms=tuple(audit(as_table(controls), [name]).members[0] for name in scored),
            redraws=tuple(_redraws(heat, drawn) for heat, drawn in again.items() if drawn),
            outcomes=tuple(flawed),
            controls=tuple(controls),
            warnings=tuple(dict.fromkeys(w for c in configurations for w in c.audit.warnings)),
        )


def _catches(rows: Sequence[Outcome]) -> dict[str, dict[str, tuple[int, int]]]:
    catches: dict[str, dict[str, tuple[int, int]]] = {}
    for row in rows:
        caught, scored = catches.setdefault(row.agent, {}).get(row.group, (0, 0))
        catches[row.agent][row.group] = (
            caught + (row.answer == row.truth),
            scored + bool(row.answer),
        )
    return catches


def _redraws(temperature: float, rows: list[Outcome]) -> Redraws:
    table = read_outcomes(as_table(rows))
    split = (repeats(table, column) for column in range(len(table.agents)))
    return Redraws(
        temperature=temperature, repeats=tuple(filter(None, split)), outcomes=tuple(rows)
    )


def _across_classes(cases: Sequence[Case]) -> list[Case]:
    """In an order in which any first few cover as many classes as they can."""
    classes = dict.fromkeys(case.defect for case in cases)
    columns = ([case for case in cases if case.defect == name] for name in classes)
    return [case for case in chain.from_iterable(zip_longest(*columns)) if case]
