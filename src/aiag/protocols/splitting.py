"""What the protocols share in which a prover splits its claim, level by level."""

from collections.abc import Sequence
from typing import Any

from aiag.core.options import Option
from aiag.core.ruling import Ruling
from aiag.core.subject import Subject
from aiag.protocols.debate import Debate, R
from aiag.subjects.statements import Link, is_link, read_assertion

MAX_DEPTH = 64
CONCEDED = "The argument stands.", "The skeptic challenged no step, so none was checked."
STABILITY = Option[float](
    lambda debate: debate.width + 1,  # That of the AND of the steps and their link.
    "How far a split may magnify errors. No split exceeds the default, width + 1.",
    least=1,
)


class SplittingDebate(Debate[R]):
    """A debate that splits its claim at most `depth` times, into up to `width` steps."""

    depth = Option(2, "Levels of splitting.", least=0, most=MAX_DEPTH)
    width = Option(3, "Most steps in a split.", least=1, most=10_000)

    def check(self, claim: Any, context: str | None = None, **inputs: Any) -> Subject:
        subject = super().check(claim, context, **inputs)
        self.game.check(read_assertion(subject.claim)[0], self.depth, self.width)
        return subject


def argument_summary(stands: bool | None, ruling: Ruling, leaf: object) -> tuple[str, str]:
    ruled = ruling.in_words("the disputed link" if is_link(leaf) else "the disputed step")
    if stands:
        meaning = "That supports the claim only as far as the skeptic could find flaws."
        return "The argument stands.", f"{ruled} {meaning}"
    meaning = "That refutes this argument; it does not prove the claim false."
    return "The argument fails.", f"{ruled} {meaning}"


def as_asked(statement: Any, claim: Any, subclaims: Sequence[Any]) -> Any:
    """Turn the recorded text of the link under this claim back into a `Link`, for a labeller."""
    if is_link(statement) and statement in subclaims[-1:]:
        return Link(tuple(subclaims[:-1]), claim)
    return statement
