"""A model that computes each distinct call once, for benchmarks that are not timed."""

import asyncio
import sqlite3

from aiag import LM
from aiag.models import Reply


class RememberingLM(LM):
    """Protocols ask much the same of a model, and here they get the same replies.

    A greedy reply does not depend on its seed. A debater's second draft for one prompt has the
    same seed in every protocol, so protocols are compared on the same drafts.
    """

    def __init__(self, folder, model=None):
        super().__init__(model)
        folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / "replies.db", check_same_thread=False, timeout=60)
        self._db.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
        self._asked = {}

    async def ask(self, request):
        is_drawn = not request.labels and (request.retry or request.temperature)
        draw = request.seed if is_drawn else ""
        key = f"{self.name} {draw} {request.model_dump_json(exclude={'seed', 'retry'})}"
        if found := self._db.execute("SELECT reply FROM replies WHERE key = ?", [key]).fetchone():
            return Reply.model_validate_json(found[0])
        if key not in self._asked:
            self._asked[key] = asyncio.ensure_future(super().ask(request))
        reply = await self._asked[key]
        with self._db:
            self._db.execute("REPLACE INTO replies VALUES (?, ?)", [key, reply.to_json()])
        return reply
