"""Stands between one debate and its models: replays what is stored, and stores what is new."""

import hashlib
from functools import cached_property

from aiag.engine.asks import ASKED
from aiag.errors import AiagError, InputError
from aiag.models import LM, AccessError, Reply, Request, Usage
from aiag.runs.limits import Throttle
from aiag.runs.results import Call
from aiag.runs.store import Store, StoreError


class Recorder:
    def __init__(
        self, store: Store, throttle: Throttle, position: int, context: str | None
    ) -> None:
        self._store, self._throttle = store, throttle
        self._position, self._context = position, context
        self._asked: dict[str, int] = {}
        self.fault: Exception | None = None
        """A failure that may pass. A player can swallow it, but the debate is then not whole."""

    async def __call__(self, lm: LM, request: Request) -> Reply:
        role = ASKED.get().role or None
        question = hashlib.sha256(f"{role} {lm.name} {request.to_json()}".encode()).hexdigest()
        # Asking twice is two draws, even with one seed.
        self._asked[question] = self._asked.get(question, 0) + 1
        key = f"{question[:32]}/{self._asked[question]}"
        if key in self._stored:
            return self._stored[key]
        try:
            async with self._throttle.admit(lm.name, request):
                try:
                    return await self._pay_for(key, lm, request)
                except (AccessError, StoreError) as error:
                    self._throttle.halt(error)  # Before the slot goes to the next call.
                    raise
        except Exception as error:
            if not isinstance(error, InputError):
                self.fault = self.fault or error
            raise

    @cached_property
    def _stored(self) -> dict[str, Reply]:
        return self._store.replies(self._position)

    async def _pay_for(self, key: str, lm: LM, request: Request) -> Reply:
        def keep(key: str, reply: Reply) -> Reply:
            self._throttle.charge(lm.name, reply.usage)
            role, ask = ASKED.get().role or None, ASKED.get().id or None
            call = Call(role=role, ask=ask, model=lm.name, request=request, reply=reply)
            self._store.add_call(self._position, key, call, self._context)
            return reply

        try:
            reply = await lm.ask(request)
        except AiagError as error:
            # What a failed call spent counts, under a key that is never replayed.
            if (usage := getattr(error, "usage", Usage())).input_tokens + usage.output_tokens:
                failed = Reply(method="failed", problem=str(error), usage=usage)
                keep(f"{key}/failed/{len(self._stored)}", failed)
            raise
        return keep(key, reply)
