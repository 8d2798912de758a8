"""The local back end: turns requests into programs, and has a shared engine run them."""

import asyncio
import gc
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from aiag.errors import PromptTooLongError
from aiag.models.calls import Reply, Request
from aiag.models.local.source import locate
from aiag.models.settings import Settings

REMEMBERED_CHOICES = 10_000

# Seats that differ only in how they sample share one copy of the weights, and one batch.
_schedulers: WeakValueDictionary[tuple[str, ...], Any] = WeakValueDictionary()


class LocalModel:
    def __init__(self, settings: Settings) -> None:
        source = locate(settings.model, settings.revision)  # Before the imports, which are slow.
        # PyTorch then asks Linux for huge pages, which are quicker to hand out and to read.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
        with _without_garbage_collection():
            from aiag.models.local.chat import Chat
            from aiag.models.local.checkpoint import Checkpoint
            from aiag.models.local.scheduler import Scheduler

            self._checkpoint = checkpoint = Checkpoint(settings, source)
        self._source, self._token_ceiling = source, settings.token_ceiling
        self._chat = Chat(checkpoint, settings.reasoning_effort)
        self._prompt_limit = min(settings.prompt_limit or checkpoint.context, checkpoint.context)
        key = (settings.model, *self.identity().values(), str(checkpoint.device))
        self._scheduler = _schedulers.setdefault(key, Scheduler(checkpoint))
        # A choice made without a thought involves no draw. Keeping it saves a pass, and gives
        # a repeat the same last digits, which floating point in another batch would not.
        self._choices: dict[bytes, Reply] = {}

    async def ask(self, request: Request) -> Reply:
        from aiag.models.local import programs

        prompt = self._chat.encode(request.messages)
        if len(prompt) > self._prompt_limit:
            raise PromptTooLongError(
                f"the prompt has {len(prompt):,} tokens, and {self._checkpoint.name} takes "
                f"{self._prompt_limit:,}: shorten the text, or use a model with a longer context"
            )
        context_left = self._checkpoint.context - len(prompt)
        program = programs.answer(self._chat, request, prompt, context_left, self._token_ceiling)
        question = hashlib.sha256(repr((prompt, request.labels)).encode()).digest()
        if question in self._choices:
            return self._choices[question].model_copy(deep=True)
        reply: Reply = await asyncio.wrap_future(self._scheduler.submit(program, prompt))
        if reply.probabilities and not reply.usage.output_tokens:
            if len(self._choices) >= REMEMBERED_CHOICES:
                self._choices.clear()
            return self._choices.setdefault(question, reply).model_copy(deep=True)
        return reply

    def identity(self) -> dict[str, str]:
        adapter = {"adapter": self._source.adapter.digest} if self._source.adapter else {}
        return {"revision": self._source.revision, "engine": self._checkpoint.engine, **adapter}

    def close(self) -> None:
        self._scheduler.unload()


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Importing makes a million objects that all live on, and would walk them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
