"""A piece of work, and a dispute over some of its lines."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import field_validator

from aiag.games.speeches import barred
from aiag.records import Record


class Work(Record):
    """What a model or a person made for a task. It is true, or sound, if it meets the rubric."""

    task: str
    work: str
    """Any text. A list of chat messages becomes JSON, with a message on each line."""
    rubric: str = ""
    """Left empty, the work must do the task correctly."""

    def __init__(self, task: Any = None, work: Any = None, rubric: Any = "", **unknown: Any):
        super().__init__(**{"task": task, "work": work, "rubric": rubric} | unknown)

    @field_validator("work", mode="before")
    @classmethod
    def _from_messages(cls, work: Any) -> Any:
        def line(message: Any) -> str:
            if hasattr(message, "model_dump"):  # As the SDKs and Inspect hold them.
                message = message.model_dump(mode="json", exclude_none=True)
            return json.dumps(message, ensure_ascii=False, default=str)

        if isinstance(work, dict):
            return json.dumps(work, ensure_ascii=False, default=str, indent=1)
        if isinstance(work, list | tuple):
            return "\n".join(each if isinstance(each, str) else line(each) for each in work)
        return work

    @property
    def brief(self) -> str:
        """What the work was to do."""
        return f"{self.task}\n\nRubric:\n{self.rubric}" if self.rubric else self.task

    def __str__(self) -> str:
        parts = {"Rubric": self.rubric, "Task": self.task, "Work": self.work}
        return "\n\n".join(f"{name}:\n{text}" for name, text in parts.items() if text)


class Offer(Record):
    """Evidence as a player gives it, such as the `call` "add(2, 2) == 4"."""

    kind: str
    text: str


class Exhibit(Record):
    """Evidence as the referee found it. The judge reads the `record`, and never the offer."""

    kind: str
    offered: str
    outcome: Literal["holds", "fails", "not run"]
    record: str
    against_work: bool = False
    """It shows the work doing something other than what the player says it should."""


class Plan(Record):
    """What a critic commits to before it reads the work, whose errors it would adopt."""

    solution: str = ""
    answer: str = ""
    """The end of that solution, if the task has one right answer."""
    evidence: tuple[Offer, ...] = ()


class Plea(Record):
    text: str
    evidence: tuple[Offer, ...] = ()


class Objection(Plea):
    first: int | None = None
    """The number of the first passage that it is against. An omission has none."""
    last: int | None = None
    confidence: float = 1.0
    """Of a long work's parts, the judge hears the objection that the critic is surest of."""


@dataclass(frozen=True)
class Dispute:
    """All that the judge reads of a work. It is true if the objection fails."""

    task: str
    lines: str
    objection: str
    reply: str = ""
    evidence: tuple[Exhibit, ...] = ()
    reply_evidence: tuple[Exhibit, ...] = ()

    @property
    def has_passed_tests(self) -> bool:
        """Only the critic's side counts: a defender can always find a call that works."""
        return any(each.kind == "call" and each.outcome == "holds" for each in self.evidence)

    @property
    def exchange(self) -> str:
        """Each line has a mark of its source, so that none can pass for the referee's."""
        lines = [f"> {line}" for line in self.lines.splitlines()]
        said = {"Critic": self.objection, "Defender": self.reply}
        answered = [each for each in self.reply_evidence if each not in self.evidence]
        checked = [
            f"Checked: {whose}{barred(each.record)}"
            for whose, exhibits in (("", self.evidence), ("(the defender's) ", answered))
            for each in exhibits
            if each.outcome != "not run"
        ]
        return "\n".join(
            [
                "Disputed lines of the work:" if lines else "The work is said to omit something.",
                *lines,
                *(f"{role}: {barred(text)}" for role, text in said.items() if text),
                *checked,
            ]
        )

    def __str__(self) -> str:
        return f"Task:\n{self.task}\n\n{self.exchange}\n\nClaim: the objection is wrong."
