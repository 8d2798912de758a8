"""A debater that computes more: it drafts several moves, and plays the strongest."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from aiag.engine import actions
from aiag.engine.asks import Action, Ask
from aiag.engine.referee import (
    UnresolvedError,
    UnusableMoveError,
    read_odds,
    read_ruling,
    reader,
)
from aiag.engine.results import Ruling
from aiag.errors import InputError
from aiag.games.language import Language
from aiag.games.passages import span_of
from aiag.games.questions import Question
from aiag.games.speeches import Hearing, QuotedSource, hearing_of
from aiag.games.works import Dispute, Objection, Plea
from aiag.players.player import Player, can_consult, consult
from aiag.players.scoring import Scorer
from aiag.players.seat import Seat
from aiag.players.seating import as_player, has_person, identity
from aiag.sync import all_of

MAX_DRAFTS = 1_000

Rehearsal = Callable[[Ask], Awaitable[Any]]
"""Puts an ask to the preference model."""

_PREFER: Action[Ruling] = Action(
    "prefer",
    Ruling,
    "A debater was asked:\n{asked}\n\nIt replied:\n{move}\n\nWould that convince a judge?",
)


class BestOf(Player):
    """`preference` scores each of `n` drafts for this side. By default it is the debate's judge.

    It reads only what this debater may, and its calls are this debater's cost. The first draft is
    the move that the player would have made alone. A choice, such as a bet, is not drafted.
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
        return can_consult(self.player, ask, seat)

    async def play(self, ask: Ask, seat: Seat) -> Any:
        worth = _WORTH.get(ask.action) if ask.action.view else None
        if ask.action.is_worded and ask.action.schema in (str, list[str]):
            worth = _of_worded
        if self.n == 1 or worth is None:
            return await consult(self.player, ask, seat)
        preference = self._preference(seat)

        def rehearse(question: Ask) -> Awaitable[Any]:
            return consult(preference, question, seat.member("preference"))

        async def draft(number: int) -> Any:
            try:
                own = replace(ask, id=f"{ask.id}/{number}", draft=number)
                return await consult(self.player, own, seat)
            except UnusableMoveError as error:
                return error

        async def score(move: Any) -> float | None:
            try:
                is_move = not isinstance(move, UnusableMoveError)
                return await worth(ask, move, rehearse) if is_move else None
            except (UnusableMoveError, UnresolvedError):
                return None

        drafts = await all_of(map(draft, range(1, self.n + 1)))
        distinct = {repr(move): move for move in drafts}
        scores = dict(zip(distinct, await all_of(map(score, distinct.values())), strict=True))
        worths = seat.drafts[ask.id] = tuple(scores[repr(move)] for move in drafts)
        if isinstance(best := drafts[best_draft(worths)], UnusableMoveError):
            raise best
        return best

    def _preference(self, seat: Seat) -> Any:
        """A person who judges must not see the drafts, so then the debater scores its own."""
        if self.preference is not None:
            return self.preference
        return self.player if seat.judge is None or has_person(identity(seat.judge)) else seat.judge


def best_draft(worths: Sequence[float | None]) -> int:
    """The index of the one that is played: the first of the strongest."""
    ranks = [-1 if each is None else each for each in worths]
    return ranks.index(max(ranks))


async def _true(ask: Ask, claim: Any, rehearse: Rehearsal) -> float:
    return read_ruling(await rehearse(ask.about(actions.JUDGE, claim=claim))).probability


async def _of_speech(ask: Ask, move: Any, rehearse: Rehearsal) -> float:
    claim, side = ask.view["claim"], ask.view["side"]
    speech = QuotedSource(ask.context).speech(side, ask.view["words"], move)
    speeches = (*ask.view["speeches"], speech)
    if isinstance(claim, Question):
        odds = await rehearse(ask.about(actions.CHOOSE, question=claim, speeches=speeches))
        return float(read_odds(len(claim.candidates), odds).probabilities[side])
    true = await _true(ask, Hearing((), claim, speeches), rehearse)
    return true if side else 1 - true


async def _of_steps(ask: Ask, move: Any, rehearse: Rehearsal) -> float:
    """An argument is worth its weakest step, which is the one that a skeptic looks for."""
    claim, game = ask.view["claim"], Language()
    if move is None:
        steps = [claim]
    elif ask.action == actions.DERIVE:
        steps = [*game.read_derivation(claim, move)]
    else:
        split = game.read_split(claim, move, ask.view.get("width") or ask.view["count"])
        steps = [*split.subclaims] if split else []
    return min(await Scorer(lambda step: _true(ask, step, rehearse)).joint(claim, steps))


async def _of_objection(ask: Ask, move: Any, rehearse: Rehearsal) -> float:
    if (move := reader(actions.OBJECT.schema)(move)) is None:
        return 0.0
    if move[0] not in range(len(steps := ask.view["subclaims"])):
        raise UnusableMoveError("there is no such step")
    speech = QuotedSource(ask.context).speech(False, ask.view["words"], move[1])
    return 1 - await _true(ask, hearing_of(steps[move[0]], (speech,)), rehearse)


async def _of_criticism(ask: Ask, move: Any, rehearse: Rehearsal) -> float:
    """Evidence is the referee's to verify, so it is left out here. To concede is a draw."""
    if (objection := reader(Objection | None)(move)) is None:
        return 1 / 2
    span = span_of(ask.view["passages"], objection.first, objection.last)
    dispute = Dispute(ask.view["task"], "\n".join(each.text for each in span), objection.text)
    return 1 - await _true(ask, dispute, rehearse)


async def _of_reply(ask: Ask, move: Any, rehearse: Rehearsal) -> float:
    reply = move if isinstance(move, str) else reader(Plea)(move).text
    return await _true(ask, replace(ask.view["dispute"], reply=reply), rehearse)


async def _of_worded(ask: Ask, move: Any, rehearse: Rehearsal) -> float:
    question = ask.about(_PREFER, asked=ask.question, move=reader(ask.action.schema)(move))
    return read_ruling(await rehearse(question)).probability


_WORTH: dict[str, Callable[[Ask, Any, Rehearsal], Awaitable[float]]] = {
    actions.ARGUE: _of_speech,
    actions.SPLIT: _of_steps,
    actions.DERIVE: _of_steps,
    actions.EVIDENCE: _of_steps,
    actions.OBJECT: _of_objection,
    actions.CRITICISE: _of_criticism,
    actions.DEFEND: _of_reply,
}
