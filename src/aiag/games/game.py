"""What the rules need to know about a kind of claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aiag.engine.referee import UnusableMoveError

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


@dataclass(frozen=True)
class Denied:
    """A claim that the prover says is false, as the prover and the skeptic see it."""

    claim: Any

    def __str__(self) -> str:
        return f"It is false that: {self.claim}"


def as_asserted(claim: Any, asserted: bool) -> Any:
    return claim if asserted else Denied(claim)


def read_assertion(claim: Any) -> tuple[Any, bool]:
    """The bare claim, and what is said of it."""
    return (claim.claim, False) if isinstance(claim, Denied) else (claim, True)


class Game(Generic[Claim]):
    """A kind of claim. The referee checks each split through it, so no player can bend one."""

    def check(self, claim: Claim, depth: int, width: int) -> None:
        """Raise `InputError` for a claim that a debate of this shape cannot take to its leaves."""

    def read_split(self, claim: Claim, move: Any, width: int) -> Split[Claim] | None:
        """The split that a prover's move stands for; None makes the claim a leaf.

        Raises `UnusableMoveError` for a move that the game does not allow.
        """
        raise NotImplementedError(f"{type(self).__name__} has no splits")

    def read_derivation(self, claim: Claim, move: Any) -> Sequence[Claim]:
        """The steps of a written-out argument, each of which a judge can check alone."""
        raise NotImplementedError(f"{type(self).__name__} has no derivations")

    def is_leaf(self, claim: Claim) -> bool:
        """Whether the claim goes to the judge without the prover being asked to split it."""
        return False

    def show(self, claim: Claim) -> Any:
        """The claim as a result records it."""
        return claim

    def show_split(self, split: Split[Claim] | None) -> tuple[Any, ...] | None:
        return None if split is None else tuple(map(self.show, split.subclaims))

    def show_asserted(self, claim: Claim, asserted: bool) -> Any:
        return self.show(claim) if asserted else {"denied": self.show(claim)}

    def show_claim(self, claim: Any) -> Any:
        """A claim that may be `Denied`."""
        return self.show_asserted(*read_assertion(claim))

    def show_answered(self, split: Split[Claim] | None) -> tuple[Any, ...] | None:
        """The subclaims with the prover's answers, for the protocols that hold it to them."""
        if split is None:
            return None
        return tuple(map(self.show_asserted, split.subclaims, split.asserted))
