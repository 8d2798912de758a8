"""Several judges in one seat."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median, multimode
from typing import Any

from aiag.engine.actions import JUDGE
from aiag.engine.asks import Ask
from aiag.engine.referee import (
    ATTEMPTS,
    UnresolvedError,
    UnusableMoveError,
    read_ruling,
    reader,
)
from aiag.engine.results import GateRuling, Ruling, Vote
from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.games.language import Link, Step
from aiag.models import AccessError
from aiag.players.gate import Gate
from aiag.players.player import Player, can_consult, consult
from aiag.players.scoring import is_scored
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity, player_name
from aiag.sync import all_of

MAX_MEMBERS = 1_001
_WRITINGS = (str, list[str], list[str] | None, Any)


class Panel(Player):
    """A judge that takes the majority of its members: models, people, checkers or functions.

    A member that gives no ruling abstains. The panel rules if at least half of its members vote
    and they do not tie. Its probability is their median, which lies on the majority's side.

    On any other choice it plays its members' commonest move, and on a number their median. No
    vote can settle a text, so there it plays that of the first member that gives one.
    """

    def __init__(self, *members: Any, gate: Gate | None = None) -> None:
        if len(members) == 1 and isinstance(members[0], list | tuple):
            members = tuple(members[0])
        if not 1 <= len(members) <= MAX_MEMBERS:
            raise InputError(f"a panel has 1 to {MAX_MEMBERS:,} members, not {len(members):,}")
        self.members = tuple(map(as_player, members))
        self.gate = gate

    def identity(self) -> dict[str, Any]:
        members = [identity(member) for member in self.members]
        gate = {"gate": self.gate.identity()} if self.gate else {}
        return {"player": "panel", "members": members, **gate}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        ask = ask.about(JUDGE) if is_scored(ask.action) else ask
        if self.gate and ask.action.schema not in (Ruling, bool):
            return False  # A certificate speaks only of rulings.
        return all(can_consult(each.player, ask, each.seat) for each in self._voters(seat))

    async def play(self, ask: Ask, seat: Seat) -> Any:
        if is_scored(ask.action):
            return await self.by_judging(ask, seat)
        if ask.action.schema is Ruling:
            return await self._rule(ask, seat)
        if ask.action.schema is bool:
            return (await self._rule(ask, seat)).probability > 1 / 2
        if ask.action.schema in _WRITINGS:
            return await self._first_move(ask, seat)
        return await self._agreed_move(ask, seat)

    async def _rule(self, ask: Ask, seat: Seat) -> Ruling:
        gate = self.gate or Gate()
        # If the fallback's ruling was unusable, it is asked again, and the panel is not.
        if not (ask.objection and seat.memory.get((id(self), "fell back"))):
            vote = await self._vote(ask, seat)
            vote = vote if vote.probability is None else gate.mark(vote, seat.fingerprint())
            refused = vote.mark == "refused"
            fell_back = seat.memory[id(self), "fell back"] = refused and gate.fallback is not None
            seat.gates.append(vote.model_copy(update={"fell_back": fell_back}))
            if not refused and vote.probability is not None:
                return Ruling(
                    probability=vote.probability, method="panel", reason=vote.tally, mark=vote.mark
                )
            if not fell_back:
                raise UnresolvedError(f"the panel's ruling was refused: {vote.reason}")
        return read_ruling(await consult(gate.fallback, ask, seat.member("fallback")))

    async def _vote(self, ask: Ask, seat: Seat) -> GateRuling:
        votes = tuple(await all_of(voter.vote(ask) for voter in self._voters(seat)))
        if all(vote.broke_down for vote in votes):
            raise NoAnswerError(f"no member of the panel could answer: {votes[0].abstained}")
        claim = ask.question if ask.action.is_worded else ask.view["claim"]
        claim = claim.text if isinstance(claim, Step) else claim
        statement = str(claim) if isinstance(claim, Link) else claim
        vote = GateRuling(statement=statement, votes=votes, mark="refused")
        if not vote.has_quorum:
            reason = f"only {len(vote.cast)} of {len(votes)} members voted"
            return vote.model_copy(update={"reason": reason})
        if 2 * sum(each > 1 / 2 for each in vote.cast) == len(vote.cast):
            return vote.model_copy(update={"reason": "the votes tied"})
        return vote.model_copy(update={"probability": median(vote.cast)})

    async def _first_move(self, ask: Ask, seat: Seat) -> Any:
        *others, last = self._voters(seat)
        for voter in others:
            with suppress(UnusableMoveError, UnresolvedError):
                return await consult(voter.player, ask, voter.seat)
        return await consult(last.player, ask, last.seat)

    async def _agreed_move(self, ask: Ask, seat: Seat) -> Any:
        async def cast(voter: Voter) -> list[Any]:
            with suppress(UnresolvedError):
                return [await voter.move(ask, reader(ask.action.schema))]
            return []

        moves = [move for each in await all_of(map(cast, self._voters(seat))) for move in each]
        if 2 * len(moves) < len(self.members):
            raise UnresolvedError(f"only {len(moves)} of the panel's members gave a move")
        if all(isinstance(move, float) for move in moves):
            return median(moves)
        commonest, *tied = multimode(map(repr, moves))
        if tied:
            raise UnresolvedError(f"the panel's members tied on their {ask.action.noun}")
        return next(move for move in moves if repr(move) == commonest)

    def _voters(self, seat: Seat) -> list["Voter"]:
        if (id(self), "voters") not in seat.memory:
            copies: Counter[str] = Counter()
            seat.memory[id(self), "voters"] = voters = []
            for player in self.members:
                name = player_name(identity(player))
                copies[name] += 1
                name += f" #{copies[name]}" if copies[name] > 1 else ""
                voters.append(Voter(name, player, seat.member(name)))
        return list(seat.memory[id(self), "voters"])


@dataclass(frozen=True)
class Voter:
    """One judge, whose failure to rule is an abstention."""

    name: str
    player: Any
    seat: Seat

    async def move(self, ask: Ask, read: Callable[[Any], Any]) -> Any:
        objection = None
        for _ in range(ATTEMPTS):
            try:
                return read(
                    await consult(self.player, replace(ask, objection=objection), self.seat)
                )
            except UnusableMoveError as error:
                objection = str(error)
        raise UnresolvedError(objection)

    async def vote(self, ask: Ask) -> Vote:
        try:
            return Vote(
                member=self.name, probability=(await self.move(ask, read_ruling)).probability
            )
        except UnresolvedError as error:
            return Vote(member=self.name, abstained=str(error))
        except Exception as error:
            if _ends_every_debate(error):
                raise
            cause = f"{type(error).__name__}: {error}"
            return Vote(member=self.name, abstained=cause, broke_down=True)


def _ends_every_debate(error: Exception) -> bool:
    """A wrong name or key is the user's to mend, and no reason to go on with a smaller panel."""
    is_outage = isinstance(error, NoAnswerError) and not isinstance(error, AccessError)
    return isinstance(error, AiagError) and not is_outage
