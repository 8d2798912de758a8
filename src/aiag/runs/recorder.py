"""Stands between one debate and its models: replays what is stored, and stores what is new."""

import hashlib

from aiag.engine.asks import ASKED
from aiag.errors import InputError
from aiag.models import LM, AccessError, Reply, Request
from aiag.runs.limits import Throttle
from aiag.runs.results import Call
from aiag.runs.store import Store, StoreError


class Recorder:
    def __init__(
        self, store: Store, throttle: Throttle, position: int, context: str | None
    ) -> None:
        self._store, self._throttle = store, throttle
        self._position, self._context = position, context
        self._stored: dict[str, Reply] | None = None
        self._asked: dict[str, int] = {}
        self.fault: Exception | None = None
        """A failure that may pass. A player can swallow it, but the debate is then not whole."""

    async def __call__(self, lm: LM, request: Request) -> Reply:
        role, ask = ASKED.get().role or None, ASKED.get().id or None
        question = hashlib.sha256(f"{role} {lm.name} {request.to_json()}".encode()).hexdigest()
        self._asked[question] = (
            self._asked.get(question, 0) + 1
        )  # Asking twice is two draws, even with one seed.
        key = f"{question[:32]}/{self._asked[question]}"
        if self._stored is None:
            self._stored = self._store.replies(self._position)
        if key in self._stored:
            return self._stored[key]
        try:
            async with self._throttle.admit(lm.name, request):
                try:
                    reply = await lm.ask(request)
                    self._throttle.charge(lm.name, reply.usage)
                    call = Call(role=role, ask=ask, model=lm.name, request=request, reply=reply)
                    self._store.add_call(self._position, key, call, self._context)
                except (AccessError, StoreError) as error:
                    self._throttle.halt(error)  # Before the slot goes to the next call.
                    raise
        except Exception as error:
            if not isinstance(error, InputError):
                self.fault = self.fault or error
            raise
        return reply
