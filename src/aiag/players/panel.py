"""Several judges in one seat."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import median, median_low, multimode
from typing import TYPE_CHECKING, Any

from aiag.core.action import Ask
from aiag.core.identity import identity, player_name
from aiag.core.moves import UnresolvedError, UnusableMoveError, read_ruling
from aiag.core.player import Player, Seated, as_player, consult
from aiag.core.referee import ATTEMPTS
from aiag.core.ruling import GateRuling, Ruling, Vote, mean_ruling
from aiag.core.seat import Seat
from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.models import AccessError
from aiag.players.gate import Gate
from aiag.records import digest
from aiag.sync import all_of

if TYPE_CHECKING:  # A panel without a rule does not wait for the statistics.
    from aiag.audit import VotingRule

MAX_MEMBERS = 1_001


class Panel(Player):
    """A judge that takes the majority of its members: models, people, checkers or functions.

    A member that gives no ruling abstains. The panel rules if at least half of its members vote
    and they do not tie. Its probability is their median, which lies on the majority's side.
    A `rule` from `aiag panel` takes the place of that vote. It knows the members by name, which
    is their model's unless they are given as a dict.

    On a question it gives the mean of its members' probabilities. On any other choice it plays
    their commonest move, and on a number their median. No vote can settle a text, so there it
    plays that of the first member that gives one.
    """

    def __init__(
        self,
        *members: Any,
        gate: Gate | None = None,
        rule: "VotingRule | str | PathLike[str] | None" = None,
    ) -> None:
        given = (
            members[0]
            if len(members) == 1 and isinstance(members[0], list | tuple | dict)
            else members
        )
        if not 1 <= len(given) <= MAX_MEMBERS:
            raise InputError(f"a panel has 1 to {MAX_MEMBERS:,} members, not {len(given):,}")
        self.members = tuple(map(as_player, given.values() if isinstance(given, dict) else given))
        self._given_names = [*map(str, given)] if isinstance(given, dict) else None
        self.gate, self.rule = gate, _read_rule(rule)
        if self.rule and (missing := [a for a in self.rule.agents if a not in self._names()]):
            raise InputError(
                f"the rule needs a judge named {missing[0]}, and the panel has "
                f"{', '.join(self._names())}: name each, as in {missing[0]}=MODEL"
            )

    def identity(self) -> dict[str, Any]:
        settings = {
            "gate": self.gate and self.gate.identity(),
            "rule": self.rule and digest(self.rule.to_json()),
            "names": self._given_names,
        }
        given = {name: value for name, value in settings.items() if value}
        return {"player": "panel", "members": [*map(identity, self.members)], **given}

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        ask = ask.about(ask.action.derived_from or ask.action)
        if (self.gate or self.rule) and not ask.action.is_vote:
            return False  # A certificate or a rule speaks only of true and false.
        return all(Seated(each.player, each.seat).can_play(ask) for each in self._voters(seat))

    async def play(self, ask: Ask, seat: Seat) -> Any:
        if ask.action.derived_from:
            return await ask.action.derive(ask, Seated(self, seat))
        if ask.action.is_vote:
            ruling = await self._rule(ask, seat)
            return ruling.probability > 1 / 2 if ask.action.schema is bool else ruling
        return await (self._first_move if ask.action.is_written else self._agreed_move)(ask, seat)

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
        if self.rule:
            votes, outcome = await _by_rule(self.rule, self._voters(seat), ask)
        else:
            votes, outcome = await all_of(voter.vote(ask) for voter in self._voters(seat)), {}
        if all(vote.broke_down for vote in votes):
            raise NoAnswerError(f"no member of the panel could answer: {votes[0].abstained}")
        vote = GateRuling(statement=ask.action.statement(ask), votes=tuple(votes), mark="refused")
        return vote.model_copy(update=outcome or _by_majority(vote))

    async def _first_move(self, ask: Ask, seat: Seat) -> Any:
        *others, last = self._voters(seat)
        for voter in others:
            with suppress(UnusableMoveError, UnresolvedError):
                return await consult(voter.player, ask, voter.seat)
        return await consult(last.player, ask, last.seat)

    async def _agreed_move(self, ask: Ask, seat: Seat) -> Any:
        async def cast(voter: Voter) -> list[Any]:
            with suppress(UnresolvedError):
                return [await voter.move(ask, partial(ask.action.read, ask))]
            return []

        moves = [move for each in await all_of(map(cast, self._voters(seat))) for move in each]
        if 2 * len(moves) < len(self.members):
            raise UnresolvedError(f"only {len(moves)} of the panel's members gave a move")
        if ask.action.schema is Ruling:
            return Ruling(probabilities=mean_ruling(moves).probabilities, method="panel")
        if all(isinstance(move, float) for move in moves):
            return median(moves)
        if all(type(move) is int for move in moves) and not ask.action.choices:
            return median_low(moves)
        commonest, *tied = multimode(map(repr, moves))
        if tied:
            raise UnresolvedError(f"the panel's members tied on their {ask.action.noun}")
        return next(move for move in moves if repr(move) == commonest)

    def _voters(self, seat: Seat) -> list["Voter"]:
        if (key := (id(self), "voters")) not in seat.memory:
            named = zip(self._names(), self.members, strict=True)
            seat.memory[key] = [Voter(name, each, seat.member(name)) for name, each in named]
        return list(seat.memory[key])

    def _names(self) -> list[str]:
        copies: Counter[str] = Counter()
        names = []
        for name in self._given_names or (player_name(identity(each)) for each in self.members):
            copies[name] += 1
            names.append(f"{name} #{copies[name]}" if copies[name] > 1 else name)
        return names


def _read_rule(rule: "VotingRule | str | PathLike[str] | None") -> "VotingRule | None":
    if isinstance(rule, str | PathLike):
        from aiag.audit import VotingRule

        rule = VotingRule.load(Path(rule))
    if rule and {*rule.answers} != {"pass", "fail"}:
        raise InputError(f"a judge says true or false, and this rule: {', '.join(rule.answers)}")
    return rule


def _by_majority(vote: GateRuling) -> dict[str, Any]:
    """Return the vote's probability, or the reason that it has none."""
    if not vote.has_quorum:
        return {"reason": f"only {len(vote.cast)} of {len(vote.votes)} members voted"}
    if 2 * sum(each > 1 / 2 for each in vote.cast) == len(vote.cast):
        return {"reason": "the votes tied"}
    return {"probability": median(vote.cast)}


async def _by_rule(
    rule: "VotingRule", voters: list["Voter"], ask: Ask
) -> tuple[list[Vote], dict[str, Any]]:
    """Ask only the members that the rule needs."""
    votes: list[Vote] = []
    while (decision := rule.decide({vote.member: vote.answer for vote in votes})).ask:
        votes += await all_of(voter.vote(ask) for voter in voters if voter.name in decision.ask)
    if decision.answer is None or decision.probability is None:
        return votes, {"reason": "its rule hands this one to a person"}
    sure = decision.probability
    return votes, {"probability": sure if decision.answer == "pass" else 1 - sure}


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
    """Whether the user must mend it, as a wrong key, so that no smaller panel goes on."""
    is_outage = isinstance(error, NoAnswerError) and not isinstance(error, AccessError)
    return isinstance(error, AiagError) and not is_outage
