"""The result of a study. Every statistic in it comes from the audit."""

import io
from collections.abc import Sequence
from pathlib import Path

from aiag.audit import Audit
from aiag.audit.results import Member, Repeats
from aiag.records import Record
from aiag.review.actions import NO_DEFECT
from aiag.review.seeded.cases import Cases
from aiag.review.transcript import ReviewTurn
from aiag.tables import write_atomically, write_csv


class Outcome(Record):
    """A row of an outcome table. An answer of None is unscored."""

    item: str
    agent: str
    answer: str | None
    truth: str
    group: str
    family: str | None
    draw: int = 0

    @property
    def missed(self) -> bool:
        return self.answer is not None and self.answer != self.truth


class Exchange(Record):
    """What arguing did to one configuration's catches. The counts are of single reviewers."""

    cases: int
    caught_before: int
    caught_after: int
    gained: int
    lost: int
    outcomes: tuple[Outcome, ...]
    turns: dict[str, tuple[ReviewTurn, ...]]


class Configuration(Record):
    name: str
    agents: tuple[str, ...]
    audit: Audit
    """Of the flawed cases. Its `comparison` is with the first configuration."""
    exchange: Exchange | None = None


class Redraws(Record):
    """Fresh draws on the cases that each reviewer missed."""

    temperature: float
    repeats: tuple[Repeats, ...]
    outcomes: tuple[Outcome, ...]


class Study(Record):
    cases: Cases
    temperature: float
    configurations: tuple[Configuration, ...]
    catches: dict[str, dict[str, tuple[int, int]]]
    """By agent and class: cases caught, and cases scored."""
    false_alarms: tuple[Member, ...]
    """Each agent's errors on the controls."""
    redraws: tuple[Redraws, ...]
    outcomes: tuple[Outcome, ...]
    controls: tuple[Outcome, ...]
    warnings: tuple[str, ...]

    def save(self, folder: str | Path) -> None:
        """Write the cases, and the outcome tables, which `aiag audit` reads."""
        (Path(folder) / "cases").mkdir(parents=True, exist_ok=True)
        for case in self.cases.cases:
            write_atomically(Path(folder, "cases", f"{case.id}.txt"), case.change.text)
        after = [row for c in self.configurations if c.exchange for row in c.exchange.outcomes]
        tables: dict[str, Sequence[Outcome]] = {
            "outcomes": self.outcomes,
            "controls": self.controls,
            "after-exchange": after,
            **{f"redraws-{each.temperature:g}": each.outcomes for each in self.redraws},
        }
        for name, rows in tables.items():
            if rows:
                table = as_table(rows)
                write_csv(text := io.StringIO(), [*table[0]], [[*row.values()] for row in table])
                write_atomically(Path(folder, f"{name}.csv"), text.getvalue())


def as_table(rows: Sequence[Outcome]) -> list[dict[str, object]]:
    """Readers of tables take a bare "none" for an empty cell, so it is spelled out."""

    def spelled(label: str | None) -> str | None:
        return "no defect" if label == NO_DEFECT else label

    return [
        row.model_dump(exclude={"truth"})
        | {key: spelled(row[key]) for key in ("answer", "group")}
        | {"correct": None if row.answer is None else not row.missed}
        for row in rows
    ]
