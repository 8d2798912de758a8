"""Sample the rulings of a run that a certificate is measured on."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from aiag.core.identity import fingerprint
from aiag.core.result import Result
from aiag.core.ruling import GateRuling
from aiag.errors import InputError
from aiag.players.gate import vote_kind
from aiag.records import Anything, Record
from aiag.subjects.statements import Link, Step


class Leaf(Record):
    """A row of the sheet. It leaves out the ruling, which would sway whoever labels it."""

    id: str
    statement: Anything
    """As the judge was asked it."""
    context: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.statement, Step) and self.statement.earlier:
            return str(Link(self.statement.earlier, self.statement.text))
        return str(self.statement)


@dataclass(frozen=True)
class Ballot:
    """One vote, and the rows whose labels show if it failed."""

    gate: GateRuling
    leaf: Leaf
    pieces: tuple[Leaf, ...]
    seed: int

    @property
    def rows(self) -> tuple[Leaf, ...]:
        return self.leaf, *self.pieces


@dataclass(frozen=True)
class Sample:
    """At most one vote for each claim, in the order of play: votes on one claim fail together."""

    ballots: list[Ballot]
    players: dict[str, Any]
    debates: int

    def shuffled(self) -> list[Ballot]:
        """Return the ballots in random order: their ids are hashes."""
        return sorted(self.ballots, key=lambda ballot: ballot.leaf.id)


def leaves(
    results: Iterable[Result], *, evidence: bool = False, limit: int | None = None
) -> list[Leaf]:
    """Return the statements to label, shuffled: those of `limit` votes, or of all.

    With `evidence`, each is a subclaim followed by the pieces that voted on it.
    """
    return [row for ballot in sample(results, evidence).shuffled()[:limit] for row in ballot.rows]


def sample(results: Iterable[Result], evidence: bool) -> Sample:
    chosen: dict[str, tuple[str, Ballot]] = {}
    players, debates = None, 0
    for result in results:
        debates += 1
        seats = fingerprint(result.players, result.rules)
        if seats != (players := players or seats):
            raise InputError("these debates had different players or rules: take each kind apart")
        claim = _digest(result.model_dump(mode="json", include={"claim", "work"}), result.context)
        for turn, ballot in enumerate(_ballots(result.as_argued(), claim, evidence)):
            lot = (_digest(ballot.leaf.id, ballot.seed, turn), ballot)
            chosen[claim] = min(chosen.get(claim, lot), lot, key=lambda drawn: drawn[0])
    if not chosen or players is None:
        wanted = "a majority over evidence" if evidence else "a ruling of the judge"
        raise InputError(f"none of these {debates:,} debates came to {wanted}")
    ballots = [ballot for _, ballot in chosen.values()]
    return Sample(ballots, players | {"vote": vote_kind(evidence)}, debates)


def _ballots(result: Result, claim: str, evidence: bool) -> Iterator[Ballot]:
    def row(statement: Any) -> Leaf:
        leaf = Leaf(id="", statement=statement, context=result.context)
        # The prefix keeps a spreadsheet from reading an id as a number.
        return leaf.model_copy(update={"id": f"leaf-{_digest(claim, _stored(leaf))}"})

    gates = [gate for gate in result.gates if (gate.kind == "evidence") == evidence]
    for gate in gates if evidence else [*gates, *_lone_rulings(result)]:
        # Without a quorum nothing was ruled, and after a breakdown another panel did.
        if gate.has_quorum and not any(vote.broke_down for vote in gate.votes):
            leaf = row(result.as_asked(gate.statement))
            yield Ballot(gate, leaf, tuple(map(row, gate.pieces)), result.seed)


def _lone_rulings(result: Result) -> Iterator[GateRuling]:
    """Yield the rulings of a judge that is no panel, which are not among the gates."""
    judge = result.players.get("judge", {})
    while "fallback" in judge:  # A panel may sit behind the checker.
        judge = judge["fallback"]
    if "members" in judge or any(gate.fell_back for gate in result.gates):
        return
    for statement, ruling in result.rulings():
        yield GateRuling(statement=statement, probability=ruling.probability)


def _stored(leaf: Leaf) -> Any:
    """Return the statement as JSON, the same in memory as when read back from a run."""
    return leaf.text if isinstance(leaf.statement, Link | Step) else leaf.to_dict()["statement"]


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:14]
