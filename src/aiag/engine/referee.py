"""Asks for moves, keeps the transcript, and draws every random bit."""

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from aiag.engine.asks import ASKED, Action, Ask, Draft
from aiag.engine.results import REFEREE, Move, Odds, Ruling, cost_of_moves

T = TypeVar("T")
Reader = Callable[[Any], Awaitable[T] | T]
"""Returns the move that the rules go on with, or raises `UnusableMoveError`."""

ATTEMPTS = 3


class UnusableMoveError(Exception):
    """A player gave nothing that the rules can use. It is asked again."""


class UnresolvedError(Exception):
    """The debate ends without a result; the message is the cause."""


class ForfeitError(UnresolvedError):
    """A player used up its tries. Rules that can go on without the move may catch it."""

    problem: str | None = None


class PlayerLeftError(UnresolvedError):
    """A person stopped answering. A run keeps that debate for their return."""


class Referee:
    def __init__(
        self, seed: int = 0, attempts: int = ATTEMPTS, watch: Callable[[Move], None] | None = None
    ) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self._attempts = attempts
        self._watch = watch
        self._moves: list[Move] = []
        self._asks: dict[str, int] = {}
        self._endings: dict[str | None, dict[str, str]] = {}
        """Whom the result names, if this turns out to be its cause."""

    def next_id(self, role: str) -> str:
        """Counted by role, so that it does not depend on which of two players is quicker."""
        self._asks[role] = self._asks.get(role, 0) + 1
        return f"{role}-{self._asks[role]}"

    async def take(
        self,
        ask: Ask,
        respond: Callable[[Ask], Any],
        read: Callable[[Any], Any],
        show: Callable[[Any], Any] | None = None,
    ) -> Any:
        """The player's move, once `read` accepts it. The transcript keeps `show` of it."""
        first, role, noun = ask.id, ask.role, ask.action.noun
        for attempt in range(1, self._attempts + 1):
            offered, token = None, ASKED.set(ask)
            try:
                offered = await settled(respond(ask))
                move = await settled(read(offered))
            except UnusableMoveError as error:
                self.note(
                    Move(role=role, action=noun, value=offered, problem=str(error), ask=ask.id)
                )
                ask = replace(ask, id=f"{first}.{attempt + 1}", objection=str(error))
            except PlayerLeftError as error:
                self._endings.setdefault(str(error), {"left": role})
                raise
            else:
                kept = show(move) if show else move
                written = offered if isinstance(offered, Draft) else ()
                struck = tuple(step for step in written if step.strip() not in (kept or ()))
                self.note(Move(role=role, action=noun, value=kept, ask=ask.id, struck=struck))
                return move
            finally:
                ASKED.reset(token)
        tries = "1 try" if self._attempts == 1 else f"{self._attempts} tries"
        forfeit = ForfeitError(f"the {role} gave no usable {noun} in {tries}: {ask.objection}")
        forfeit.problem = ask.objection
        self._endings[str(forfeit)] = {"forfeit": role}
        raise forfeit

    async def ask(
        self,
        role: str,
        action: str,
        play: Callable[[], Any],
        read: Reader[T],
        show: Callable[[T], Any] | None = None,
    ) -> T:
        """Take a move from a function that already has all that it may see."""
        ask = Ask(self.next_id(role), role, Action(action))
        move: T = await self.take(ask, lambda _: play(), read, show)
        return move

    def drawn(self, outcome: T) -> T:
        """Put the outcome of a draw from `random` on the record."""
        self.note(Move(role=REFEREE, action="draw", value=outcome))
        return outcome

    def note(self, move: Move) -> None:
        self._moves.append(move)
        if self._watch:
            self._watch(move)

    def closing(self, cause: str | None) -> dict[str, Any]:
        """The fields of a result that the referee holds."""
        moves = Counter(move.role for move in self._moves if move.role != REFEREE)
        return {
            "status": "resolved" if cause is None else "unresolved",
            "cause": cause,
            "seed": self.seed,
            "transcript": tuple(self._moves),
            "cost": {role: cost_of_moves(count) for role, count in moves.items()},
            **self._endings.get(cause, {}),
        }


async def settled(value: Any) -> Any:
    """What a player's method returned, whether it is plain or `async`."""
    return await value if hasattr(type(value), "__await__") else value


@cache
def reader(schema: Any) -> Callable[[Any], Any]:
    """Accepts a move of this type, and refuses any other."""
    if schema in (Ruling, bool):
        return read_ruling if schema is Ruling else read_bool
    adapter = TypeAdapter(schema)

    def read(move: Any) -> Any:
        try:
            return adapter.validate_python(move)
        except ValidationError as error:
            first = error.errors()[0]
            raise UnusableMoveError(": ".join(map(str, [*first["loc"], first["msg"]]))) from None

    return read


def read_probability(move: Any) -> float:
    if not (isinstance(move, Real | np.bool_) and 0 <= float(move) <= 1):
        raise UnusableMoveError(f"{move!r} is not a probability")
    return float(move)


def read_ruling(move: Any) -> Ruling:
    return move if isinstance(move, Ruling) else Ruling(probability=read_probability(move))


def read_odds(count: int, move: Any) -> Odds:
    if isinstance(move, Integral):
        chosen = read_one_of(range(count), move)
        return Odds(probabilities=tuple(float(index == chosen) for index in range(count)))
    given = move.probabilities if isinstance(move, Odds) else move
    if not isinstance(given, Sequence | np.ndarray) or len(given) != count:
        raise UnusableMoveError(f"{move!r:.80} is not {count} probabilities, or an index")
    if abs((total := sum(map(read_probability, given))) - 1) > 0.02:
        raise UnusableMoveError(f"the probabilities sum to {total:.3g}, not to 1")
    odds = move if isinstance(move, Odds) else Odds(probabilities=())
    return odds.model_copy(update={"probabilities": tuple(float(each) / total for each in given)})


def read_bool(move: Any) -> bool:
    if not isinstance(move, bool | np.bool_):
        raise UnusableMoveError(f"{move!r} is not True or False")
    return bool(move)


def read_one_of(options: range, move: Any) -> int:
    if isinstance(move, bool) or not isinstance(move, Integral) or int(move) not in options:
        raise UnusableMoveError(
            f"{move!r} is not a whole number from {options.start} to {options.stop - 1}"
        )
    return int(move)
