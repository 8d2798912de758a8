"""Takes each move, keeps the transcript, and draws every random bit."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from aiag.core.action import Ask, SeatedPlayer
from aiag.core.moves import ForfeitError, PlayerLeftError, UnusableMoveError
from aiag.core.replay import Replay
from aiag.core.transcript import REFEREE, Move
from aiag.records import digest
from aiag.sync import awaited

T = TypeVar("T")

ATTEMPTS = 3


class Referee:
    def __init__(
        self, seed: int, attempts: int, replay: Replay, watch: Callable[[Move], None] | None = None
    ) -> None:
        self.seed, self.replay = seed, replay
        self.random = random.Random(seed)
        self.transcript: list[Move] = []
        self.move_counts: Counter[str] = Counter()
        self._attempts, self._watch = attempts, watch
        self._ask_counts: Counter[str] = Counter()
        self._endings: dict[str | None, dict[str, str]] = {}
        """Whom the result names, if this turns out to be its cause."""

    def next_id(self, role: str) -> str:
        """Count by role, so that an id does not depend on which of two players is quicker."""
        self._ask_counts[role] += 1
        return f"{role}-{self._ask_counts[role]}"

    async def take(
        self,
        ask: Ask,
        player: SeatedPlayer,
        read: Callable[[Any], Any] | None = None,
        show: Callable[[Any], Any] | None = None,
    ) -> Any:
        """Return the player's move, once `read` accepts it. The transcript keeps `show` of it."""
        first, role, action = ask.id, ask.role, ask.action
        view = _view_digest(ask) if role != "judge" and self.move_counts["judge"] else None
        for attempt in range(1, self._attempts + 1):
            entry: dict[str, Any] = {
                "role": role,
                "action": action.noun,
                "ask": ask.id,
                "view": view,
            }
            offered = None
            try:
                stored = self._stored_move(ask)
                offered = stored.as_played() if stored else await player.play(ask)
                played, struck = action.strike(ask, offered)
                move = await awaited(read(played)) if read else action.read(ask, played)
            except UnusableMoveError as error:
                self.note(Move(**entry, value=offered, problem=str(error)))
                ask = replace(ask, id=f"{first}.{attempt + 1}", objection=str(error))
            except PlayerLeftError as error:
                self._endings.setdefault(str(error), {"left": role})
                raise
            else:
                value = show(move) if show else move
                as_played = (played,) if (read or show) and value is not played else ()
                self.note(Move(**entry, value=value, played=as_played, struck=struck))
                return move
        tries = "1 try" if self._attempts == 1 else f"{self._attempts} tries"
        problem = ask.objection
        forfeit = ForfeitError(f"the {role} gave no usable {action.noun} in {tries}: {problem}")
        forfeit.problem = problem
        self._endings[str(forfeit)] = {"forfeit": role}
        raise forfeit

    def drawn(self, outcome: T) -> T:
        """Put the outcome of a draw from `random` in the transcript, and return it."""
        self.note(Move(role=REFEREE, action="draw", value=outcome))
        return outcome

    def note(self, move: Move) -> None:
        self.transcript.append(move)
        self.move_counts[move.role] += 1
        if self._watch:
            self._watch(move)

    def result_fields(self, cause: str | None) -> dict[str, Any]:
        return {
            "status": "resolved" if cause is None else "unresolved",
            "cause": cause,
            "seed": self.seed,
            "transcript": tuple(self.transcript),
            **self._endings.get(cause, {}),
        }

    def _stored_move(self, ask: Ask) -> Move | None:
        if ask.id == self.replay.reseed_at:
            self.random.seed(f"{self.seed} {ask.id}")
        stored = self.replay.moves.get(ask.id)
        if stored is None or stored.action != ask.action.noun:
            return None
        if stored.view and stored.view != _view_digest(ask):  # Another ruling led elsewhere.
            return None
        if stored.problem:
            raise UnusableMoveError(stored.problem)
        return stored


def _view_digest(ask: Ask) -> str:
    return digest(repr(dict(ask.view)).encode(errors="replace").decode())
