"""The hosted back end: retries what may pass, steps down what is refused, and names the rest."""

import asyncio
import json
import os
import threading
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import count

from aiag.errors import AiagError, InputError, NoAnswerError
from aiag.models.calls import AccessError, Reply, Request, Usage
from aiag.models.hosted import lengths
from aiag.models.hosted.address import Address
from aiag.models.hosted.answers import Answerer
from aiag.models.hosted.completions import Completion, Query
from aiag.models.hosted.connection import Connection
from aiag.models.hosted.dialects import Anthropic, Json, OpenAI
from aiag.models.hosted.failures import ServiceError
from aiag.models.hosted.schemas import SCHEMA_FORMS
from aiag.models.settings import Settings

_opening = threading.Lock()


class HostedModel:
    """Checks the address. The key is read, and the SDK imported, on the first call."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._address = address = Address(settings)
        is_openai = address.api == "openai"
        self._dialect = OpenAI(address.is_makers) if is_openai else Anthropic()
        self._answerer = Answerer(logprobs=is_openai, draws=settings.draws)
        # By process. A forked one keeps its parent's, since dropping that would close its sockets.
        self._connections: dict[int, Connection] = {}
        self._has_answered = False
        self._refused: set[str] = set()
        # What is wrong with one schema says nothing of the next.
        self._refused_forms: defaultdict[str, set[str]] = defaultdict(set)

    async def ask(self, request: Request) -> Reply:
        lengths.check_before(request.messages, self._settings)
        connection = self._connect()
        answering = self._answerer.answer(request, partial(self._complete, connection))
        running = asyncio.run_coroutine_threadsafe(answering, connection.loop)
        return await asyncio.wrap_future(running)  # Cancelling the caller cancels the call.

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

    async def _complete(self, connection: Connection, query: Query) -> Completion:
        failures = 0
        refused_forms = self._refused_forms[json.dumps(query.schema)]
        for calls in count(1):
            body, features = self._dialect.write(query, self._refused | refused_forms)
            try:
                completion = await self._post(connection, body)
                break
            except ServiceError as caught:
                failure = caught
            if failure.cause == "filter":
                completion = Completion("", Usage(), refusal=failure.quote(connection.key))
                break
            hopeless = failure.cause in ("quota", "length")
            if not hopeless and (feature := failure.blames(features)):
                (refused_forms if feature in SCHEMA_FORMS else self._refused).add(feature)
                continue
            failures += 1
            if failure.cause != "passing" or failures > self._retries(failure):
                raise self._explain(failure, connection, calls)
            await asyncio.sleep(failure.pause(failures))
        self._has_answered = True
        lengths.check_after(query.messages, completion.usage.input_tokens, self._settings)
        usage = completion.usage + Usage(calls=calls)
        return replace(completion, usage=usage, concessions=_concessions(query, features))

    async def _post(self, connection: Connection, sent: Json) -> Completion:
        body = await connection.post(self._dialect.path, {"model": self._address.model} | sent)
        try:
            return self._dialect.read(body)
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
        said = failure.quote(connection.key, *address.query.values())
        tries = "1 try" if calls == 1 else f"{calls} tries"
        errors = {
            "quota": AccessError(f"the quota for {who} is spent: {said}"),
            "length": InputError(f"the prompt is too long for {who}: {said}"),
            "key": AccessError(f"{who} refused the key: {said}; {address.key_advice()}"),
            "passing": NoAnswerError(f"no answer from {who} in {tries}: {said}"),
            "address": InputError(f"{who} was not found: {said}; check the name and the base_url"),
            "request": InputError(f"{who} refused the request: {said}"),
        }
        return errors[failure.cause]


def _concessions(query: Query, features: list[str]) -> tuple[str, ...]:
    given_up = []
    if query.schema and "schema" not in features:
        form = next((form for form in SCHEMA_FORMS if form in features), "prompt")
        given_up.append(f"schema refused, {form} only")
    if query.temperature is not None and "temperature" not in features:
        given_up.append("temperature refused")
    return tuple(given_up)
