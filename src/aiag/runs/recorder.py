"""Pay for a debate's new model calls, within the run's limits, and store each."""

from collections.abc import Callable, Sequence

from aiag.core.replay import Asked, Replay, by_ask, call_key
from aiag.errors import AiagError, InputError
from aiag.models import LM, AccessError, NoReplyError, Reply, Request, Usage
from aiag.runs.claims import Claim
from aiag.runs.folder import Run
from aiag.runs.limits import Throttle
from aiag.runs.results import NO_REPLY, Call
from aiag.runs.store import Store, StoreError


class Recorder:
    def __init__(
        self,
        store: Store,
        throttle: Throttle,
        position: int,
        claim: Claim,
        side_of: Callable[[Asked], int | None],
        others: Sequence[Run] = (),
    ) -> None:
        self._store, self._throttle, self._side_of = store, throttle, side_of
        self._position, self._context = position, claim.context
        self.replay = Replay(by_ask(claim.replayed_moves), store.replies(position), self._pay)
        self._shared = {
            call_key(call.role, call.model, call.request): call
            for run in others
            for call in run.calls(claim.id or "")
            if call.reply.method not in (NO_REPLY, "failed")
        }
        self.transient_error: Exception | None = None
        """A player can swallow one, but the debate is then not whole, and is tried again."""

    async def _pay(self, lm: LM, request: Request, ask: Asked) -> Reply:
        if self._shared and (call := self._shared.get(key := call_key(ask.role, lm.name, request))):
            call = call.model_copy(update={"ask": ask.id})
            self._store.add_call(self._position, key, call, self._context, is_paid=False)
            return call.reply
        try:
            async with self._throttle.admit(lm.name, request):
                try:
                    return await self._call(lm, request, ask)
                except (AccessError, StoreError) as error:
                    self._throttle.halt(error)  # Before the slot goes to the next call.
                    raise
        except Exception as error:
            if not isinstance(error, InputError):
                self.transient_error = self.transient_error or error
            raise

    async def _call(self, lm: LM, request: Request, ask: Asked) -> Reply:
        def keep(key: str, reply: Reply) -> Reply:
            self._throttle.charge(lm.name, reply.usage)
            call = Call(role=ask.role, ask=ask.id, model=lm.name, request=request, reply=reply)
            self._store.add_call(self._position, key, call, self._context)
            return reply

        key = call_key(ask.role, lm.name, request)
        try:
            reply = await lm.ask(request)
        except AiagError as error:
            # What a failed call spent counts, under a key that is never replayed. The key ends
            # with the side that the player had, so that a report can tell who stalls.
            usage = getattr(error, "usage", Usage())
            kind = NO_REPLY if isinstance(error, NoReplyError) else "failed"
            if kind == NO_REPLY or usage.input_tokens + usage.output_tokens:
                failed = Reply(method=kind, problem=str(error), usage=usage)
                count = len(self._store.replies(self._position))
                keep(f"{key}/{kind}/{count}/side {self._side_of(ask)}", failed)
            raise
        return keep(key, reply)
