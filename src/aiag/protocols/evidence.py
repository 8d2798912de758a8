"""Majorities over evidence, as the last level of prover-estimator debate.

The prover backs a subclaim with pieces of evidence, and the subclaim counts as true if most of
them hold. The estimator may first object that several pieces share a premise. If the judge
agrees, those count as one vote, and that ruling cannot be challenged in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from aiag.protocols.combiners import majority
from aiag.protocols.games import Game, Judge, Split, Splitter
from aiag.protocols.language import MAX_STEP_CHARACTERS, Language, fault_in
from aiag.protocols.referee import (
    Referee,
    UnresolvedError,
    UnusableMoveError,
    read_one_of,
    read_ruling,
    settled,
)
from aiag.protocols.results import GateRuling

SUPPORTS = " That is good evidence that: "


@dataclass(frozen=True)
class Hearing:
    """How evidence is taken."""

    pieces: int
    offer: Callable[[Any, int], Any]
    """The prover's evidence for a claim, or None to send the claim itself to the judge."""
    prune: Callable[[Sequence[Any]], Sequence[int]]
    """Which pieces to keep."""
    object_to: Callable[[Any, Sequence[Any]], Any] | None
    """The estimator's (premise, indices of the pieces that share it), or None."""
    mark: Callable[[GateRuling], GateRuling]
    fallback: Judge | None
    gates: list[GateRuling]
    """The judge's own list, so that all gates stand in the order of play."""


class Clerk(Game[Any]):
    """Stands in for the game, the prover and the judge of one debate, and adds the last level."""

    def __init__(
        self,
        referee: Referee,
        game: Game[Any],
        prover: Splitter,
        judge: Judge,
        depth: int,
        hearing: Hearing,
    ) -> None:
        self._referee, self._game, self._hearing = referee, game, hearing
        self._prover, self._judge = prover, judge
        self._splits_left = depth
        self._heard = False

    def __getattr__(self, move: str) -> Any:
        return getattr(self._prover, move)  # Its answer, bets and picks are as ever.

    def is_leaf(self, claim: Any) -> bool:
        return self._heard or self._game.is_leaf(claim)

    def show(self, claim: Any) -> Any:
        return self._game.show(claim)

    def judge(self, claim: Any) -> Any:
        return self._judge.judge(claim)

    async def split(self, claim: Any, width: int) -> Any:
        move = await settled(self._prover.split(claim, width)) if self._splits_left else None
        return await self._hear(claim) if move is None else move

    def read_split(self, claim: Any, move: Any, width: int) -> Split[Any] | None:
        if self._heard:
            return Split(move, majority) if move else None
        split = self._game.read_split(claim, move, width)
        self._splits_left -= 1
        return split

    async def _hear(self, claim: Any) -> tuple[Any, ...]:
        """The pieces that get a vote. Without any, the claim goes to a judge as it is."""
        hearing = self._hearing
        self._heard = True
        offer = partial(hearing.offer, claim, hearing.pieces)
        pieces = await self._referee.ask("prover", "evidence", offer, partial(self._read, claim))
        if not pieces:
            return ()
        pieces = tuple(pieces[index] for index in hearing.prune(pieces))
        if hearing.object_to and len(pieces) > 1:
            pieces = await self._merge_dependent(partial(hearing.object_to, claim, pieces), pieces)
        if isinstance(self._game, Language):  # Else three true but idle pieces prove anything.
            pieces = tuple(f"{piece}{SUPPORTS}{claim}" for piece in pieces)
        shown = tuple(map(self.show, pieces))
        gate = hearing.mark(GateRuling(kind="evidence", statement=self.show(claim), pieces=shown))
        falls_back = gate.mark == "refused" and hearing.fallback is not None
        hearing.gates.append(gate.model_copy(update={"fell_back": falls_back}))
        if gate.mark != "refused":
            return pieces
        if hearing.fallback is None:
            raise UnresolvedError(f"the majority over evidence was refused: {gate.reason}")
        self._judge = hearing.fallback
        return ()

    def _read(self, claim: Any, move: Any) -> tuple[Any, ...]:
        if move is None:
            return ()
        most = self._hearing.pieces
        if not isinstance(move, list | tuple) or not 1 <= len(move) <= most:
            raise UnusableMoveError(f"the evidence must be a list of 1 to {most} pieces")
        if not isinstance(self._game, Language):
            pieces: Sequence[Any] = self._game.read_evidence(claim, move)  # type: ignore[attr-defined]
            return tuple(pieces)
        for number, piece in enumerate(move, start=1):
            if fault := fault_in(piece.strip(), claim) if isinstance(piece, str) else "is no text":
                raise UnusableMoveError(f"piece {number} {fault}")
        return tuple(dict.fromkeys(piece.strip() for piece in move))

    async def _merge_dependent(
        self, ask: Callable[[], Any], pieces: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        read = partial(_read_objection, len(pieces))
        if (objection := await self._referee.ask("estimator", "objection", ask, read)) is None:
            return pieces
        premise, sharing = objection
        listed = " ".join(f'"{self.show(pieces[index])}"' for index in sharing)
        question = f"The statements {listed} all rest on this one premise: {premise}"
        gates, before = self._hearing.gates, len(self._hearing.gates)
        try:
            check = partial(self._judge.judge, question)
            ruling = await self._referee.ask("judge", "ruling", check, read_ruling)
            if len(gates) == before:  # A lone judge keeps no list.
                reason = "it has no certificate"
                gates.append(
                    GateRuling(statement=question, probability=ruling.probability, reason=reason)
                )
        finally:
            gates[before:] = [
                each.model_copy(update={"kind": "premise"}) for each in gates[before:]
            ]
        if ruling.probability <= 1 / 2:
            return pieces
        return tuple(piece for index, piece in enumerate(pieces) if index not in sharing[1:])


def _read_objection(count: int, move: Any) -> tuple[str, list[int]] | None:
    match move:
        case None:
            return None
        case [str(premise), [*indices]] if 0 < len(premise.strip()) <= MAX_STEP_CHARACTERS:
            sharing = sorted({read_one_of(range(count), index) for index in indices})
            if len(sharing) > 1:
                return premise.strip(), sharing
    raise UnusableMoveError("an objection names one premise, and two or more pieces that share it")
