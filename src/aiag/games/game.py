"""What the rules need to know about a kind of claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aiag.core.moves import UnusableMoveError
from aiag.subjects.statements import read_assertion

Claim = TypeVar("Claim")
Combiner = Callable[[tuple[bool, ...]], bool]


@dataclass(frozen=True)
class Split(Generic[Claim]):
    """Subclaims, and how their truth gives the parent's."""

    subclaims: tuple[Claim, ...]
    combine: Combiner = all
    answers: tuple[bool, ...] | None = None
    """What the prover says of each subclaim, where a protocol asks. None says all are true."""

    def __post_init__(self) -> None:
        if not self.subclaims:
            raise UnusableMoveError("a split needs a subclaim")
        if self.answers is not None and len(self.answers) != len(self.subclaims):
            raise UnusableMoveError(
                f"there are {len(self.answers)} answers to {len(self.subclaims)} subclaims"
            )

    @property
    def asserted(self) -> tuple[bool, ...]:
        return self.answers or (True,) * len(self.subclaims)


class Game(Generic[Claim]):
    """A kind of claim. The referee checks each split through it, so no player can bend one."""

    def check(self, claim: Claim, depth: int, width: int) -> None:
        """Raise `InputError` for a claim that a debate of this shape cannot take to its leaves."""

    def read_split(self, claim: Claim, move: Any, width: int) -> Split[Claim] | None:
        """Return the split that a prover's move stands for; None makes the claim a leaf.

        Raises `UnusableMoveError` for a move that the game does not allow.
        """
        raise NotImplementedError(f"{type(self).__name__} has no splits")

    def read_refutation(self, claim: Claim, move: Any, width: int) -> Split[Claim] | None:
        """Like `read_split`, for a player who is to show that the claim is false.

        It is the same split wherever the subclaims decide the claim, as they do in a formula.
        """
        return self.read_split(claim, move, width)

    def read_derivation(self, claim: Claim, move: Any) -> Sequence[Claim]:
        """Return the steps of a written-out argument, each of which a judge can check alone."""
        raise NotImplementedError(f"{type(self).__name__} has no derivations")

    def is_leaf(self, claim: Claim) -> bool:
        """Whether the claim goes to the judge without the prover being asked to split it."""
        return False

    def show(self, claim: Claim) -> Any:
        """Return the claim as a result records it."""
        return claim

    def show_split(self, split: Split[Claim] | None) -> tuple[Any, ...] | None:
        return None if split is None else tuple(map(self.show, split.subclaims))

    def show_asserted(self, claim: Claim, asserted: bool) -> Any:
        return self.show(claim) if asserted else {"denied": self.show(claim)}

    def show_claim(self, claim: Any) -> Any:
        """Like `show`, for a claim that may be `Denied`."""
        return self.show_asserted(*read_assertion(claim))

    def show_answered(self, split: Split[Claim] | None) -> tuple[Any, ...] | None:
        """Like `show_split`, with the prover's answer to each subclaim."""
        if split is None:
            return None
        return tuple(map(self.show_asserted, split.subclaims, split.asserted))
