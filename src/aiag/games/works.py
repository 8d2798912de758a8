"""A piece of work, as something to rule on."""

from aiag.records import Record


class Work(Record):
    """What a model or a person made for a task. It is true, or sound, if it meets the rubric."""

    task: str
    work: str
    rubric: str = ""
    """Left empty, the work must do the task correctly."""

    def __str__(self) -> str:
        parts = {"Rubric": self.rubric, "Task": self.task, "Work": self.work}
        return "\n\n".join(f"{name}:\n{text}" for name, text in parts.items() if text)
