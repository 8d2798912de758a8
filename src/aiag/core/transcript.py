"""The entries of a transcript, and what each role spent on them."""

from typing import Any

from aiag.records import Anything, Record

REFEREE = "referee"


class Move(Record):
    """One entry of a transcript. An attempt that the referee refused has a `problem`."""

    role: str
    action: str
    value: Anything = None
    problem: str | None = None
    ask: str | None = None
    """The id of the ask that it answers. The referee's own entries have none."""
    played: tuple[Anything, ...] = ()
    """Holds the move as the player gave it, where the rules made something else of it."""
    view: str | None = None
    """A digest of what the player saw, once that may depend on a ruling."""
    struck: tuple[str, ...] = ()
    """Parts that the player wrote and the referee struck out."""

    def as_played(self) -> Any:
        return self.played[0] if self.played else self.value


class Cost(Record):
    """What one role spent. Input tokens count whole prompts, cached or not."""

    moves: int = 0
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    methods: tuple[str, ...] = ()
