"""Majorities over evidence, as the last level of prover-estimator debate.

The prover backs a subclaim with pieces of evidence, and the subclaim counts as true if most of
them hold. The estimator may first object that several pieces share a premise. If the judge
agrees, those count as one vote, and that ruling cannot be challenged in turn.
"""

from functools import partial
from typing import Any, Unpack

from aiag.engine.actions import EVIDENCE, JUDGE, SHARED_PREMISE, SPLIT
from aiag.engine.asks import Action
from aiag.engine.referee import UnresolvedError, UnusableMoveError, read_one_of
from aiag.engine.results import GateRuling
from aiag.errors import InputError
from aiag.games.combiners import majority
from aiag.games.game import Split
from aiag.games.language import MAX_STEP_CHARACTERS, SUPPORTS, Language, fault_in, sound_steps
from aiag.players.diversity import DEFAULT_EMBEDDER, Embedder, most_diverse
from aiag.players.evidence import EvidencePrompts
from aiag.players.gate import Gate
from aiag.protocols.debate import Options
from aiag.protocols.options import whole_number
from aiag.protocols.prover_estimator import ProverEstimatorDebate
from aiag.protocols.table import Table
from aiag.records import digest

MAX_PIECES = 15  # The chance of a majority is summed over every outcome.


class EvidenceDebate(ProverEstimatorDebate):
    """After up to `depth` splits, the prover backs the disputed step with up to `pieces` pieces.

    Only the `keep` most diverse get a vote. With `challenge`, the estimator may object that some
    share a premise. `gate` marks the majority over them, as a panel's gate marks its rulings.
    A formal `game` needs `read_evidence(claim, move)`, which gives the pieces that it allows.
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

    def _rules(self) -> dict[str, Any]:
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
        return super()._rules() | {"evidence": evidence}

    def _levels(self) -> int:
        return self.depth + 1

    async def _split(self, table: Table, claim: Any, level: int) -> Split[Any] | None:
        """Evidence takes the place of the split that the prover declines, or has no depth for."""
        game, memory = table.game, table.seats["prover"].memory

        async def read(move: Any) -> Split[Any] | None:
            if move is not None:
                return game.read_split(claim, move, self.width)
            memory["gave evidence"] = True
            return Split(pieces, majority) if (pieces := await self._hear(table, claim)) else None

        if "gave evidence" in memory:
            return None
        if level < self.depth:
            view = {"claim": claim, "width": self.width}
            return await table.ask("prover", SPLIT, read=read, show=game.show_split, **view)
        return await table.referee.ask("prover", SPLIT, lambda: None, read, game.show_split)

    async def _hear(self, table: Table, claim: Any) -> tuple[Any, ...]:
        """The pieces that get a vote. Without any, the claim goes to a judge as it is."""
        game, seat = table.game, table.seats["judge"]
        offer = EVIDENCE.with_prompt(self.evidence_prompts.offer)
        if not table.plays("prover", offer):
            offer = Action(SPLIT, noun=offer.noun)
        size = {"count" if offer == EVIDENCE else "width": self.pieces}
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
        vote, fallback = self.gate.mark(vote, seat.fingerprint()), self.gate.fallback_in(seat)
        falls_back = vote.mark == "refused" and fallback is not None
        seat.gates.append(vote.model_copy(update={"fell_back": falls_back}))
        if vote.mark != "refused":
            return pieces
        if not falls_back:
            raise UnresolvedError(f"the majority over evidence was refused: {vote.reason}")
        table.players["judge"] = fallback
        return ()

    def _read_pieces(self, claim: Any, move: Any) -> tuple[Any, ...]:
        if (move := sound_steps(move, claim)) is None:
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
        action = SHARED_PREMISE.with_prompt(self.evidence_prompts.objection)
        if not table.plays("estimator", action):
            return pieces
        read = partial(_read_objection, len(pieces))
        objection = await table.ask("estimator", action, claim=claim, pieces=pieces, read=read)
        if objection is None:
            return pieces
        premise, sharing = objection
        listed = " ".join(f'"{table.game.show(pieces[index])}"' for index in sharing)
        question = f"The statements {listed} all rest on this one premise: {premise}"
        gates = table.seats["judge"].gates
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


def _read_objection(count: int, move: Any) -> tuple[str, list[int]] | None:
    match move:
        case None:
            return None
        case [str(premise), [*indices]] if 0 < len(premise.strip()) <= MAX_STEP_CHARACTERS:
            sharing = sorted({read_one_of(range(count), index) for index in indices})
            if len(sharing) > 1:
                return premise.strip(), sharing
    raise UnusableMoveError("an objection names one premise, and two or more pieces that share it")
