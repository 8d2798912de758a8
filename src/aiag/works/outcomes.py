"""What running a work's code showed."""

from dataclasses import dataclass
from typing import Literal

from aiag.records import Record


class Failure(Record):
    """One expectation that the work did not meet."""

    check: str
    """The expression or test that was run."""
    actual: str
    expected: str | None = None
    """None for a test, whose code says what it expects."""
    note: str = ""
    """Tells a reader where the expectation comes from, or how it fared before the patch."""
    is_guess: bool = False
    """A player chose the expected value."""
    passed_before: bool = False
    is_conclusive: bool = False
    """No task could allow it, so it needs no judge: a syntax error, or a broken test suite."""
    line: int | None = None
    """Where in the work, or in a patched file, it went wrong, if known."""

    def __str__(self) -> str:
        if self.expected is None:
            return f"{self.check}\n{self.actual}\n{self.note}".strip()
        return (
            f"{self.check} is expected to give {self.expected}, and gave {self.actual}. {self.note}"
        )


@dataclass(frozen=True)
class Outcome:
    status: Literal["passed", "failed", "not run", "inconclusive"]
    """Inconclusive tests ran, and show nothing for or against the work."""
    record: str
    failures: tuple[Failure, ...] = ()


def failed(headline: str, failures: list[Failure]) -> Outcome:
    shown = map(str, failures[:5])
    more = [f"And {len(failures) - 5} more."] * (len(failures) > 5)
    return Outcome("failed", "\n".join([headline, *shown, *more]), tuple(failures))


def shortened(text: str, most: int) -> str:
    """Keep the start and the end of a long output, and say how much is left out."""
    if len(text := text.strip()) <= most:
        return text
    return f"{text[: most // 2]} […{len(text) - most:,} characters…] {text[-(most // 2) :]}"
