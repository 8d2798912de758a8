"""The hosted back end: retries what may pass, steps down what is refused, and names the rest."""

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
from aiag.models.hosted.failures import ServiceError
from aiag.models.hosted.room import Room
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
        self._room = Room(settings)
        # By process. A forked one keeps its parent's, since dropping that would close its sockets.
        self._connections: dict[int, Connection] = {}
        self._has_answered = False
        self._accepted: set[str] = set()
        self._refused: set[str] = set()
        # What is wrong with one schema says nothing of the next.
        self._refused_forms: defaultdict[str, set[str]] = defaultdict(set)

    async def ask(self, request: Request) -> Reply:
        lengths.check_before(request.messages, self._settings)
        connection = self._connect()
        spent: list[Usage] = []  # Failed and discarded tries are paid for too.
        complete = partial(self._room.complete, partial(self._complete, connection, spent))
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
        query = replace(query, effort=self._settings.reasoning_effort)
        refused_forms = self._refused_forms[json.dumps(query.schema)]
        refused, failures = self._refused | refused_forms, 0
        for calls in count(1):
            body, features = self._dialect.write(query, refused)
            try:
                completion = await self._post(connection, spent, body)
                break
            except ServiceError as caught:
                failure = caught
            if failure.cause == "filter":
                return Completion("", Usage(), refusal=failure.quote(connection.secrets))
            is_last = not failure.may_retry or failures >= self._retries(failure)
            if feature := failure.blames(features, is_last):
                refused.add(feature)
                if feature in SCHEMA_FORMS:
                    refused_forms.add(feature)
                elif feature not in self._accepted:  # Else a gateway chose another server, once.
                    self._refused.add(feature)
            elif is_last:
                raise self._explain(failure, connection, calls)
            else:
                failures += 1
                await asyncio.sleep(failure.pause(failures))
        self._accepted.update(features)
        lengths.check_after(query.messages, completion.usage.input_tokens, self._settings)
        return replace(
            completion,
            text=connection.secrets.mask(completion.text),
            refusal=completion.refusal and connection.secrets.mask(completion.refusal),
            concessions=_concessions(query, features),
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
        said = failure.quote(connection.secrets)
        tries = "1 try" if calls == 1 else f"{calls} tries"
        errors = {
            "quota": AccessError(f"the quota for {who} is spent: {said}"),
            "length": PromptTooLongError(f"the prompt is too long for {who}: {said}"),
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
