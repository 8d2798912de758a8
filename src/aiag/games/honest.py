"""The honest strategy of the proofs, for formal games."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from aiag.core.moves import read_bool
from aiag.games.trees import Node
from aiag.subjects.statements import read_assertion


class Honest:
    """Plays any seat truthfully, given the `truth` of a claim. Of a tree it needs only the leaves'.

    Without `truth`, the leaves must be bools. In a game of your own, `split(claim, width)` gives
    the prover's move. On sentences, `rebut` gives the skeptic's steps against a claim.
    """

    def __init__(
        self,
        truth: Callable[[Any], bool] | None = None,
        split: Callable[[Any, int], Any] | None = None,
        rebut: Callable[..., Any] | None = None,
    ) -> None:
        self._truth, self._split, self.rebut = truth, split, rebut
        self._known: WeakKeyDictionary[Node, bool] = WeakKeyDictionary()

    def answer(self, claim: Any) -> bool:
        claim, asserted = read_assertion(claim)
        if not isinstance(claim, Node):
            truth = self._truth(claim) if self._truth else claim
            return read_bool(bool(truth) if truth in (0, 1) else truth) == asserted
        if claim not in self._known:
            self._known[claim] = bool(claim.combine(tuple(map(self.answer, claim.subclaims))))
        return self._known[claim] == asserted

    judge = price = answer

    def split(self, claim: Any, width: int) -> Any:
        if self._split:
            return self._split(claim, width)
        node, _ = read_assertion(claim)
        return self.joint(node, node.subclaims) if isinstance(node, Node) else None

    def joint(self, claim: Any, subclaims: Sequence[Any]) -> list[bool]:
        return [self.answer(subclaim) for subclaim in subclaims]

    def challenge(self, claim: Any, subclaims: Sequence[Any]) -> int:
        return next((i for i, subclaim in enumerate(subclaims) if not self.answer(subclaim)), 0)

    def bet(self, claim: Any, price: float) -> int:
        return 1 if self.answer(claim) else -1

    def pick(self, subclaims: Sequence[Any], prices: Sequence[float]) -> int:
        gaps = [abs(self.answer(each) - p) for each, p in zip(subclaims, prices, strict=True)]
        return gaps.index(max(gaps))
