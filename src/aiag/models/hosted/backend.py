"""The hosted back end: retries transient errors, drops refused features, and explains the rest."""

import asyncio
import json
import os
import threading
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import count

from aiag.errors import AiagError, InputError, NoAnswerError, PromptTooLongError
from aiag.models.calls import AccessError, Reply, Request, Usage
from aiag.models.hosted import lengths
from aiag.models.hosted.address import Address
from aiag.models.hosted.answers import Answerer
from aiag.models.hosted.completions import Completion, Query
from aiag.models.hosted.connection import Connection
from aiag.models.hosted.dialects import Anthropic, Json, OpenAI
from aiag.models.hosted.failures import ServiceError, pause, safe_line
from aiag.models.hosted.schemas import SCHEMA_FORMS
from aiag.models.hosted.token_limit import TokenLimit
from aiag.models.settings import Settings

# Some services give these two as errors, and others as the stop reason of a reply.
_AS_STOP_REASON = {"filter": "content_filter", "max_tokens": "max_tokens"}
_opening = threading.Lock()


class HostedModel:
    """Checks the address. The key is read, and the SDK imported, on the first call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._address = address = Address(settings)
        is_openai = address.api == "openai"
        self._dialect = OpenAI(address.is_official) if is_openai else Anthropic()
        self._answerer = Answerer(settings.model, logprobs=is_openai, draws=settings.draws)
        self._token_limit = TokenLimit(settings)
        # By process. A forked one keeps its parent's, since dropping that would close its sockets.
        self._connections: dict[int, Connection] = {}
        self._has_answered = False
        self._accepted: set[str] = set()
        self._refused: set[str] = set()
        # What is wrong with one schema says nothing of the next.
        self._refused_forms: defaultdict[str, set[str]] = defaultdict(set)

    async def ask(self, request: Request) -> Reply:
        lengths.check_estimate(request.messages, self._settings)
        connection = self._connect()
        spent: list[Usage] = []  # Failed and discarded tries are paid for too.
        complete = partial(self._token_limit.complete, partial(self._complete, connection, spent))
        answering = self._answerer.answer(request, complete)
        running = asyncio.run_coroutine_threadsafe(answering, connection.loop)
        try:
            reply = await asyncio.wrap_future(running)  # Cancelling the caller cancels the call.
        except AiagError as error:
            vars(error)["usage"] = sum(spent, Usage())
            raise
        return reply.model_copy(update={"usage": sum(spent, Usage())})

    def identity(self) -> dict[str, str]:
        draws = {"draws": str(self._settings.draws)} if self._settings.draws else {}
        return {"engine": self._address.api, "base_url": self._address.url, **draws}

    def close(self) -> None:
        if connection := self._connections.pop(os.getpid(), None):
            connection.close()

    def _connect(self) -> Connection:
        with _opening:
            if (process := os.getpid()) not in self._connections:
                self._connections[process] = Connection(self._address, self._settings.timeout)
            return self._connections[process]

    async def _complete(
        self, connection: Connection, spent: list[Usage], query: Query
    ) -> Completion:
        send = partial(self._send, connection, spent)
        completion = await send(query := replace(query, effort=self._settings.reasoning_effort))
        lengths.check_count(read := completion.usage.input_tokens, self._settings)
        if not self._address.is_official:
            await lengths.check_read_whole(self._settings.model, query, read, send)
        return completion

    async def _send(self, connection: Connection, spent: list[Usage], query: Query) -> Completion:
        """The one retry loop. The SDKs' own would retry a spent quota, and not an empty reply."""
        refused_forms = self._refused_forms[json.dumps(query.schema)]
        refused, failures = self._refused | refused_forms, 0
        for calls in count(1):
            body, features = self._dialect.write(query, refused)
            asked_pause = None
            try:
                completion = await self._post(connection, spent, body)
                if not completion.may_be_transient or failures >= self._settings.retries:
                    break
            except ServiceError as failure:
                if stop := _AS_STOP_REASON.get(failure.cause):
                    return Completion("", Usage(), f"{stop}: {failure.quote(connection.secrets)}")
                is_last = not failure.may_retry or failures >= self._retries(failure)
                if feature := failure.refused_feature(features, is_last):
                    refused.add(feature)
                    if feature in SCHEMA_FORMS:
                        refused_forms.add(feature)
                    elif feature not in self._accepted:  # Else a gateway chose another server.
                        self._refused.add(feature)
                    continue
                if is_last:
                    raise self._explain(failure, connection, calls) from None
                asked_pause = failure.asked_pause
            failures += 1
            await asyncio.sleep(pause(failures, asked_pause))
        self._accepted.update(features)
        return replace(
            completion,
            text=connection.secrets.mask(completion.text),
            stop_reason=safe_line(completion.stop_reason, connection.secrets),
            fallbacks=_fallbacks(query, features),
        )

    async def _post(self, connection: Connection, spent: list[Usage], sent: Json) -> Completion:
        spent.append(Usage(calls=1))
        body = await connection.post(self._dialect.path, {"model": self._address.model} | sent)
        try:
            spent.append(usage := self._dialect.usage(body.get("usage") or {}))
            self._has_answered = True
            return self._dialect.read(body, usage)
        except (LookupError, TypeError, AttributeError, ValueError):
            is_error = isinstance(body, dict) and body.get("error")
            raise ServiceError(200, body if is_error else "the reply is not a completion") from None

    def _retries(self, failure: ServiceError) -> int:
        if failure.status == 0 and not self._has_answered:  # Likely a wrong address: say so soon.
            return min(self._settings.retries, 2)
        return self._settings.retries * (2 if failure.status == 429 else 1)

    def _explain(self, failure: ServiceError, connection: Connection, calls: int) -> AiagError:
        address = self._address
        who = f"{self._settings.model} at {address.url}"
        message = failure.quote(connection.secrets)
        tries = "1 try" if calls == 1 else f"{calls} tries"
        errors = {
            "quota": AccessError(f"the quota for {who} is spent: {message}"),
            "length": PromptTooLongError(f"the prompt is too long for {who}: {message}"),
            "key": AccessError(f"{who} refused the key: {message}; {address.key_advice()}"),
            "transient": NoAnswerError(f"no answer from {who} in {tries}: {message}"),
            "address": InputError(f"{who} was not found: {message}; check its name and base_url"),
            "request": InputError(f"{who} refused the request: {message}"),
        }
        return errors[failure.cause]


def _fallbacks(query: Query, features: list[str]) -> tuple[str, ...]:
    notes = []
    if query.schema and "schema" not in features:
        form = next((form for form in SCHEMA_FORMS if form in features), "prompt")
        notes.append(f"schema refused, {form} only")
    if query.temperature is not None and "temperature" not in features:
        notes.append("temperature refused")
    return tuple(notes)
