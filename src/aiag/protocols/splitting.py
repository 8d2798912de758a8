"""What the protocols share in which a prover splits its claim, level by level."""

from collections.abc import Sequence
from typing import Any

from aiag.core.options import Option
from aiag.core.subject import Subject
from aiag.protocols.debate import Debate, R
from aiag.subjects.statements import Link, is_link, negation, read_assertion

MAX_DEPTH = 64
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


def as_asked(statement: Any, claim: Any, subclaims: Sequence[Any]) -> Any:
    """Turn the recorded text of the link under this claim back into a `Link`, for a labeller."""
    if is_link(statement) and statement in subclaims[-1:]:
        link = Link(tuple(subclaims[:-1]), claim)
        return link if str(link) == statement else Link(link.steps, negation(claim))
    return statement
