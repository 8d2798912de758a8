"""Prover-estimator debate that ends in a majority over evidence, as users call it."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from aiag.errors import InputError
from aiag.players.diversity import DEFAULT_EMBEDDER, Embedder, most_diverse
from aiag.players.evidence import EvidencePrompts, objecting, offering
from aiag.players.gate import Gate
from aiag.procedural.debate import Options, Table, whole_number
from aiag.procedural.prover_estimator import ProverEstimatorDebate
from aiag.protocols import prover_estimator
from aiag.protocols.evidence import Clerk, Hearing
from aiag.protocols.language import Language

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
            "prompts": hashlib.sha256(self.evidence_prompts.to_json().encode()).hexdigest()[:16],
            "gate": self.gate.identity(),
        }
        return super()._rules() | {"evidence": evidence}

    async def _play(self, table: Table) -> prover_estimator.ProverEstimatorResult:
        def seat(role: str) -> tuple[Any, ...]:
            return self.players[role], table.players[role], table.seats[role], self.evidence_prompts

        def prune(pieces: Sequence[Any]) -> list[int]:
            texts = [str(table.game.show(piece)) for piece in pieces]
            return most_diverse(texts, self.keep, self.embedder)

        bench, players = table.seats["judge"], table.players
        hearing = Hearing(
            pieces=self.pieces,
            offer=offering(*seat("prover")),
            prune=prune,
            object_to=objecting(*seat("estimator")) if self.challenge else None,
            mark=partial(self.gate.mark, lineup=bench.lineup),
            fallback=self.gate.fallback_in(bench),
            gates=bench.gates,
        )
        clerk = Clerk(
            table.referee, table.game, players["prover"], players["judge"], self.depth, hearing
        )
        return await prover_estimator.play(
            table.referee,
            clerk,
            table.claim,
            prover=clerk,
            estimator=players["estimator"],
            judge=clerk,
            depth=self.depth + 1,
            width=self.width,
            ratio=1 / self.stability,
        )
