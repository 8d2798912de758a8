"""One handle on any language model."""

import random
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any

from aiag.errors import InputError, NoAnswerError, require_extra
from aiag.models.calls import Backend, Choice, NoReplyError, Prompt, Reply, Request, Usage
from aiag.models.settings import DEFAULT_MODEL, Settings
from aiag.models.text import is_utf8
from aiag.records import validated
from aiag.registry import BACKENDS, service_of
from aiag.sync import run_sync


class LM:
    """A Hugging Face id, a folder, or a back end's `PREFIX:NAME`, opened on first use.

    The keyword arguments are the fields of `Settings`. Replies are never cached: two calls
    are two draws.
    """

    def __init__(self, model: str | PathLike[str] | None = None, **settings: Any) -> None:
        name = DEFAULT_MODEL if model is None else str(model)
        self.settings = validated(Settings, {"model": name, **settings})

    @property
    def name(self) -> str:
        return self.settings.model

    def choose(self, prompt: Prompt, labels: Sequence[str], *, seed: int | None = None) -> Choice:
        """The model's own probability of answering with each label, summing to 1."""
        return run_sync(self.achoose(prompt, labels, seed=seed))

    async def achoose(
        self, prompt: Prompt, labels: Sequence[str], *, seed: int | None = None
    ) -> Choice:
        if isinstance(labels, str) or not labels:
            raise InputError('labels must be a list, such as ["Yes", "No"]')
        reply = await self.ask(self.request(prompt, labels=labels, seed=seed))
        if reply.probabilities is None:
            raise NoAnswerError(f"{self.name} chose no label: {reply.problem}")
        return Choice(reply.probabilities, reply.method)

    def write(self, prompt: Prompt, **options: Any) -> Reply:
        """Generate text. The options are those of `request`; check the reply's `problem`."""
        return run_sync(self.awrite(prompt, **options))

    async def awrite(self, prompt: Prompt, **options: Any) -> Reply:
        try:
            return await self.ask(self.request(prompt, **options))
        except NoReplyError as error:
            usage = getattr(error, "usage", Usage())
            return Reply(method="failed", problem=str(error), usage=usage)

    def request(
        self,
        prompt: Prompt,
        *,
        labels: Sequence[str] = (),
        schema: Mapping[str, Any] | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        seed: int | None = None,
        retry: bool = False,
    ) -> Request:
        """Build a request, with this model's settings where an option is left out."""
        if len(set(labels)) < len(labels) or not all(str(label).strip() for label in labels):
            raise InputError("labels must be distinct and not blank")
        if not prompt:
            raise InputError("the prompt is empty")
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        fields = {
            "messages": messages,
            "labels": labels,
            "json_schema": schema,
            "temperature": self.settings.temperature if temperature is None else temperature,
            "max_tokens": self.settings.max_tokens if max_tokens is None else max_tokens,
            "seed": random.SystemRandom().getrandbits(31) if seed is None else seed,
            "retry": retry,
        }
        request = validated(Request, fields)
        if not is_utf8("".join([*request.labels, *(m.content for m in request.messages)])):
            raise InputError("the prompt is not valid UTF-8")
        return request

    async def ask(self, request: Request) -> Reply:
        """Send a request to the back end. Every call comes through here."""
        return await self._backend.ask(request)

    def identity(self) -> dict[str, Any]:
        """Return all that decides this model's answers, and no secret. Loads no weights."""
        identity = self.settings.model_dump(include={"model", "temperature", "max_tokens"})
        if effort := self.settings.reasoning_effort:
            identity["reasoning_effort"] = effort
        return identity | self._backend.identity()

    def close(self) -> None:
        """Free the weights or the connections. A later call opens them again."""
        if backend := self.__dict__.pop("_backend", None):
            backend.close()

    @cached_property
    def _backend(self) -> Backend:
        if service := service_of(self.name):
            backend: Backend = BACKENDS.load(service)(self.settings)
            return backend
        if self.settings.base_url:
            raise InputError(f"base_url is for served models: name this one 'openai:{self.name}'")
        require_extra("local", "A local model", "torch", "transformers", "llguidance")
        from aiag.models.local import LocalModel

        return LocalModel(self.settings)

    def __getstate__(self) -> dict[str, Any]:
        return {"settings": self.settings}  # Another process opens a back end of its own.

    def __repr__(self) -> str:
        return f"LM({self.name!r})"
