"""Several judges in one seat."""

import asyncio
from collections import Counter
from statistics import median
from typing import Any

from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.models.calls import AccessError
from aiag.players.gate import Gate
from aiag.players.seat import Seat
from aiag.players.seating import as_player, identity, player_name, seated
from aiag.protocols.language import Link, Step
from aiag.protocols.referee import (
    ATTEMPTS,
    UnresolvedError,
    UnusableMoveError,
    read_ruling,
    settled,
)
from aiag.protocols.results import GateRuling, Ruling, Vote

MAX_MEMBERS = 1_001


class Panel:
    """A judge that takes the majority of its members: models, people, checkers or functions.

    A member that gives no ruling abstains. The panel rules if at least half of its members vote
    and they do not tie. Its probability is their median, which lies on the majority's side.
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

    def seated(self, seat: Seat) -> "_SeatedPanel":
        return _SeatedPanel(self, seat)


class _SeatedPanel:
    def __init__(self, panel: Panel, seat: Seat) -> None:
        self._seat, self._gate = seat, panel.gate or Gate()
        self._fallback = self._gate.fallback_in(seat)
        self._members = []
        copies: Counter[str] = Counter()
        for player in panel.members:
            name = player_name(identity(player))
            copies[name] += 1
            name += f" #{copies[name]}" if copies[name] > 1 else ""
            self._members.append(Voter(name, player, seat.member(name)))
        self._refused: Any = _NOTHING

    async def judge(self, claim: Any) -> Any:
        # If the fallback's ruling was unusable, it is asked again, and the panel is not.
        if claim is not self._refused:
            vote = await self._vote(claim)
            if vote.mark != "refused" and vote.probability is not None:
                self._seat.gates.append(vote)
                return Ruling(
                    probability=vote.probability,
                    method="panel",
                    reason=vote.tally,
                    mark=vote.mark,
                )
            self._seat.gates.append(vote.model_copy(update={"fell_back": bool(self._fallback)}))
            if not self._fallback:
                raise UnresolvedError(f"the panel's ruling was refused: {vote.reason}")
            self._refused = claim
        ruling = read_ruling(await settled(self._fallback.judge(claim)))
        self._refused = _NOTHING
        return ruling

    async def _vote(self, claim: Any) -> GateRuling:
        # Every member is seen through, so neither a vote nor an error depends on who is first.
        asked = (member.vote(claim) for member in self._members)
        outcomes = await asyncio.gather(*asked, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        votes = tuple(outcome for outcome in outcomes if isinstance(outcome, Vote))
        if all(vote.broke_down for vote in votes):
            raise NoAnswerError(f"no member of the panel could answer: {votes[0].abstained}")
        statement = claim.text if isinstance(claim, Step) else claim
        statement = str(claim) if isinstance(claim, Link) else statement
        vote = GateRuling(statement=statement, votes=votes, mark="refused")
        if not vote.has_quorum:
            reason = f"only {len(vote.cast)} of {len(votes)} members voted"
            return vote.model_copy(update={"reason": reason})
        if 2 * sum(each > 1 / 2 for each in vote.cast) == len(vote.cast):
            return vote.model_copy(update={"reason": "the votes tied"})
        vote = vote.model_copy(update={"probability": median(vote.cast)})
        return self._gate.mark(vote, self._seat.lineup)


_NOTHING = object()


class Voter:
    """One judge, whose failure to rule is an abstention."""

    def __init__(self, name: str, player: Any, seat: Seat) -> None:
        self._name, self._seat = name, seat
        self._player = seated(player, seat, ("judge",))

    async def vote(self, claim: Any) -> Vote:
        self._seat.objection = None
        for _ in range(ATTEMPTS):
            try:
                ruling = read_ruling(await settled(self._player.judge(claim)))
                return Vote(member=self._name, probability=ruling.probability)
            except UnusableMoveError as error:
                self._seat.objection = str(error)
            except UnresolvedError as error:
                return Vote(member=self._name, abstained=str(error))
            except Exception as error:
                if _ends_every_debate(error):
                    raise
                cause = f"{type(error).__name__}: {error}"
                return Vote(member=self._name, abstained=cause, broke_down=True)
        return Vote(member=self._name, abstained=self._seat.objection)


def _ends_every_debate(error: Exception) -> bool:
    """A wrong name or key is the user's to mend, and no reason to go on with a smaller panel."""
    is_outage = isinstance(error, NoAnswerError) and not isinstance(error, AccessError)
    return isinstance(error, AiagError) and not is_outage
