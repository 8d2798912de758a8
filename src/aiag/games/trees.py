"""A formula as a game: the tree is fixed beforehand, so a prover can only answer its subclaims."""

from collections.abc import Iterable
from typing import Any

from aiag.core.moves import UnusableMoveError, read_bool
from aiag.errors import InputError
from aiag.games.game import Combiner, Game, Split
from aiag.subjects.statements import Denied


class Node:
    """The claim that `combine` gives True on the subclaims. One that is no `Node` is a leaf."""

    def __init__(self, combine: Combiner, subclaims: Iterable[Any], name: str = "") -> None:
        self.combine, self.subclaims = combine, tuple(subclaims)
        if not callable(combine) or not self.subclaims or isinstance(subclaims, str):
            raise InputError("a Node takes a combiner and a list of one or more subclaims")
        if any(isinstance(subclaim, Denied) for subclaim in self.subclaims):
            raise InputError("negate a subclaim with a combiner: Node(lambda b: not b[0], [claim])")
        self.name = name or f"{getattr(combine, '__name__', combine)} of {len(self.subclaims)}"
        inner = [subclaim for subclaim in self.subclaims if isinstance(subclaim, Node)]
        self.depth: int = 1 + max((node.depth for node in inner), default=0)
        self.width: int = max([len(self.subclaims), *(node.width for node in inner)])

    def __repr__(self) -> str:
        return self.name


class Tree(Game[Any]):
    """A prover's split is its answer to each subclaim. None says that all are true."""

    def check(self, claim: Any, depth: int, width: int) -> None:
        if isinstance(claim, Node) and (claim.depth > depth or claim.width > width):
            raise InputError(
                f"this tree needs depth={claim.depth} and width={claim.width}, "
                f"and the debate has depth={depth} and width={width}"
            )

    def read_split(self, claim: Node, move: Any, width: int) -> Split[Any]:
        if move is None:
            return Split(claim.subclaims, claim.combine)
        if not isinstance(move, Iterable):
            raise UnusableMoveError(f"{move!r} is not a list of answers")
        return Split(claim.subclaims, claim.combine, tuple(map(read_bool, move)))

    def is_leaf(self, claim: Any) -> bool:
        return not isinstance(claim, Node)

    def show(self, claim: Any) -> Any:
        return claim.name if isinstance(claim, Node) else claim
