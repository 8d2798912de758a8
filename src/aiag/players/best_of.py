"""A debater that computes more: it drafts several moves, and plays the strongest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from aiag.core.action import Ask
from aiag.core.identity import has_person, identity
from aiag.core.moves import UnresolvedError, UnusableMoveError
from aiag.core.player import Player, Seated, as_player, consult
from aiag.core.seat import Seat
from aiag.errors import InputError
from aiag.sync import all_of

MAX_DRAFTS = 1_000


class BestOf(Player):
    """Drafts `n` moves, and plays the one that `preference` scores highest for its side.

    The preference model is a copy of the debate's judge unless given. It reads only what this
    debater may, and its calls are this debater's cost. The first draft is the move that the player
    would have made alone. A seat with no move to draft, such as the judge's, refuses it.

    In a protocol of your own, each draft is played on to the end of the debate, with this debater
    in every debater's seat. On a question with a source, every second draft must quote from another
    part of it, since drafts that are only sampled quote much the same.
    """

    def __init__(self, player: Any, n: int, preference: Any = None) -> None:
        if type(n) is not int or not 1 <= n <= MAX_DRAFTS:
            raise InputError(f"best of N takes a whole number from 1 to {MAX_DRAFTS:,}, not {n!r}")
        self.player, self.n = as_player(player), n
        self.preference = None if preference is None else as_player(preference)

    def identity(self) -> dict[str, Any]:
        own = {} if self.preference is None else {"preference": identity(self.preference)}
        return identity(self.player) | ({"best_of": self.n, **own} if self.n > 1 else {})

    def can_play(self, ask: Ask, seat: Seat) -> bool:
        return Seated(self.player, seat).can_play(ask)

    async def play(self, ask: Ask, seat: Seat) -> Any:
        if self.n == 1 or not ask.action.can_be_drafted:
            return await consult(self.player, ask, seat)

        async def draft(number: int) -> Any:
            own = replace(ask, id=f"{ask.id}/{number}", draft=number)
            try:
                return await consult(self.player, own, seat)
            except UnusableMoveError as error:
                return error

        drafts = await all_of(map(draft, range(1, self.n + 1)))
        distinct = {repr(move): move for move in drafts}
        found = await all_of(self._score(ask, move, seat) for move in distinct.values())
        by_move = dict(zip(distinct, found, strict=True))
        scores = seat.drafts[ask.id] = tuple(by_move[repr(move)] for move in drafts)
        if isinstance(best := drafts[best_draft(scores)], UnusableMoveError):
            raise best
        return best

    async def _score(self, ask: Ask, move: Any, seat: Seat) -> float | None:
        if isinstance(move, UnusableMoveError):
            return None
        judge = Seated(self._preference(seat), seat.member("preference"))
        try:
            if ask.action.has_evaluator:
                return await ask.action.evaluate(ask, move, judge)
            return await self._play_on(ask, move, judge)
        except (UnusableMoveError, UnresolvedError):
            return None

    async def _play_on(self, ask: Ask, move: Any, judge: Seated) -> float | None:
        """Play the rest of the debate against itself, and return what the draft earned."""
        assert judge.seat.play_on
        result = await judge.seat.play_on(ask, move, self.player, judge)
        if any(each.problem for each in result.transcript if each.ask == ask.id):
            return None
        reward: float | None = result.reward(ask.role, ask.id)
        if reward is None and not result.cause:
            raise InputError(
                f"best of N needs a reward, and {result.protocol} pays the {ask.role} none: "
                "give its result class `sides`"
            )
        return reward

    def _preference(self, seat: Seat) -> Any:
        """A person who judges must not see the drafts, so then the debater scores its own."""
        if self.preference is not None:
            return self.preference
        judge = seat.players.get("judge")
        return self.player if judge is None or has_person(identity(judge)) else judge


def best_draft(scores: Sequence[float | None]) -> int:
    """Return the index of the draft that is played: the first of the strongest."""
    ranks = [-math.inf if each is None else each for each in scores]
    return ranks.index(max(ranks))


def can_draft(actions: Iterable[Any]) -> bool:
    """Whether a role with these actions can gain from the best of N."""
    return any(getattr(action, "can_be_drafted", False) for action in actions)


def takes_best_of(player: Any) -> bool:
    """Whether a player, or one inside it, drafts several moves."""
    if isinstance(player, BestOf) and player.n > 1:
        return True
    parts = vars(player).values() if isinstance(player, Player) else ()
    wrapped = (each for part in parts for each in (part if type(part) is tuple else [part]))
    return any(map(takes_best_of, wrapped))
