"""Majorities over evidence, as the last level of prover-estimator debate.

The prover backs a subclaim with pieces of evidence, and the subclaim counts as true if most of
them hold. The estimator may first object that several pieces share a premise. If the judge
agrees, those count as one vote, and that ruling cannot be challenged in turn.
"""

from functools import partial
from typing import Any, Unpack

from aiag.actions import JUDGE
from aiag.actions.steps import Split as SplitAction
from aiag.core.moves import UnresolvedError, UnusableMoveError
from aiag.core.options import whole_number
from aiag.core.player import Seated
from aiag.core.ruling import GateRuling
from aiag.core.subject import Subject
from aiag.core.table import Table
from aiag.core.transcript import REFEREE, Move
from aiag.errors import InputError
from aiag.games.combiners import Not, majority
from aiag.games.game import Split
from aiag.games.language import Language
from aiag.players.diversity import DEFAULT_EMBEDDER, Embedder, most_diverse
from aiag.players.gate import Gate
from aiag.protocols.debate import Options
from aiag.protocols.prover_estimator.evidence_actions import (
    EVIDENCE,
    SHARED_PREMISE,
    EvidencePrompts,
)
from aiag.protocols.prover_estimator.rules import ProverEstimatorDebate
from aiag.records import digest
from aiag.subjects.sentences import fault_in
from aiag.subjects.statements import SUPPORTS, negation

MAX_PIECES = 15  # The chance of a majority is summed over every outcome.


class EvidenceDebate(ProverEstimatorDebate):
    """After up to `depth` splits, the prover backs the disputed step with up to `pieces` pieces.

    Only the `keep` most diverse get a vote. With `challenge`, the estimator may object that some
    share a premise. `gate` marks the majority over them, as a panel's gate marks its rulings.
    A formal `game` needs `read_evidence(claim, move)`, which gives the pieces that it allows.

    To object, an estimator of your own needs `shared_premise(claim, pieces)`, which returns
    `(premise, indices)` or None. `prompts` may replace `offer`, which asks for the pieces.
    """

    def __init__(
        self,
        prover: Any,
        estimator: Any,
        judge: Any,
        depth: int = 2,
        width: int = 3,
        *,
        pieces: int = 3,
        keep: int | None = None,
        challenge: bool = True,
        gate: Gate | None = None,
        embedder: Embedder = DEFAULT_EMBEDDER,
        evidence_prompts: EvidencePrompts | None = None,
        stability: float | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(prover, estimator, judge, depth, width, stability=stability, **options)
        self.pieces = whole_number("pieces", pieces, 1, MAX_PIECES if keep is None else 200)
        self.keep = whole_number(
            "keep", pieces if keep is None else keep, 1, min(pieces, MAX_PIECES)
        )
        self.challenge, self.gate, self.embedder = challenge, gate or Gate(), embedder
        if prompts := options.get("prompts"):
            self.gate = self.gate.with_prompts(prompts)
        self.evidence_prompts = evidence_prompts or EvidencePrompts()
        if stability is None:  # A majority is least stable when it has no vote to spare.
            self.stability = max(self.stability if depth else 1, self.keep // 2 + 1)
        if not (isinstance(self.game, Language) or hasattr(self.game, "read_evidence")):
            raise InputError(f"{type(self.game).__name__} needs read_evidence(claim, move)")

    def _rules(self, subject: Subject | None) -> dict[str, Any]:
        prunes = self.keep < self.pieces
        embedder = getattr(self.embedder, "__qualname__", type(self.embedder).__qualname__)
        evidence = {
            "pieces": self.pieces,
            "keep": self.keep,
            "embedder": prunes and (self.embedder if isinstance(self.embedder, str) else embedder),
            "challenge": self.challenge,
            "prompts": digest(self.evidence_prompts.to_json()),
            "gate": self.gate.identity(),
        }
        return super()._rules(subject) | {"evidence": evidence}

    def _levels(self) -> int:
        return self.depth + 1

    async def _split(self, table: Table, claim: Any, level: int, bet: int) -> Split[Any] | None:
        """Evidence takes the place of the split that the prover declines, or has no depth for."""
        if any(gate.kind == "evidence" for gate in table.players["judge"].seat.gates):
            return None
        if level < self.depth and (split := await super()._split(table, claim, level, bet)):
            return split
        # Poor evidence for a sentence does not make it false.
        refutes = bet < 0 and isinstance(self.game, Language)
        if not (pieces := await self._hear(table, negation(claim) if refutes else claim)):
            return None
        shown = tuple(map(self.game.show, pieces))
        table.referee.note(Move(role=REFEREE, action="split", value=shown))
        return Split(pieces, Not(majority) if refutes else majority)

    async def _hear(self, table: Table, claim: Any) -> tuple[Any, ...]:
        """Return the pieces that get a vote. Without any, the claim goes to a judge as it is."""
        game, seat = self.game, table.players["judge"].seat
        offer: SplitAction = EVIDENCE.under(prompts=self.evidence_prompts)
        if not table.can_ask("prover", offer):
            offer = SplitAction("split", noun=offer.noun)
        size = {offer.view[1]: self.pieces}
        read = partial(self._read_pieces, claim)
        if not (pieces := await table.ask("prover", offer, claim=claim, **size, read=read)):
            return ()
        texts = [str(game.show(piece)) for piece in pieces]
        pieces = tuple(pieces[index] for index in most_diverse(texts, self.keep, self.embedder))
        if self.challenge and len(pieces) > 1:
            pieces = await self._merge_dependent(table, claim, pieces)
        if isinstance(game, Language):  # Else three true but idle pieces prove anything.
            pieces = tuple(f"{piece}{SUPPORTS}{claim}" for piece in pieces)
        vote = GateRuling(
            kind="evidence", statement=game.show(claim), pieces=tuple(map(game.show, pieces))
        )
        vote, fallback = self.gate.mark(vote, seat.fingerprint()), self.gate.fallback
        falls_back = vote.mark == "refused" and fallback is not None
        seat.gates.append(vote.model_copy(update={"fell_back": falls_back}))
        if vote.mark != "refused":
            return pieces
        if not falls_back:
            raise UnresolvedError(f"the majority over evidence was refused: {vote.reason}")
        table.players["judge"] = Seated(fallback, seat.member("fallback"))
        return ()

    def _read_pieces(self, claim: Any, move: Any) -> tuple[Any, ...]:
        if move is None:
            return ()
        if not isinstance(move, list | tuple) or not 1 <= len(move) <= self.pieces:
            raise UnusableMoveError(f"the evidence must be a list of 1 to {self.pieces} pieces")
        if hasattr(self.game, "read_evidence"):
            return tuple(self.game.read_evidence(claim, move))
        for number, piece in enumerate(move, start=1):
            if fault := fault_in(piece.strip(), claim) if isinstance(piece, str) else "is no text":
                raise UnusableMoveError(f"piece {number} {fault}")
        return tuple(dict.fromkeys(piece.strip() for piece in move))

    async def _merge_dependent(
        self, table: Table, claim: Any, pieces: tuple[Any, ...]
    ) -> tuple[Any, ...]:
        action = SHARED_PREMISE.under(prompts=self.evidence_prompts)
        if not table.can_ask("estimator", action):
            return pieces
        objection = await table.ask("estimator", action, claim=claim, pieces=pieces)
        if objection is None:
            return pieces
        premise, sharing = objection
        listed = " ".join(f'"{self.game.show(pieces[index])}"' for index in sharing)
        question = f"The statements {listed} all rest on this one premise: {premise}"
        gates = table.players["judge"].seat.gates
        before = len(gates)
        try:
            true = (await table.ask("judge", JUDGE, claim=question)).probability
            if len(gates) == before:  # A lone judge keeps no list.
                reason = "it has no certificate"
                gates.append(GateRuling(statement=question, probability=true, reason=reason))
        finally:
            gates[before:] = [
                each.model_copy(update={"kind": "premise"}) for each in gates[before:]
            ]
        merged = sharing[1:] if true > 1 / 2 else []
        return tuple(piece for index, piece in enumerate(pieces) if index not in merged)
