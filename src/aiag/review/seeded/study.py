"""Have configurations of reviewers read the cases, and hand the outcomes to the audit."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Unpack

from aiag.audit import audit, read_outcomes
from aiag.audit.repeats import repeats
from aiag.core.player import require_actions
from aiag.errors import InputError
from aiag.review.actions import NO_DEFECT
from aiag.review.exchange import ROUNDS
from aiag.review.reviewer import TEMPERATURE
from aiag.review.seeded.cases import Cases
from aiag.review.seeded.protocol import StudyDebate, StudyDesign
from aiag.review.seeded.results import Configuration, Outcome, Redraws, Study, as_table
from aiag.runs.claims import Claim
from aiag.runs.runner import LimitOptions, play_stored
from aiag.sync import run_sync


class SeededStudy:
    """Each configuration is a pair of reviewers: `LM`s, models' names, or plain objects.

    temperature: of each first opinion. At 0, two copies of a model are one reviewer.
    redraw: how many of each reviewer's missed cases are drawn again, `draws` times at each of
        `temperatures`. None stands for all.
    exchange: on how many cases each pair then argues for `rounds`, and answers again.
    out: a folder in which the study is stored as a run, keeps to the `limits`, and resumes.

    A model that gives its probabilities is asked once for each case, and all draws are made from
    that answer. A reply that cannot be read is unscored.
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
        out: str | PathLike[str] | None = None,
        **limits: Unpack[LimitOptions],
    ) -> None:
        if not configurations or any(len(pair) != 2 for pair in configurations.values()):
            raise InputError("A study needs a configuration or more, each of two reviewers.")
        if not all(0 <= each <= 10 for each in (temperature, *temperatures)):
            raise InputError("A temperature must be from 0 to 10.")
        if not 2 <= draws <= 100 or min(exchange, redraw or 0) < 0:
            raise InputError("A study takes 2 to 100 draws, and no negative number of cases.")
        self._design = StudyDesign(
            temperature=temperature,
            redraw=redraw,
            draws=draws,
            temperatures=tuple(dict.fromkeys(temperatures)),
            exchange=exchange,
            rounds=ROUNDS.checked("rounds", rounds),
            seed=seed,
        )
        self._debate, self._out, self._limits = (
            StudyDebate(configurations, self._design),
            out,
            limits,
        )
        for role, actions in self._debate.roles.items():
            require_actions(self._debate.players[role], role, actions)

    def __call__(self, cases: Cases) -> Study:
        return run_sync(self.arun(cases))

    async def arun(self, cases: Cases) -> Study:
        claim = Claim(claim=f"A study of {len(cases.cases):,} cases")
        read = await play_stored(self._debate.with_cases(cases), claim, self._out, **self._limits)
        again = zip(self._design.temperatures, read.again, strict=True)
        flawed = [row for row in read.first if row.truth != NO_DEFECT]
        controls = [row for row in read.first if row.truth == NO_DEFECT]
        table = read_outcomes(as_table(flawed))
        names = self._debate.pairs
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
                exchange=read.exchanges.get(name),
            )
            for name, agents in names.items()
        ]
        scored = {row.agent: None for row in controls if row.answer}
        return Study(
            cases=cases,
            temperature=self._design.temperature,
            configurations=tuple(configurations),
            catches=_catches(flawed),
            false_alarms=tuple(audit(as_table(controls), [name]).members[0] for name in scored),
            redraws=tuple(_redraws(temperature, drawn) for temperature, drawn in again if drawn),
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


def _redraws(temperature: float, rows: Sequence[Outcome]) -> Redraws:
    table = read_outcomes(as_table(rows))
    split = (repeats(table, column) for column in range(len(table.agents)))
    return Redraws(
        temperature=temperature, repeats=tuple(filter(None, split)), outcomes=tuple(rows)
    )
