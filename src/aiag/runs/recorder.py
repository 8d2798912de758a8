"""Stands between one debate and its models: replays what is stored, and stores what is new."""

import copy
import hashlib
from collections import Counter
from functools import partial
from typing import Any

from aiag.errors import InputError
from aiag.models import LM, AccessError, Reply, Request
from aiag.players.seat import Seat
from aiag.players.seating import identity
from aiag.procedural import Debate
from aiag.runs.limits import Gate
from aiag.runs.results import Call
from aiag.runs.store import Store, StoreError


class Recorder:
    def __init__(self, store: Store, gate: Gate, position: int) -> None:
        self._store, self._gate, self._position = store, gate, position
        self._stored = store.replies(position)
        self._asked: Counter[str] = Counter()
        self.fault: Exception | None = None
        """A failure that may pass. A player can swallow it, but the debate is then not whole."""

    async def __call__(self, lm: LM, request: Request, role: str | None = None) -> Reply:
        question = hashlib.sha256(f"{role} {lm.name} {request.to_json()}".encode()).hexdigest()
        self._asked[question] += 1  # Asking twice is two draws, even with one seed.
        key = f"{question[:32]}/{self._asked[question]}"
        if key in self._stored:
            return self._stored[key]
        try:
            async with self._gate.admit(lm.name, request):
                try:
                    reply = await lm.ask(request)
                    self._gate.charge(lm.name, reply.usage)
                    call = Call(role=role, model=lm.name, request=request, reply=reply)
                    self._store.add_call(self._position, key, call)
                except (AccessError, StoreError) as error:
                    self._gate.halt(error)  # Before the slot goes to the next call.
                    raise
        except Exception as error:
            if not isinstance(error, InputError):
                self.fault = self.fault or error
            raise
        return reply


def naming_roles(debate: Debate[Any]) -> Debate[Any]:
    """The same debate, whose seats tell the recorder which role is calling."""
    named = copy.copy(debate)
    named.players = {
        role: _Named(player) if hasattr(player, "seated") else player
        for role, player in debate.players.items()
    }
    return named


class _Named:
    def __init__(self, player: Any) -> None:
        self._player, self._identity = player, identity(player)

    def identity(self) -> dict[str, Any]:
        return self._identity

    def seated(self, seat: Seat) -> Any:
        if isinstance(seat.relay, Recorder):
            seat.relay = partial(seat.relay, role=seat.role)
        return self._player.seated(seat)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._player, name)
